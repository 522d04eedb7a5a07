/* The built-in manager, as one of the server's kinds. */
#include "manager/manager.h"
#include "server/server.h"

static void start(struct server *server)
{
	server->manager = manager_start(&server->service, server->error);
	if (server->manager)
		server_ready(server);
	else
		server_fail(server);
}

/* Also for good when another comes: what that one programs must outlast it, as after --once. */
static void stop(struct server *server)
{
	if (server->manager)
		manager_stop(server->manager);
	server->manager = NULL;
}

static void describe(const struct server *server, struct manager_status *status)
{
	status->state = server->manager ? "running" : "stepped aside";
}

const struct manager_kind builtin_manager = {
	.name = "builtin",
	.start = start,
	.stop = stop,
	.step_aside = stop,
	.describe = describe,
};

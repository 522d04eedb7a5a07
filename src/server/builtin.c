/* The built-in manager, and what stands in for one on Ethernet, as the server's kinds. */
#include "manager/ethernet.h"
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

static void start_ethernet(struct server *server)
{
	server->manager = ethernet_start(server->fabric, &server->service.timers);
	server_ready(server);
}

static void stop_ethernet(struct server *server)
{
	ethernet_stop(server->manager);
}

const struct manager_kind ethernet_manager = {
	.name = "none",
	.start = start_ethernet,
	.stop = stop_ethernet,
};

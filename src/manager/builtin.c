/* The built-in manager, as one of the server's kinds. */
#include "base/text.h"
#include "manager/manager.h"
#include "server/server.h"

static bool parse_first_lid(const char *argument, uint64_t *lid)
{
	return take_text(&argument, "--first-lid=") && parse_number(argument, 1, LID_16B_MAX, lid);
}

static bool check_arguments(char *const *arguments, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++)
		if (!parse_first_lid(arguments[i], &(uint64_t){ 0 }))
			return error_set(error,
			                 "the built-in manager takes only "
			                 "--sm-arg=--first-lid=LID, not \"%s\"",
			                 arguments[i]);
	return true;
}

static void start(struct server *server)
{
	uint64_t first_lid = 1;

	for (size_t i = 0; i < server->options->manager_argument_count; i++)
		parse_first_lid(server->options->manager_arguments[i], &first_lid);
	server->manager = manager_start(&server->service, first_lid, server->error);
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
	if (server->manager)
		manager_is_coping(server->manager, &status->trouble);
}

const struct manager_kind builtin_manager = {
	.name = "builtin",
	.start = start,
	.stop = stop,
	.step_aside = stop,
	.describe = describe,
	.check_arguments = check_arguments,
};

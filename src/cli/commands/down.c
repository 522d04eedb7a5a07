/* A signal stops the fabric, not an operation, so that it works on a server that is stuck. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "cli/command.h"
#include "ipc/folder.h"
#include "ipc/message.h"

#define GRACE_MS 10000

static bool stop_server(int connection, struct error *error)
{
	pid_t server = socket_peer(connection).pid;

	/* A server that has just ended by itself is no failure. */
	if (server <= 0 || (kill(server, SIGTERM) && errno != ESRCH))
		return error_set(error,
		                 "cannot signal the fabric's server; is it in another container?");
	kill(server, SIGCONT);
	if (!TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = connection }, 1, GRACE_MS)))
		kill(server, SIGKILL);
	return true;
}

/* Clearing up after a crash counts as stopping the fabric. */
static bool clear_up(const char *name)
{
	char *path = folder_path(name);
	bool was_there = folder_remove_unused(path);

	free(path);
	return was_there;
}

static int down(const struct arguments *arguments)
{
	struct folder folder;
	struct error error;
	int connection = folder_visit(&folder, fabric_name(arguments), &error);
	bool ok;

	if (connection < 0)
		return clear_up(fabric_name(arguments)) ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
	ok = stop_server(connection, &error);
	if (ok)
		folder_clear_away(&folder);
	else
		folder_leave(&folder);
	close(connection);
	return ok ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
}

const struct command down_command = {
	.name = "down",
	.operands = "",
	.summary = "Stop a fabric and remove its files",
	.example = "down --name rehearsal",
	.run = down,
};

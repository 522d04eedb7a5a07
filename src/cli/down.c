/*
 * Stopping a fabric takes a signal, not an operation, so that it works on a server that is stuck.
 */
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/cli.h"

#define GRACE_MS 10000

static bool stop_server(int connection, struct error *error)
{
	struct ucred server = { 0 };
	socklen_t size = sizeof(server);

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &server, &size) || server.pid <= 0 ||
	    kill(server.pid, SIGTERM))
		return error_set(error,
		                 "cannot signal the fabric's server; is it in another container?");
	kill(server.pid, SIGCONT);
	if (!TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = connection }, 1, GRACE_MS)))
		kill(server.pid, SIGKILL);
	return true;
}

static int down(const struct arguments *arguments)
{
	char *folder = folder_path(fabric_name(arguments));
	struct error error;
	int connection = folder_connect(fabric_name(arguments), &error);
	bool ok;

	if (connection < 0) {
		/* Clearing up after a crash counts as stopping it. */
		ok = folder_remove_unused(folder, false);
	} else {
		ok = stop_server(connection, &error);
		if (ok)
			folder_remove_unused(folder, true);
		close(connection);
	}
	free(folder);
	return ok ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
}

const struct command down_command = {
	.name = "down",
	.operands = "",
	.summary = "Stop a fabric and remove its files",
	.example = "down --name rehearsal",
	.run = down,
};

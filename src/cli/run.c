/* `up`, `exec` and `down` in one. This process stays, to clear up after the program. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "model/lookup.h"
#include "server/guest.h"

static void stop_server(pid_t server, int lifeline, const char *name)
{
	char *folder = folder_path(name);

	close(lifeline);
	kill(server, SIGCONT);
	waitpid(server, NULL, 0);
	folder_remove_unused(folder, false); /* in case it was killed */
	free(folder);
}

static int run(const struct arguments *arguments)
{
	const struct host *host;
	char private_name[32];
	struct error error;
	struct start start;
	int status = start_parse(&start, arguments);
	int lifeline;
	pid_t server, program;

	if (status)
		return status;
	/* Containers that share /tmp may share process ids too. */
	snprintf(private_name, sizeof(private_name), "run-%d-%05x", getpid(),
	         (unsigned)(monotonic_ns() & 0xfffff));
	start.server.name = arguments->options[OPTION_NAME] ?: private_name;
	if (!topo_load(&start.fabric, start.server.topology, &start.topology, &error))
		return fail(EXIT_CANNOT_START, &error);
	host = lookup_host(&start.fabric, arguments->options[OPTION_HOST], &error);
	signal(SIGCHLD, SIG_DFL);
	server = host ? start_child(&start, &lifeline, &error) : -1;
	if (server < 0)
		return fail(EXIT_CANNOT_START, &error);

	program = child_start();
	if (!program) {
		close(lifeline);
		_exit(become_program(arguments, start.server.name, host - start.fabric.hosts));
	}
	status = child_wait(program, NULL);
	stop_server(server, lifeline, start.server.name);
	return child_end_as(status);
}

const struct command run_command = {
	.name = "run",
	.operands = "[TOPOLOGY]",
	.summary = "Run a command, or a shell, in a private fabric",
	.example = "run fattree:648 -- ibnetdiscover",
	.options = FABRIC_OPTIONS | BIT(OPTION_HOST) | BIT(OPTION_SUPERVISE),
	.max_operands = 1,
	.takes_program = true,
	.run = run,
};

/* `run` is `up`, `exec` and `down` in one. This process stays, to clear up after the program. */
#include <stdio.h>
#include <unistd.h>

#include "cli/program.h"
#include "cli/start.h"
#include "guest/guest.h"
#include "model/query/lookup.h"

static int run(const struct arguments *arguments)
{
	struct private_fabric fabric;
	int status = private_fabric_load(&fabric, arguments, nullptr);
	const struct host *host;
	struct error error;
	pid_t program;

	if (status)
		return status;
	host = lookup_machine(&fabric.start.fabric, arguments->options[OPTION_HOST], &error);
	status = host ? private_fabric_start(&fabric) : fail(EXIT_CANNOT_START, &error);
	if (status)
		return status;
	program = child_start();
	if (!program) {
		struct guest guest =
			guest_of(fabric.start.server.name, nullptr, &fabric.start.fabric, host);

		close(fabric.lifeline);
		_exit(become_program(arguments, &guest));
	}
	status = child_wait(program, nullptr);
	private_fabric_stop(&fabric);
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

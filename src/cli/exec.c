#include "cli/cli.h"
#include "server/guest.h"
#include "server/operation.h"

int become_program(const struct arguments *arguments, const char *name, uint32_t host)
{
	char *own_shell = getenv("SHELL");
	char *shell[] = { own_shell && *own_shell ? own_shell : "/bin/sh", NULL };
	char *folder = folder_path(name);
	struct error error;
	int status = guest_exec(&(struct guest){ name, folder, host }, arguments->program ?: shell,
	                        &error);

	free(folder);
	return fail(status, &error);
}

static int exec(const struct arguments *arguments)
{
	const char *host = arguments->options[OPTION_HOST];
	json_t *request = json_pack("{s:o*}", "host", host ? json_text(host) : NULL);
	struct error error;
	uint32_t index;
	json_t *result;

	if (operation_call(fabric_name(arguments), host_operation.name, request, &result, &error))
		return fail(EXIT_CANNOT_START, &error);
	index = json_integer_value(result);
	json_decref(result);
	return become_program(arguments, fabric_name(arguments), index);
}

const struct command exec_command = {
	.name = "exec",
	.operands = "",
	.summary = "Run a command, or a shell, on an emulated host",
	.example = "exec --host node07 -- ibstat",
	.options = BIT(OPTION_HOST),
	.takes_program = true,
	.run = exec,
};

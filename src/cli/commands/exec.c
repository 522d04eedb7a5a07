#include <unistd.h>

#include "base/clock.h"
#include "cli/call.h"
#include "cli/program.h"
#include "guest/guest.h"
#include "host/program.h"
#include "ipc/environment.h"
#include "ipc/folder.h"

#define SIMULATOR_PATIENCE_NS (10 * NS_PER_S)

char *user_shell(void)
{
	char *shell = getenv("SHELL");

	return shell && *shell ? shell : "/bin/sh";
}

int start_program(char **words, bool is_supervised)
{
	const char *search = getenv("PATH");
	char path[PATH_MAX];
	struct error error;
	bool is_found = !program_find(*words, &search, path);

	if ((is_supervised || (is_found && program_needs_supervisor(path))) && !supervise(true))
		return EXIT_CANNOT_START;
	return is_found && program_is_ssh(path) ? run_ssh(path, words)
	                                        : fail(guest_exec(words, &error), &error);
}

int become_program(const struct arguments *arguments, const struct guest *guest)
{
	struct error error;

	return guest_prepare(guest, &error)
	               ? start_program(arguments->program ?: (char *[]){ user_shell(), nullptr },
	                               arguments->options[OPTION_SUPERVISE])
	               : fail(EXIT_CANNOT_START, &error);
}

bool find_machine(const char *fabric, const char *host, struct guest *guest, struct error *error)
{
	json_t *request = json_pack("{s:o*}", "host", host ? json_text(host) : nullptr);
	json_t *result;

	if (operation_call(fabric, &host_operation, request, &result, error))
		return false;
	*guest = guest_on(fabric, nullptr, json_integer_value(json_array_get(result, 0)),
	                  json_string_value(json_array_get(result, 1)),
	                  json_string_value(json_array_get(result, 2)));
	json_decref(result);
	return true;
}

bool find_host(const struct arguments *arguments, struct guest *guest, struct error *error)
{
	const char *inherited = getenv(ENV_IBSIM_HOST);

	return find_machine(fabric_name(arguments),
	                    arguments->options[OPTION_HOST]
	                            ?: inherited && *inherited ? inherited
	                                                       : nullptr,
	                    guest, error);
}

/* Scripts start ibsim in the background, and count on its programs to wait for it. */
static void await_simulator(const char *name)
{
	uint64_t begun_ns = monotonic_ns();
	int socket;

	while ((socket = folder_connect(name, &(struct error){ "" })) < 0)
		if (!pause_before_retry(begun_ns, SIMULATOR_PATIENCE_NS))
			return;
	close(socket);
}

static int exec(const struct arguments *arguments)
{
	struct error error;
	struct guest guest;

	if (getenv(ENV_IBSIM_HOST) || getenv(ENV_IBSIM_NAME))
		await_simulator(fabric_name(arguments));
	if (getenv("IBSIM_SERVER_NAME")) {
		say("IBSIM_SERVER_NAME is set, but there is no remote mode");
		return EXIT_CANNOT_START;
	}
	if (!find_host(arguments, &guest, &error))
		return fail(EXIT_CANNOT_START, &error);
	return become_program(arguments, &guest);
}

const struct command exec_command = {
	.name = "exec",
	.operands = "",
	.summary = "Run a command, or a shell, on an emulated host",
	.example = "exec --host node07 -- ibstat",
	.options = BIT(OPTION_HOST) | BIT(OPTION_SUPERVISE),
	.takes_program = true,
	.run = exec,
};

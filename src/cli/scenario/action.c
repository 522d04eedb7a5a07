/* A `do` step calls one of our operations, and a `run` step starts a program on a host. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/call.h"
#include "cli/print/print.h"
#include "cli/program.h"
#include "cli/scenario/player.h"
#include "guest/guest.h"

static enum attempt impossible(const struct error *error)
{
	fail(0, error);
	return ATTEMPT_IMPOSSIBLE;
}

static enum attempt call(const struct player *player, const struct operation *operation,
                         const struct arguments *arguments, FILE *out, struct error *error)
{
	json_t *request = request_for(operation, operation_arguments(arguments)), *result;
	bool is_bad;

	json_object_set_new(request, "rehearse", json_boolean(player->is_rehearsal));
	if (request_send(0, player->fabric_name, request, &result, error))
		return player->is_rehearsal ? impossible(error) : ATTEMPT_FAILED;
	is_bad = !player->is_rehearsal &&
	         print_result(out, operation, result, arguments->options[OPTION_JSON]);
	json_decref(result);
	error_set(error, "%s failed", operation->name);
	return is_bad ? ATTEMPT_FAILED : ATTEMPT_WORKED;
}

static enum attempt try_operation(const struct player *player, char **words, int count, FILE *out,
                                  struct error *error)
{
	const struct command *command = command_find(&count, &words);
	const struct operation *operation = command ? operation_by_name(command->name) : nullptr;
	enum attempt attempt = ATTEMPT_IMPOSSIBLE;
	struct arguments arguments;

	if (!operation) {
		if (command)
			say("a scenario cannot do \"%s\"; see the keys run, wait and fabric",
			    command->name);
		return ATTEMPT_IMPOSSIBLE;
	}
	if (arguments_parse(&arguments, command, count, words) < 0) {
		if (arguments.options[OPTION_NAME])
			say("a scenario plays on one fabric, so its steps take no --name");
		else
			attempt = call(player, operation, &arguments, out, error);
	}
	arguments_free(&arguments);
	return attempt;
}

static void export_variables(const struct variable *variable)
{
	if (variable) {
		export_variables(variable->outer);
		setenv(variable->name, variable->value, true);
	}
}

static enum attempt try_program(const struct step *step, const struct guest *guest,
                                const struct variable *variables, FILE *out, struct error *error)
{
	char seconds[32], buffer[BUFSIZ];
	char *bounded[] = {
		"timeout", "-k1", seconds, "/bin/sh", "-ec", (char *)step->text, nullptr
	};
	char **program = step->within_ns == NO_TIME ? bounded + 3 : bounded;
	FILE *held =
		out == stdout ? nullptr : fdopen(memfd_create("fauxfab-output", MFD_CLOEXEC), "w+");
	int status;
	pid_t child;

	snprintf(seconds, sizeof(seconds), "%.3f", MAX((double)step->within_ns / NS_PER_S, 1));
	fflush(nullptr);
	child = child_start();
	if (!child) {
		for (int fd = STDOUT_FILENO; held && fd <= STDERR_FILENO; fd++)
			dup2(fileno(held), fd);
		export_variables(variables);
		_exit(become_program(&(struct arguments){ .program = program }, guest));
	}
	status = child_wait(child, nullptr);
	if (held) {
		fseek(held, 0, SEEK_SET);
		for (size_t size; (size = fread(buffer, 1, sizeof(buffer), held));)
			fwrite(buffer, 1, size, out);
		fclose(held);
	}
	/* These signals come from the user, who means to end the whole scenario. */
	if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM))
		child_end_as(status);
	error_set(error,
	          WIFEXITED(status) ? "the command exited with %d"
	                            : "the command died of signal %d",
	          WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return status ? ATTEMPT_FAILED : ATTEMPT_WORKED;
}

enum attempt action_try(const struct player *player, const struct step *step,
                        const struct variable *variables, FILE *out, struct error *error)
{
	bool is_operation = step->action == ACTION_DO;
	enum attempt attempt;
	struct words words;
	struct guest guest;

	if (!words_read(&words, is_operation ? step->text : step->host ?: "", is_operation, variables, error) ||
	    (!is_operation &&
	     !find_machine(player->fabric_name, step->host ? *words.list.items : nullptr, &guest, error))) {
		attempt = impossible(error);
	} else if (is_operation) {
		int skipped = words.list.count && !strcmp(*words.list.items, "fauxfab");

		attempt = try_operation(player, words.list.items + skipped,
		                        (int)words.list.count - skipped, out, error);
	} else {
		attempt = player->is_rehearsal ? ATTEMPT_WORKED
		                               : try_program(step, &guest, variables, out, error);
	}
	words_free(&words);
	return attempt;
}

/* Operations become subcommands here. */

#include <ctype.h>
#include <string.h>

#include "cli/call.h"
#include "cli/commands/wait.h"
#include "cli/print/print.h"

json_t *operation_arguments(const struct arguments *arguments)
{
	const struct command *command = arguments->command;
	json_t *values = json_object();

	for (size_t i = 0; i < arguments->operands.count; i++)
		json_object_set_new(values, command->operation->parameters[i].name,
		                    json_text(arguments->operands.items[i]));
	for (size_t i = 0; i < MAX_OWN_OPTIONS; i++)
		if (arguments->own[i])
			json_object_set_new(values, command->own_options[i].name,
			                    json_text(arguments->own[i]));
	return values;
}

int operation_ask(const struct arguments *arguments, const struct operation *operation,
                  json_t **result)
{
	struct error error;
	enum operation_outcome outcome = operation_call(
		fabric_name(arguments), operation, operation_arguments(arguments), result, &error);

	if (outcome == OPERATION_MISUSED)
		return fail_usage(arguments->command, "%s", error.message);
	return outcome == OPERATION_DONE ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
}

int run_operation(const struct arguments *arguments)
{
	const struct operation *operation = arguments->command->operation;
	struct error error;
	json_t *result;
	int status = operation_ask(arguments, operation, &result);

	if (status)
		return status;
	if (json_is_false(json_object_get(result, "is_settled")) &&
	    !wait_until_settled(fabric_name(arguments), SETTLE_TIMEOUT_NS, &error)) {
		json_decref(result);
		return fail(EXIT_FAILURE, &error);
	}
	status = print_result(stdout, operation, result, arguments->options[OPTION_JSON]);
	json_decref(result);
	return status;
}

/* What it allocates lasts as long as the process. */
void command_take_parameters(struct command *command)
{
	struct option_spec *option = NEW(struct option_spec, OPERATION_MAX_PARAMETERS);
	struct error usage = { "" };

	command->own_options = option;
	for (const struct parameter *it = command->operation->parameters; it->name; it++) {
		bool is_required = !it->is_optional && !it->fallback;
		const char *word = it->type == TYPE_FLAG   ? nullptr
		                   : it->type == TYPE_TIME ? "TIME"
		                                           : "N";

		if (it->help) {
			*option++ = (struct option_spec){ it->name, it->word ?: word, it->help };
			continue;
		}
		error_append(&usage, is_required ? "%s%s" : "%s[%s]",
		             command->max_operands++ ? " " : "", it->word ?: it->name);
		command->min_operands += is_required;
	}
	for (char *c = usage.message; *c; c++)
		*c = (char)toupper(*c);
	command->operands = format("%s", usage.message);
}

static void print_values(const struct parameter *parameter)
{
	for (unsigned i = 0; i < parameter->choice_count; i++)
		if (parameter->choices[i])
			puts(parameter->choices[i]);
	for (unsigned i = 0; parameter->type == TYPE_WIDTH && i < WIDTH_COUNT; i++)
		printf("%ux\n", width_lanes(i));
	for (unsigned i = 0; parameter->type == TYPE_SPEED && i < SPEED_COUNT; i++)
		puts(speed_name(i));
}

int print_choices(int count, char **words)
{
	const struct command *command = command_find(&count, &words);
	const char *last;

	if (!command || !command->operation || count < 2)
		return EXIT_FAILURE;
	last = words[count - 1];
	for (const struct parameter *it = command->operation->parameters; it->name; it++)
		if (it->help ? !strncmp(last, "--", 2) && !strcmp(last + 2, it->name)
		             : count == 2 && *last != '-')
			print_values(it);
	return EXIT_SUCCESS;
}

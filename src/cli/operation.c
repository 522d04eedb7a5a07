/* The command line's front on the table of operations. */
#include "ops/operation.h"

#include <ctype.h>
#include <string.h>

#include "cli/cli.h"

json_t *operation_arguments(const struct operation *operation, const struct arguments *arguments)
{
	json_t *values = json_object();

	for (size_t i = 0; i < arguments->operands.count; i++)
		json_object_set_new(values, operation->parameters[i].name,
		                    json_text(arguments->operands.items[i]));
	for (size_t i = 0; i < OPERATION_MAX_OPTIONS; i++)
		if (arguments->own[i])
			json_object_set_new(values, arguments->command->own_options[i].name,
			                    json_text(arguments->own[i]));
	return values;
}

bool operation_show(const struct operation *operation, const struct arguments *arguments,
                    const json_t *result, FILE *out)
{
	if (arguments->options[OPTION_JSON])
		print_json(out, result);
	else if (operation->print)
		operation->print(out, result);
	return operation->is_bad_news && operation->is_bad_news(result);
}

int operation_ask(const struct arguments *arguments, const struct operation *operation,
                  json_t **result)
{
	struct error error;
	enum operation_outcome outcome =
		operation_call(fabric_name(arguments), operation->name,
	                       operation_arguments(operation, arguments), result, &error);

	if (outcome == OPERATION_MISUSED)
		return fail_usage(arguments->command, "%s", error.message);
	return outcome == OPERATION_DONE ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
}

static int run_operation(const struct arguments *arguments)
{
	const struct operation *operation = operation_by_name(arguments->command->name);
	json_t *result;
	int status = operation_ask(arguments, operation, &result);

	if (status)
		return status;
	status = operation_show(operation, arguments, result, stdout);
	json_decref(result);
	return status;
}

struct command operation_command(const struct operation *operation, char *operands, size_t size)
{
	struct command command = {
		.name = operation->name,
		.operands = operands,
		.summary = operation->summary,
		.example = operation->example,
		.options = BIT(OPTION_JSON),
		.own_options = operation->options,
		.run = run_operation,
	};

	*operands = '\0';
	for (const struct parameter *parameter = operation->parameters; parameter->name;
	     parameter++) {
		bool required = parameter->kind == PARAMETER_REQUIRED;
		size_t used = strlen(operands);

		snprintf(operands + used, size - used, required ? "%s%s" : "%s[%s]",
		         used ? " " : "", parameter->name);
		command.min_operands += required;
		command.max_operands++;
	}
	for (char *c = operands; *c; c++)
		*c = (char)toupper(*c);
	return command;
}

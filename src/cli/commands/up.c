#include "cli/start.h"

static int up(const struct arguments *arguments)
{
	struct error error;
	struct start start;
	int status = start_parse(&start, arguments);
	bool ok;

	if (status)
		return status;
	if (!start_load(&start, &error))
		return fail(EXIT_FAILURE, &error);
	ok = arguments->options[OPTION_FOREGROUND] ? start_here(&start, &error)
	                                           : start_child(&start, nullptr, &error) > 0;
	return ok ? EXIT_SUCCESS : fail(EXIT_FAILURE, &error);
}

const struct command up_command = {
	.name = "up",
	.operands = "[TOPOLOGY]",
	.summary = "Start a lasting fabric, and return when it is ready",
	.example = "up cluster.ibnd --sm opensm",
	.options = FABRIC_OPTIONS | BIT(OPTION_FOREGROUND),
	.max_operands = 1,
	.run = up,
};

#include <stdio.h>

#include "base/json.h"
#include "cli/command.h"

static const char *current_path;
static size_t current_line;

void report_from(const char *path, size_t line)
{
	current_path = path;
	current_line = line;
}

static PRINTF(1, 0) void say_v(const char *format, va_list arguments)
{
	struct error line = { "" };

	if (current_line)
		error_set(&line, "%s:%zu: ", current_path, current_line);
	error_append_v(&line, format, arguments);
	/* Messages quote files, which must not be able to steer the terminal. */
	fprintf(stderr, "fauxfab: %s\n", text_make_printable(line.message, true));
}

void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_v(format, arguments);
	va_end(arguments);
}

int fail(int status, const struct error *error)
{
	say("%s", error->message);
	return status;
}

int fail_usage(const struct command *command, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say_v(format, arguments);
	va_end(arguments);
	fprintf(stderr, "Try `fauxfab %s%s--help`.\n", command ? command->name : "",
	        command ? " " : "");
	return EXIT_USAGE;
}

#include "base/error.h"

#include <stdio.h>
#include <string.h>

void error_append_v(struct error *error, const char *format, va_list arguments)
{
	size_t used = strlen(error->message);

	vsnprintf(error->message + used, sizeof(error->message) - used, format, arguments);
}

bool error_set(struct error *error, const char *format, ...)
{
	va_list arguments;

	error->message[0] = '\0';
	va_start(arguments, format);
	error_append_v(error, format, arguments);
	va_end(arguments);
	return false;
}

bool error_append(struct error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_append_v(error, format, arguments);
	va_end(arguments);
	return false;
}

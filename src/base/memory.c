#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

static void *checked(void *memory)
{
	if (!memory) {
		fputs("fauxfab: out of memory\n", stderr);
		abort();
	}
	return memory;
}

void *zalloc(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *resize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, MAX(count, 1), size));
}

char *format(const char *text, ...)
{
	va_list arguments;
	char *result;

	va_start(arguments, text);
	if (vasprintf(&result, text, arguments) < 0)
		result = NULL;
	va_end(arguments);
	return checked(result);
}

/* An error puts a failure in words for the user. */
#pragma once

#include <stdarg.h>

#include "base/util.h"

struct error {
	char message[1024];
};

/* Both return false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF(2, 3);
bool error_append(struct error *error, const char *format, ...) PRINTF(2, 3);

/* It shows a static analyser, which skips variadic functions, that such a call returns false. */
static inline bool failed(bool)
{
	return false;
}

void error_append_v(struct error *error, const char *format, va_list arguments) PRINTF(2, 0);

#include "topo/json.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"

json_t *json_text(const char *text)
{
	json_t *string = json_string(text);
	char *plain;

	if (string)
		return string;
	plain = format("%s", text);
	for (char *c = plain; *c; c++)
		if (!isascii(*c))
			*c = '?';
	string = json_string(plain);
	free(plain);
	return string;
}

json_t *json_format(const char *text, ...)
{
	struct error line = { "" };
	va_list arguments;

	va_start(arguments, text);
	error_append_v(&line, text, arguments);
	va_end(arguments);
	return json_text(line.message);
}

json_t *json_count(uint64_t value)
{
	return value <= INT64_MAX ? json_integer((json_int_t)value)
	                          : json_sprintf("%" PRIu64, value);
}

double json_count_value(const json_t *count)
{
	return json_is_string(count) ? strtod(json_string_value(count), NULL)
	                             : json_number_value(count);
}

json_t *json_guid(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

/* These convert the values of a fabric that JSON cannot hold as they are. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

/* JSON holds only UTF-8. In any other description or path, the non-ASCII bytes become "?". */
json_t *json_text(const char *text);
json_t *json_format(const char *text, ...) PRINTF(1, 2);
/* It makes a number as far as JSON's integers reach, and a string of digits above that. */
json_t *json_count(uint64_t value);
double json_count_value(const json_t *count);
json_t *json_guid(uint64_t guid);

static inline double json_number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

static inline json_int_t json_integer_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline const char *json_string_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* It works like json_dumpf(), but escapes whatever a terminal would obey. */
void json_write(FILE *out, const json_t *value, size_t flags);

/*
 * It puts '?' in place of whatever could steer a terminal or spoil a picture's file, and returns
 * `text`, which is then valid UTF-8 and no longer than before.
 */
char *text_make_printable(char *text, bool keeps_lines);

/* Requests travel in descriptors, as results do. The first frees `value`, and may return -errno. */
int json_to_descriptor(json_t *value);
json_t *json_from_descriptor(int fd, int64_t max_bytes);

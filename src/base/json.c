#include "base/json.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/shared.h"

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

struct character {
	uint32_t code;
	unsigned length;
};

/* The text must be valid UTF-8. */
static struct character character_at(const char *text)
{
	const uint8_t *bytes = (const uint8_t *)text;
	struct character first = { bytes[0],
		                   bytes[0] < 0x80 ? 1 : 7 - top_bit((uint8_t)~bytes[0]) };

	if (first.length > 1)
		first.code &= 0x7f >> first.length;
	for (unsigned i = 1; i < first.length; i++)
		first.code = first.code << 6 | (bytes[i] & 0x3f);
	return first;
}

/* It rules out controls, line breaks, changes of direction, and what XML forbids. */
static bool is_printable(uint32_t code)
{
	return code >= ' ' && (code < 0x7f || code > 0x9f) && (code < 0x2028 || code > 0x202e) &&
	       (code < 0x2066 || code > 0x2069) && code != 0xfffe && code != 0xffff;
}

char *text_make_printable(char *text, bool keeps_lines)
{
	json_t *valid = json_text(text);
	char *to = text;

	for (const char *from = json_string_value(valid); *from;) {
		struct character next = character_at(from);

		if (is_printable(next.code) || (keeps_lines && next.code == '\n'))
			to = mempcpy(to, from, next.length);
		else
			*to++ = '?';
		from += next.length;
	}
	*to = '\0';
	json_decref(valid);
	return text;
}

/* jansson escapes either the controls of ASCII alone, or every other alphabet too. */
void json_write(FILE *out, const json_t *value, size_t flags)
{
	char *text = json_dumps(value, flags);
	const char *unwritten = text ?: "";

	for (const char *at = unwritten; *at;) {
		struct character next = character_at(at);

		if (next.code != '\n' && !is_printable(next.code)) {
			fprintf(out, "%.*s\\u%04x", (int)(at - unwritten), unwritten, next.code);
			unwritten = at + next.length;
		}
		at += next.length;
	}
	fputs(unwritten, out);
	free(text);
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
	return json_is_string(count) ? strtod(json_string_value(count), nullptr)
	                             : json_number_value(count);
}

json_t *json_guid(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

int json_to_descriptor(json_t *value)
{
	char *text = json_dumps(value, JSON_COMPACT);
	int fd = text ? shared_from_bytes("fauxfab-operation", text, strlen(text)) : -ENOMEM;

	free(text);
	json_decref(value);
	return fd;
}

json_t *json_from_descriptor(int fd, int64_t max_bytes)
{
	int64_t size = shared_size(fd);
	json_t *value = nullptr;
	char *text;

	if (size < 0 || size > max_bytes)
		return nullptr;
	text = resize(nullptr, size, 1);
	if (!shared_read(fd, text, size))
		value = json_loadb(text, size, JSON_DECODE_ANY, nullptr);
	free(text);
	return value;
}

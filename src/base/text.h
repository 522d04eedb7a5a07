/*
 * Scanning. Each take_ function consumes what it names from `*cursor` and returns true, or returns
 * false and leaves the cursor where it was.
 */
#pragma once

#include <string.h>

#include "base/util.h"

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline const char *skip_blanks(const char *text)
{
	while (is_blank(*text))
		text++;
	return text;
}

static inline bool take_blanks(const char **cursor)
{
	const char *start = *cursor;

	*cursor = skip_blanks(start);
	return *cursor != start;
}

static ALWAYS_INLINE bool take_text(const char **cursor, const char *text)
{
	size_t length = strlen(text);

	if (**cursor != *text || strncmp(*cursor, text, length) != 0)
		return false;
	*cursor += length;
	return true;
}

/* Like take_text(), after any blanks. */
static ALWAYS_INLINE bool take_token(const char **cursor, const char *text)
{
	const char *next = skip_blanks(*cursor);

	if (!take_text(&next, text))
		return false;
	*cursor = next;
	return true;
}

/* Digits alone, with no sign or blank. A number that does not fit 64 bits is refused. */
bool take_decimal(const char **cursor, uint64_t *value);
/* With or without 0x. */
bool take_hex(const char **cursor, uint64_t *value);
/* Hexadecimal after 0x, else decimal. */
bool take_number(const char **cursor, uint64_t *value);

/* Whether all of `text` is a number from `min` to `max`. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* The edits that turn one name into the other, ignoring case, judged on their first 64 bytes. */
unsigned text_distance(const char *a, const char *b);

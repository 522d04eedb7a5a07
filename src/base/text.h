/* A take_ function moves `*cursor` past what it names, or returns false and leaves it alone. */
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

/* It works like take_text(), but skips blanks first. */
static ALWAYS_INLINE bool take_token(const char **cursor, const char *text)
{
	const char *next = skip_blanks(*cursor);

	if (!take_text(&next, text))
		return false;
	*cursor = next;
	return true;
}

/* It takes digits alone, with no sign or blank, and refuses a number beyond 64 bits. */
bool take_decimal(const char **cursor, uint64_t *value);
/* The 0x is optional. */
bool take_hex(const char **cursor, uint64_t *value);
/* The number is hexadecimal after 0x, and otherwise decimal. */
bool take_number(const char **cursor, uint64_t *value);

/* It tells whether all of `text` is a number from `min` to `max`. */
bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value);

/* It copies a text that is printable ASCII, not empty, and fits. Otherwise it returns false. */
bool copy_printable(char *room, size_t size, const char *text);

/* It counts the edits between the first 64 bytes of two names, ignoring case. */
unsigned text_distance(const char *a, const char *b);

/* A word is a part of a text, and is not terminated. */
struct word {
	const char *text;
	size_t length;
};

/* These leave out the blanks around it. A null text is empty. */
struct word word_trim(struct word word);
struct word word_of(const char *text);

static inline bool words_equal(struct word a, struct word b)
{
	return a.length == b.length && !memcmp(a.text, b.text, a.length);
}

#include "base/text.h"

#include <ctype.h>
#include <stdckdint.h>

#define DISTANCE_MAX_LENGTH 64

/* The digits of a GUID would defeat the branch predictor, so a table holds each value + 1. */
/* clang-format off */
static const uint8_t hex_digits[256] = {
	['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
	['A'] = 11, 12, 13, 14, 15, 16,
	['a'] = 11, 12, 13, 14, 15, 16,
};
/* clang-format on */

bool take_decimal(const char **cursor, uint64_t *value)
{
	const char *next = *cursor;
	uint64_t sum = 0;

	for (; is_digit(*next); next++)
		if (ckd_mul(&sum, sum, 10) || ckd_add(&sum, sum, *next - '0'))
			return false;
	if (next == *cursor)
		return false;
	*cursor = next;
	*value = sum;
	return true;
}

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

bool take_hex(const char **cursor, uint64_t *value)
{
	const char *first = *cursor + (has_hex_prefix(*cursor) ? 2 : 0);
	const char *next = first;
	uint64_t sum = 0;

	for (; hex_digits[(uint8_t)*next]; next++) {
		if (sum >> 60)
			return false;
		sum = sum << 4 | (hex_digits[(uint8_t)*next] - 1U);
	}
	if (next == first)
		return false;
	*cursor = next;
	*value = sum;
	return true;
}

bool take_number(const char **cursor, uint64_t *value)
{
	return has_hex_prefix(*cursor) ? take_hex(cursor, value) : take_decimal(cursor, value);
}

bool parse_number(const char *text, uint64_t min, uint64_t max, uint64_t *value)
{
	return take_number(&text, value) && !*text && *value >= min && *value <= max;
}

unsigned text_distance(const char *a, const char *b)
{
	unsigned a_length = strnlen(a, DISTANCE_MAX_LENGTH);
	unsigned b_length = strnlen(b, DISTANCE_MAX_LENGTH);
	unsigned row[DISTANCE_MAX_LENGTH + 1];

	for (unsigned j = 0; j <= b_length; j++)
		row[j] = j;
	for (unsigned i = 0; i < a_length; i++) {
		unsigned diagonal = row[0]++;

		for (unsigned j = 0; j < b_length; j++) {
			unsigned replace =
				diagonal + (tolower((uint8_t)a[i]) != tolower((uint8_t)b[j]));
			unsigned insert = MIN(row[j], row[j + 1]) + 1;

			diagonal = row[j + 1];
			row[j + 1] = MIN(replace, insert);
		}
	}
	return row[b_length];
}

struct word word_trim(struct word word)
{
	for (; word.length && is_blank(*word.text); word.length--)
		word.text++;
	while (word.length && isspace((uint8_t)word.text[word.length - 1]))
		word.length--;
	return word;
}

struct word word_of(const char *text)
{
	return word_trim((struct word){ text ?: "", strlen(text ?: "") });
}

bool copy_printable(char *room, size_t size, const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	if (text[length] || !length || length >= size)
		return false;
	memcpy(memset(room, 0, size), text, length);
	return true;
}

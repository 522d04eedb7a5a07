#include "saved/codec.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"

#define NUMBER_ROOM 48

static const char hex_digits[] = "0123456789abcdef";

/* These write a field: the first returns room for its value, and the second takes where that ends.
 */
static char *field_begin(struct codec *codec, const char *key, size_t room)
{
	char *at = output_room(codec->output, strlen(key) + room + 2);

	*at++ = ' ';
	at = stpcpy(at, key);
	*at++ = '=';
	return at;
}

static void field_end(struct codec *codec, const char *end)
{
	codec->output->used = end - codec->output->text;
}

/* A large fabric has millions of numbers, for which printf would take most of the time. */
static char *put_decimal(char *at, uint64_t value)
{
	char digits[20], *first = digits + sizeof(digits);

	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	return mempcpy(at, first, digits + sizeof(digits) - first);
}

static char *put_digits(char *at, uint64_t value, unsigned count)
{
	while (count--)
		*at++ = hex_digits[value >> 4 * count & 0xf];
	return at;
}

static char *put_hex(char *at, uint64_t value, unsigned count)
{
	return put_digits(stpcpy(at, "0x"), value, count);
}

void record_begin(struct codec *codec, const char *kind)
{
	field_end(codec, stpcpy(output_room(codec->output, strlen(kind) + 1), kind));
}

void record_end(struct codec *codec)
{
	*output_room(codec->output, 1) = '\n';
	codec->output->used++;
}

/* A switch's routes are one long word, in which two searches for a byte beat strcspn. */
static char *take_word(char **cursor)
{
	char *word = *cursor, *end = strchrnul(word, ' ');

	end = memchr(word, '\t', end - word) ?: end;
	*cursor = (char *)skip_blanks(end);
	*end = '\0';
	return word;
}

const char *record_split(struct codec *codec, char *line)
{
	const char *kind = take_word(&line);

	for (codec->pair_count = codec->first_left = 0; *line && !codec->is_bad;) {
		char *key = take_word(&line), *sign = strchr(key, '=');

		if (!sign || codec->pair_count == FIELDS_MAX) {
			codec_fail(codec, "expected KEY=VALUE, not \"%.40s\"", key);
			break;
		}
		*sign = '\0';
		codec->pairs[codec->pair_count++] = (struct pair){ key, sign + 1 };
	}
	return kind;
}

const char *record_leftover(struct codec *codec)
{
	while (codec->first_left < codec->pair_count && !codec->pairs[codec->first_left].key)
		codec->first_left++;
	return codec->first_left < codec->pair_count ? codec->pairs[codec->first_left].key
	                                             : nullptr;
}

/* It returns null for a field that is absent. */
static const char *take(struct codec *codec, const char *key)
{
	record_leftover(codec);
	for (struct pair *pair = codec->pairs + codec->first_left;
	     pair < codec->pairs + codec->pair_count; pair++) {
		if (pair->key && *pair->key == *key && !strcmp(pair->key, key)) {
			pair->key = nullptr;
			return pair->value;
		}
	}
	return nullptr;
}

static void refuse(struct codec *codec, const char *key, const char *text, const char *expected)
{
	codec_fail(codec, "%s is \"%.40s\"; expected %s", key, text ?: "", expected);
}

static uint64_t read_number(struct codec *codec, const char *key, uint64_t least, uint64_t most)
{
	const char *text = take(codec, key);
	uint64_t value = 0;

	if (text ? parse_number(text, least, most, &value) : !least)
		return value;
	codec_fail(codec, "%s is \"%.40s\"; expected a number from %" PRIu64 " to %" PRIu64, key,
	           text ?: "0", least, most);
	return least;
}

uint64_t codec_count(struct codec *codec, const char *key, uint64_t value)
{
	if (!codec->output)
		return read_number(codec, key, 0, UINT64_MAX);
	field_end(codec, put_decimal(field_begin(codec, key, NUMBER_ROOM), value));
	return value;
}

uint64_t codec_number(struct codec *codec, const char *key, uint64_t value, uint64_t least,
                      uint64_t most)
{
	if (!codec->output)
		return read_number(codec, key, least, most);
	return value ? codec_count(codec, key, value) : 0;
}

uint64_t codec_hex(struct codec *codec, const char *key, uint64_t value, uint64_t most)
{
	if (!codec->output)
		return read_number(codec, key, 0, most);
	if (value)
		field_end(codec, put_hex(field_begin(codec, key, NUMBER_ROOM), value,
		                         2 * (unsigned)(__builtin_popcountll(most) / 8)));
	return value;
}

double codec_real(struct codec *codec, const char *key, double value, double most)
{
	const char *text;
	char *end;

	if (codec->output) {
		if (value != 0) {
			end = field_begin(codec, key, NUMBER_ROOM);
			field_end(codec, end + snprintf(end, NUMBER_ROOM, "%.17g", value));
		}
		return value;
	}
	text = take(codec, key) ?: "0";
	value = strtod(text, &end);
	if (end != text && !*end && value >= 0 && value <= most)
		return value;
	codec_fail(codec, "%s is \"%.40s\"; expected a number from 0 to %g", key, text, most);
	return 0;
}

/* It returns `count` unless the word is a name. */
static unsigned value_named(struct word word, namer *name, unsigned count)
{
	for (unsigned value = 0; value < count; value++) {
		const char *known = name(value);

		if (known && *known == *word.text && !strncmp(known, word.text, word.length) &&
		    !known[word.length])
			return value;
	}
	return count;
}

unsigned codec_choice(struct codec *codec, const char *key, unsigned value, namer *name,
                      unsigned count)
{
	const char *text;

	if (codec->output) {
		if (name(value))
			field_end(codec, stpcpy(field_begin(codec, key, NUMBER_ROOM), name(value)));
		return value;
	}
	text = take(codec, key);
	value = text ? value_named(word_of(text), name, count) : name(0) ? count : 0;
	if (value == count)
		refuse(codec, key, text, "a name that this release knows");
	return value < count ? value : 0;
}

unsigned codec_set(struct codec *codec, const char *key, unsigned set, namer *name, unsigned count)
{
	const char *text;
	char *at;

	if (codec->output) {
		if (!(set & (BIT(count) - 1)))
			return set;
		at = field_begin(codec, key, (size_t)count * NUMBER_ROOM);
		for (unsigned value = 0; value < count; value++)
			at = set & BIT(value) ? stpcpy(stpcpy(at, name(value)), ",") : at;
		field_end(codec, at - 1);
		return set;
	}
	for (set = 0, text = take(codec, key) ?: ""; *text; text += *text == ',') {
		struct word word = { text, strchrnul(text, ',') - text };
		unsigned value = value_named(word, name, count);

		if (value == count)
			refuse(codec, key, text, "names that this release knows");
		else
			set |= BIT(value);
		text += word.length;
	}
	return set;
}

/* It gives 255 for what is no digit. Without branches, a loop over it becomes vector code. */
static uint8_t digit_value(uint8_t digit)
{
	uint8_t decimal = digit - '0', letter = (digit | 0x20) - 'a';

	return (decimal | -(decimal > 9)) & ((letter + 10) | -(letter > 5));
}

/* It returns false if some of the text is no digit. */
static bool bytes_from_digits(uint8_t *restrict bytes, const char *restrict text, size_t count)
{
	uint8_t all = 0;

	for (size_t i = 0; i < count; i++) {
		uint8_t high = digit_value(text[2 * i]), low = digit_value(text[2 * i + 1]);

		bytes[i] = high << 4 | low;
		all |= high | low;
	}
	return all < 16;
}

/* Each byte that is a blank, a percent sign or not ASCII is spelt as in a URL. */
void codec_text(struct codec *codec, const char *key, char *text, size_t size)
{
	const char *spelt;
	size_t length = 0;

	if (codec->output) {
		char *at = *text ? field_begin(codec, key, 3 * strlen(text)) : nullptr;

		for (; *text; text++) {
			bool is_plain = *text > ' ' && *text <= '~' && *text != '%';

			*at++ = is_plain ? *text : '%';
			at = is_plain ? at : put_digits(at, (uint8_t)*text, 2);
		}
		if (at)
			field_end(codec, at);
		return;
	}
	memset(text, 0, size);
	for (spelt = take(codec, key) ?: ""; *spelt && length < size - 1; length++) {
		text[length] = *spelt++;
		if (text[length] != '%')
			continue;
		if (strnlen(spelt, 2) < 2 ||
		    !bytes_from_digits((uint8_t *)text + length, spelt, 1)) {
			refuse(codec, key, spelt - 1, "two hexadecimal digits after the %");
			return;
		}
		spelt += 2;
	}
	if (*spelt)
		codec_fail(codec, "%s has more than %zu bytes", key, size - 1);
}

/* A table's digits start at each item's top byte, whatever the machine's order. */
static size_t byte_place(size_t byte, size_t item_size)
{
	return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? byte ^ (item_size - 1) : byte;
}

static void write_table(struct codec *codec, const char *key, const uint8_t *restrict bytes,
                        size_t size, size_t item_size)
{
	char *restrict at;

	while (size && !bytes[size - 1])
		size--;
	size = ROUND_UP(size, item_size);
	if (!size)
		return;
	at = field_begin(codec, key, 2 * size);
	for (size_t i = 0; i < size; i++) {
		uint8_t byte = bytes[byte_place(i, item_size)];

		at[2 * i] = hex_digits[byte >> 4];
		at[2 * i + 1] = hex_digits[byte & 0xf];
	}
	field_end(codec, at + 2 * size);
}

void codec_table(struct codec *codec, const char *key, void *items, size_t count, size_t item_size)
{
	size_t size = count * item_size, given;
	uint8_t *bytes = items;
	const char *text;

	if (codec->output) {
		write_table(codec, key, bytes, size, item_size);
		return;
	}
	text = take(codec, key) ?: "";
	given = strlen(text) / 2;
	if (given > size || given % item_size || text[2 * given] ||
	    !bytes_from_digits(bytes, text, given)) {
		codec_fail(codec, "%s must be up to %zu numbers of %zu hexadecimal digits", key,
		           count, 2 * item_size);
		given = 0;
	}
	memset(bytes + given, 0, size - given);
	for (size_t i = 0; item_size > 1 && i < given; i++) {
		uint8_t byte = bytes[i], *other = &bytes[byte_place(i, item_size)];

		if (other > &bytes[i]) {
			bytes[i] = *other;
			*other = byte;
		}
	}
}

/* A total is WHOLE or WHOLE+PART, whose part counts in steps of one METER_UNITth. */
void codec_meter(struct codec *codec, const char *key, struct meter *meter)
{
	uint64_t whole = 0, part = 0;
	const char *text, *rest;

	if (codec->output) {
		char *at = meter->start ? field_begin(codec, key, NUMBER_ROOM) : nullptr;

		if (!at)
			return;
		part = meter->start % METER_UNIT;
		at = put_decimal(at, meter->start / METER_UNIT);
		field_end(codec, part ? put_decimal(stpcpy(at, "+"), part) : at);
		return;
	}
	rest = text = take(codec, key) ?: "0";
	if (!take_decimal(&rest, &whole) ||
	    (take_text(&rest, "+") && !take_decimal(&rest, &part)) || *rest || part >= METER_UNIT)
		refuse(codec, key, text, "a total");
	*meter = (struct meter){ (unsigned __int128)whole * METER_UNIT + part };
}

static char *put_port(char *at, const struct fabric *fabric, uint32_t index)
{
	const struct port *port = &fabric->ports[index];

	at = put_hex(at, node_true_guid(port_node(fabric, port)), 16);
	return put_decimal(stpcpy(at, ":"), port->number);
}

static struct draft_end take_end(struct codec *codec, const char *key, const char **cursor)
{
	const struct saved_node *node = nullptr;
	const char *text = *cursor;
	uint64_t guid, number = 0;

	if (take_hex(cursor, &guid) && take_text(cursor, ":") && take_decimal(cursor, &number))
		HASH_FIND(hh, codec->nodes, &guid, sizeof(guid), node);
	if (node && number <= node->drafted->port_count &&
	    (number || node->drafted->type == NODE_SWITCH) && (!**cursor || **cursor == ','))
		return (struct draft_end){ node->drafted, .number = number };
	refuse(codec, key, text, "GUID:PORT of a node that an earlier line has");
	return (struct draft_end){};
}

struct draft_end codec_read_end(struct codec *codec, const char *key)
{
	return take_end(codec, key, &(const char *){ take(codec, key) ?: "" });
}

static uint32_t index_of(struct draft_end end)
{
	return end.node ? end.node->port0 + end.number : NONE;
}

uint32_t codec_port(struct codec *codec, const char *key, uint32_t index)
{
	const char *text;

	if (codec->output) {
		if (index != NONE)
			field_end(codec, put_port(field_begin(codec, key, NUMBER_ROOM),
			                          codec->fabric, index));
		return index;
	}
	text = take(codec, key);
	return text ? index_of(take_end(codec, key, &text)) : NONE;
}

uint32_t *codec_ports(struct codec *codec, const char *key, uint32_t *indexes, uint32_t *count)
{
	ARRAY(uint32_t) list = {};

	if (codec->output) {
		char *at =
			indexes ? field_begin(codec, key, (size_t)*count * NUMBER_ROOM) : nullptr;

		for (uint32_t i = 0; at && i < *count; i++)
			at = stpcpy(put_port(at, codec->fabric, indexes[i]), ",");
		if (at)
			field_end(codec, at - 1);
		return indexes;
	}
	for (const char *text = take(codec, key) ?: ""; *text && !codec->is_bad;
	     text += *text == ',')
		*array_push(&list) = index_of(take_end(codec, key, &text));
	*count = list.count;
	return list.items;
}

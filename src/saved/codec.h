/*
 * A record is one line: a kind, and fields of the form KEY=VALUE. One function for each kind names
 * its fields, and serves both ways: a codec either writes each value, or replaces it with the one
 * that it reads. A field that is absent is 0 or empty, so no file depends on a release's defaults.
 */
#pragma once

#include "base/meter.h"
#include "saved/stream.h"

#define FIELDS_MAX 1024

struct saved_node {
	uint64_t guid;
	struct draft_node *drafted;
	UT_hash_handle hh;
};

struct pair {
	const char *key, *value; /* The key is null once it has been taken. */
};

struct codec {
	struct fabric *fabric;
	struct output *output; /* It is null while reading. The rest is only for that. */
	struct source *source;
	struct saved_node *nodes;
	struct pair pairs[FIELDS_MAX];
	unsigned pair_count, first_left;
	bool is_bad; /* After the first error, values are harmless but mean nothing. */
};

#define codec_fail(codec, ...)                                                                     \
	((codec)->is_bad = (codec)->is_bad || !source_fail((codec)->source, __VA_ARGS__))
/* While reading, the record is bad unless the condition holds. */
#define codec_require(codec, condition, ...)                                                       \
	((void)((codec)->output || (condition) || codec_fail(codec, __VA_ARGS__)))

void record_begin(struct codec *codec, const char *kind);
void record_end(struct codec *codec);
/* It takes a line apart, and returns its kind. */
const char *record_split(struct codec *codec, char *line);
/* It returns the key of a field that has not been taken, or null. */
const char *record_leftover(struct codec *codec);

/* These return the value, which when read lies from `least` to `most`. */
uint64_t codec_number(struct codec *codec, const char *key, uint64_t value, uint64_t least,
                      uint64_t most);
uint64_t codec_hex(struct codec *codec, const char *key, uint64_t value, uint64_t most);
double codec_real(struct codec *codec, const char *key, double value, double most);
/* It writes even a 0. */
uint64_t codec_count(struct codec *codec, const char *key, uint64_t value);

/* A namer returns null for a value that has no name. Only 0 may be such a value here. */
typedef const char *namer(unsigned value);
unsigned codec_choice(struct codec *codec, const char *key, unsigned value, namer *name,
                      unsigned count);
unsigned codec_set(struct codec *codec, const char *key, unsigned set, namer *name, unsigned count);

/* `size` counts the terminating zero. */
void codec_text(struct codec *codec, const char *key, char *text, size_t size);
/* The items are whole numbers of 1, 2, 4 or 8 bytes. Zeros at the end are left out. */
void codec_table(struct codec *codec, const char *key, void *items, size_t count, size_t item_size);
/* The meter must have been stopped. */
void codec_meter(struct codec *codec, const char *key, struct meter *meter);

/* A port is GUID:NUMBER. These give its index, which for none is NONE. */
uint32_t codec_port(struct codec *codec, const char *key, uint32_t index);
/* When read, the list is new memory. */
uint32_t *codec_ports(struct codec *codec, const char *key, uint32_t *indexes, uint32_t *count);
/* It reads a port before there is an image. Its node is null if the record is bad. */
struct draft_end codec_read_end(struct codec *codec, const char *key);

/* In these, the member's name is the key, and the codec is called `codec`. */
#define MEMBER_MAX(member) (UINT64_MAX >> (64 - 8 * sizeof(member)))
#define RANGE(owner, member, least, most)                                                          \
	((owner)->member = codec_number(codec, #member, (owner)->member, least, most))
#define NUMBER(owner, member) RANGE(owner, member, 0, MEMBER_MAX((owner)->member))
#define FLAG(owner, member)   RANGE(owner, member, 0, 1)
#define HEX(owner, member)                                                                         \
	((owner)->member = codec_hex(codec, #member, (owner)->member, MEMBER_MAX((owner)->member)))
#define REAL(owner, member, most)                                                                  \
	((owner)->member =                                                                         \
	         (typeof((owner)->member))codec_real(codec, #member, (owner)->member, most))
#define CHOICE(owner, member, name, count)                                                         \
	((owner)->member = codec_choice(codec, #member, (owner)->member, name, count))
#define SET(owner, member, name, count)                                                            \
	((owner)->member = codec_set(codec, #member, (owner)->member, name, count))
#define TEXT(owner, member)     codec_text(codec, #member, (owner)->member, sizeof((owner)->member))
#define TABLE(owner, member)    NAMED_TABLE(#member, (owner)->member)
#define NAMED_TABLE(key, array) codec_table(codec, key, array, ARRAY_SIZE(array), sizeof(*(array)))
/* This gives one member of each struct in an array as a table. */
#define COLUMN(key, array, member)                                                                 \
	do {                                                                                       \
		typeof((array)->member) column_[ARRAY_SIZE(array)];                                \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(array); i_++)                                  \
			column_[i_] = (array)[i_].member;                                          \
		NAMED_TABLE(key, column_);                                                         \
		for (size_t i_ = 0; i_ < ARRAY_SIZE(array); i_++)                                  \
			(array)[i_].member = column_[i_];                                          \
	} while (0)

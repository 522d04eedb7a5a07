/*
 * Bit fields are big-endian: bit 0 is the top bit of byte 0, as the specifications draw it. With
 * constant arguments each call compiles to a load or store and a shift.
 */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/util.h"

static ALWAYS_INLINE uint64_t bits_max(unsigned width)
{
	return width >= 64 ? UINT64_MAX : (UINT64_C(1) << width) - 1;
}

/* It counts the bytes that a field touches. No field may touch more than eight. */
static ALWAYS_INLINE unsigned bits_span(unsigned at, unsigned width)
{
	return DIV_ROUND_UP(at % 8 + width, 8);
}

static ALWAYS_INLINE uint64_t bytes_get(const uint8_t *bytes, unsigned count)
{
	uint16_t half;
	uint32_t word;
	uint64_t value = 0;

	switch (count) {
	case 2:
		memcpy(&half, bytes, 2);
		return be16toh(half);
	case 4:
		memcpy(&word, bytes, 4);
		return be32toh(word);
	case 8:
		memcpy(&value, bytes, 8);
		return be64toh(value);
	default:
		for (unsigned i = 0; i < count; i++)
			value = value << 8 | bytes[i];
		return value;
	}
}

static ALWAYS_INLINE void bytes_put(uint8_t *bytes, unsigned count, uint64_t value)
{
	uint16_t half = htobe16((uint16_t)value);
	uint32_t word = htobe32((uint32_t)value);
	uint64_t whole = htobe64(value);

	switch (count) {
	case 2:
		memcpy(bytes, &half, 2);
		break;
	case 4:
		memcpy(bytes, &word, 4);
		break;
	case 8:
		memcpy(bytes, &whole, 8);
		break;
	default:
		for (; count; value >>= 8)
			bytes[--count] = (uint8_t)value;
	}
}

static ALWAYS_INLINE uint64_t bits_get(const uint8_t *buffer, unsigned at, unsigned width)
{
	unsigned span = bits_span(at, width);

	return bytes_get(buffer + at / 8, span) >> (span * 8 - at % 8 - width) & bits_max(width);
}

static ALWAYS_INLINE void bits_put(uint8_t *buffer, unsigned at, unsigned width, uint64_t value)
{
	unsigned span = bits_span(at, width);
	unsigned shift = span * 8 - at % 8 - width;
	uint64_t mask = bits_max(width) << shift;
	uint64_t others = width == span * 8 ? 0 : bytes_get(buffer + at / 8, span) & ~mask;

	bytes_put(buffer + at / 8, span, others | (value << shift & mask));
}

/* These take a list of 16-bit words. */
static ALWAYS_INLINE uint16_t word_get(const void *list, unsigned index)
{
	return bytes_get((const uint8_t *)list + 2 * index, 2);
}

static ALWAYS_INLINE void word_put(void *list, unsigned index, uint16_t word)
{
	bytes_put((uint8_t *)list + 2 * index, 2, word);
}

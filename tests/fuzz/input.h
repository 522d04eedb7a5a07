/* A fuzzer's input, read as choices and as changes to something valid. */
#pragma once

#include "base/util.h"

struct input {
	const uint8_t *bytes;
	size_t size;
	uint8_t last;
};

/* A number of `width` bytes. Past the end there are zeros. */
static inline uint32_t input_take(struct input *input, unsigned width)
{
	uint32_t value = 0;

	for (; width && input->size; width--, input->size--) {
		/* The seeds are text, which by itself would never make half of the choices. */
		value = value << 8 | (uint8_t)(*input->bytes + input->last * 167);
		input->last = *input->bytes++;
	}
	return value;
}

/* Changes a few bytes: random ones throughout would seldom get past the first check. */
static inline void input_spoil(struct input *input, void *bytes, size_t size)
{
	for (unsigned count = input_take(input, 1) % 8; count && size; count--) {
		size_t at = input_take(input, size > 256 ? 2 : 1) % size;

		((uint8_t *)bytes)[at] = input_take(input, 1);
	}
}

/* Mostly `usual`, and else anything up to `most`. */
static inline size_t input_size(struct input *input, size_t usual, size_t most)
{
	return input_take(input, 1) % 8 < 7 ? usual : input_take(input, 2) % (most + 1);
}

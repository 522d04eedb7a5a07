/*
 * These abort when memory runs out, which suits the server and the command line but not the
 * preload. Callers first check a size that a client or a file chooses against a limit.
 */
#pragma once

#include <stdlib.h>

#include "base/util.h"

[[gnu::returns_nonnull]] void *zalloc(size_t count, size_t size);
/* For an array that is read all over, huge pages spare most misses of the TLB. */
[[gnu::returns_nonnull]] void *zalloc_huge(size_t count, size_t size);
[[gnu::returns_nonnull]] void *resize(void *memory, size_t count, size_t size);
[[gnu::returns_nonnull]] char *format(const char *text, ...) PRINTF(1, 2);

void sort_numbers(uint64_t *numbers, size_t count);

#define NEW(type, count) ((type *)zalloc(count, sizeof(type)))

/* An array grows as needed. A zeroed one is empty, and its owner frees `items`. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* It makes room for one more item and returns its address. The item is not initialised. */
#define array_push(array)                                                                          \
	((array)->items = array_grow((array)->items, (array)->count, &(array)->capacity,           \
	                             sizeof(*(array)->items)),                                     \
	 &(array)->items[(array)->count++])

/* Any new items are not initialised. */
#define array_resize(array, size)                                                                  \
	((array)->count = (array)->capacity = (size),                                              \
	 (array)->items = resize((array)->items, (array)->count, sizeof(*(array)->items)))

#define array_for_each(item, array)                                                                \
	for (auto item = (array)->items; (item) && (item) < (array)->items + (array)->count;       \
	     (item)++)

static inline void *array_grow(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return items;
	*capacity = MAX(16, *capacity * 2);
	return resize(items, *capacity, size);
}

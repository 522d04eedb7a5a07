/*
 * Allocation for the server and the command line, which cannot go on without memory and abort.
 * Sizes that a client or a file chooses are checked against a limit first. Not for the preload.
 */
#pragma once

#include <stdlib.h>

#include "base/util.h"

void *zalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
char *format(const char *text, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

#define NEW(type, count) ((type *)zalloc(count, sizeof(type)))

/* A growing array. All zeros is an empty one; free `items` when done. */
#define ARRAY(type)                                                                                \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* Makes room for one more item and gives its address. The item is not initialised. */
#define array_push(array)                                                                          \
	((array)->items = array_grow((array)->items, (array)->count, &(array)->capacity,           \
	                             sizeof(*(array)->items)),                                     \
	 &(array)->items[(array)->count++])

#define array_for_each(item, array)                                                                \
	for (__auto_type item = (array)->items;                                                    \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

static inline void *array_grow(void *items, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return items;
	*capacity = MAX(16, *capacity * 2);
	return resize(items, *capacity, size);
}

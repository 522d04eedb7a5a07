/*
 * A switch's choices are its edges that start a shortest up/down route to another switch. They are
 * found for a block of destinations at once, a byte each, so the loops become vector instructions.
 */
#pragma once

#include <string.h>

#include "manager/routing/graph.h"

#define BLOCK 128

/* Each bit stands for one edge of a switch. */
struct edge_set {
	uint64_t words[DIV_ROUND_UP(NODE_MAX_PORTS, 64)];
};

struct vector {
	uint8_t at[BLOCK];
};

struct choices {
	const struct graph *graph;
	const struct order *order;
	struct reach *reach; /* Vertices index this and `first_set`. */
	struct vector *sets; /* Each vertex has a row for every eight edges. */
	uint32_t *first_set;
	bool is_too_far; /* Some route would be longer than a packet can travel. */
};

void choices_init(struct choices *choices, const struct graph *graph, const struct order *order);
void choices_free(struct choices *choices);

/* It covers the block of destinations that starts at vertex `first`. */
void choices_find(struct choices *choices, uint32_t first);

static inline void choices_get(const struct choices *choices, uint32_t from, unsigned column,
                               struct edge_set *set)
{
	const struct vector *rows = &choices->sets[choices->first_set[from]];
	unsigned count = choices->first_set[from + 1] - choices->first_set[from];

	*set = (struct edge_set){};
	for (unsigned word = 0; word * 8 < count; word++, rows += 8) {
		uint64_t bits = 0;

		for (unsigned row = MIN(count - word * 8, 8); row--;)
			bits = bits << 8 | rows[row].at[column];
		set->words[word] = bits;
	}
}

/* It tells whether a switch has the same choices in both, for the whole block. */
static inline bool choices_agree(const struct choices *a, const struct choices *b, uint32_t from)
{
	uint32_t first = a->first_set[from];

	return !memcmp(&a->sets[first], &b->sets[first],
	               sizeof(struct vector) * (a->first_set[from + 1] - first));
}

/* A fan lists the ports by which a switch may send towards one other switch. */
#pragma once

#include "manager/routing/choices.h"
#include "model/tables.h"

/* It starts with a `count` of 0. A switch with no way there has NO_ROUTE as its one port. */
struct fan {
	struct edge_set set;
	uint32_t count;
	uint64_t inverse;
	uint8_t ports[NODE_MAX_PORTS];
};

static inline uint64_t inverse_of(uint32_t divisor)
{
	return UINT32_MAX / divisor + UINT64_C(1);
}

/* Neighbouring destinations mostly have the same choices, so the last fan is kept. */
static inline void fan_update(struct fan *fan, const struct choices *choices, uint32_t from,
                              unsigned column)
{
	const struct edge *edges = choices->graph->vertices[from].edges;
	struct edge_set set;
	uint32_t count = 0;

	choices_get(choices, from, column, &set);
	if (fan->count && !memcmp(&set, &fan->set, sizeof(set)))
		return;
	fan->set = set;
	for (unsigned word = 0; word < ARRAY_SIZE(set.words); word++)
		for (uint64_t bits = set.words[word]; bits; bits &= bits - 1)
			fan->ports[count++] = edges[word * 64 + __builtin_ctzll(bits)].port_number;
	if (!count)
		fan->ports[count++] = NO_ROUTE;
	fan->count = count;
	fan->inverse = count > 1 ? inverse_of(count) : 0;
}

static ALWAYS_INLINE uint8_t fan_pick(const struct fan *fan, uint32_t number)
{
	return fan->ports[(uint32_t)(number * fan->inverse) * (uint64_t)fan->count >> 32];
}

static inline bool fan_has(const struct fan *fan, uint8_t port)
{
	return memchr(fan->ports, port, fan->count);
}

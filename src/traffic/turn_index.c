#include "traffic/turn_index.h"

#define FIRST_SLOTS 1024

/* It uses open addressing. A slot holds a turn's number plus 1, and some bits of its hash. */
struct turn_index {
	uint64_t *slots;
	size_t mask, turns_seen;
};

static uint64_t hash_of(uint32_t from, uint32_t to)
{
	return random_mix((uint64_t)from << 32 | to);
}

static uint64_t *slot_of(const struct network *network, uint32_t from, uint32_t to)
{
	const struct turn_index *index = network->turn_index;
	uint64_t hash = hash_of(from, to);

	for (size_t i = hash & index->mask;; i = (i + 1) & index->mask) {
		uint64_t *slot = &index->slots[i];
		const struct turn *turn = turn_at(network, (uint32_t)*slot - 1);

		if (!turn || (*slot >> 32 == hash >> 32 && turn->from == from && turn->to == to))
			return slot;
	}
}

static void catch_up(struct network *network)
{
	struct turn_index *index = network->turn_index;

	if (2 * network->turns.count >= index->mask) {
		free(index->slots);
		index->mask = ((size_t)8 << top_bit(MAX(network->turns.count, FIRST_SLOTS))) - 1;
		index->slots = zalloc_huge(index->mask + 1, sizeof(*index->slots));
		index->turns_seen = 0;
	}
	while (index->turns_seen < network->turns.count) {
		const struct turn *turn = &network->turns.items[index->turns_seen++];

		if (turn->leg_count && turn->from != NONE)
			*slot_of(network, turn->from, turn->to) =
				hash_of(turn->from, turn->to) >> 32 << 32 | index->turns_seen;
		task_step(&network->fabric->task, 1);
	}
}

uint32_t turn_index_find(struct network *network, uint32_t from, uint32_t to)
{
	catch_up(network);
	return (uint32_t)*slot_of(network, from, to) - 1;
}

void turn_index_open(struct network *network)
{
	network->turn_index = NEW(struct turn_index, 1);
}

void turn_index_close(struct network *network)
{
	free(network->turn_index->slots);
	free(network->turn_index);
	network->turn_index = nullptr;
}

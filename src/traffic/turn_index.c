/* An all-to-all has millions of turns, so this is a flat table with open addressing. */
#include "traffic/network.h"

#define FIRST_SLOTS 256

static void grow(struct network *network)
{
	struct turn_index old = network->turn_index, *index = &network->turn_index;

	index->size = MAX(2 * old.size, FIRST_SLOTS);
	index->slots = zalloc_huge(index->size, sizeof(*index->slots));
	for (uint32_t i = 0; i < old.size; i++) {
		uint32_t place = old.slots[i].hash;

		if (!place)
			continue;
		while (index->slots[place & (index->size - 1)].hash)
			place++;
		index->slots[place & (index->size - 1)] = old.slots[i];
		task_step(&network->fabric->task, 1);
	}
	free(old.slots);
}

uint32_t *turn_index_entry(struct network *network, uint32_t from, uint32_t to)
{
	struct turn_index *index = &network->turn_index;
	const struct turn *turns = network->turns.items;
	uint32_t hash = (uint32_t)random_mix((uint64_t)from << 32 | to) ?: 1;

	if (index->used >= index->size / 4 * 3)
		grow(network);
	for (uint32_t place = hash;; place++) {
		struct turn_slot *slot = &index->slots[place & (index->size - 1)];

		if (!slot->hash) {
			index->used++;
			*slot = (struct turn_slot){ hash, NONE };
			return &slot->turn;
		}
		if (slot->hash == hash && turns[slot->turn].from == from &&
		    turns[slot->turn].to == to)
			return &slot->turn;
	}
}

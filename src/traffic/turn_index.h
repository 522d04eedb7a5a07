/* It finds a turn by its two queues. A zeroed one is empty. */
#pragma once

#include "base/util.h"

struct network;

struct turn_index {
	struct turn_slot {
		uint32_t hash, turn; /* An empty slot has a hash of 0. */
	} *slots;
	uint32_t size, used;
};

/* It returns where the turn's number is kept. If that is NONE, the caller must put one there. */
uint32_t *turn_index_entry(struct network *network, uint32_t from, uint32_t to);

#pragma once

#include "topo/draft.h"

/* A draft that has passed its checks. */
struct plan {
	struct fabric_size size; /* but for `hosts` and `arena_bytes` */
	/*
	 * By port of the image: 0 without a cable, else 1 + 2 * its index + the port's end of it.
	 */
	uint32_t *ends;
};

/*
 * Numbers the nodes and ports, merges the two listings of each cable into the first, and leaves
 * each such cable with one width and one speed. `plan->ends` is the caller's to free, also on
 * failure.
 */
bool draft_check(struct draft *draft, struct plan *plan);

static inline struct draft_cable *plan_cable(const struct draft *draft, uint32_t end)
{
	return end ? &draft->cables.items[(end - 1) / 2] : NULL;
}

/* The port's own end of its cable, or with `far` the other. */
static inline struct draft_end *plan_end(const struct draft *draft, uint32_t end, bool far)
{
	return &plan_cable(draft, end)->ends[((end - 1) % 2) ^ far];
}

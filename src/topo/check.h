#pragma once

#include "topo/draft.h"

/* A plan lays out a draft that has passed its checks. */
struct plan {
	struct fabric_size size; /* The checks leave `hosts` and `arena_bytes` at 0. */
	/* Each port of the image has 1 + 2 * its cable's index + its end, or 0 without a cable. */
	uint32_t *ends;
};

/*
 * It numbers the nodes and ports, merges the two listings of each cable into the first, and leaves
 * that with one width and one speed. The caller frees `plan->ends`, also on failure.
 */
bool draft_check(struct draft *draft, struct plan *plan);

static inline struct draft_cable *plan_cable(const struct draft *draft, uint32_t end)
{
	return end ? &draft->cables.items[(end - 1) / 2] : nullptr;
}

/* It returns the port's own end of its cable, or with `far` the other. */
static inline struct draft_end *plan_end(const struct draft *draft, uint32_t end, bool far)
{
	return &plan_cable(draft, end)->ends[((end - 1) % 2) ^ far];
}

/*
 * To sleep and be woken costs far more than most answers take, so a waiter may first spin. That
 * only helps while the other side is quick and has a processor of its own. After misses a spinner
 * therefore sits out ever more waits, until its spins cost next to nothing.
 */
#pragma once

#include "base/util.h"

#define SPIN_MISS_DOUBT 4 /* It takes so many hits to make up for a miss. */
#define SPIN_MOST_DOUBT 20

struct spinner {
	uint16_t doubt, waits_to_skip;
};

/* Call it once for each wait. If it agrees, spin, and tell spinner_note() how that went. */
static inline bool spinner_agrees(struct spinner *spinner)
{
	if (!spinner->waits_to_skip)
		return true;
	spinner->waits_to_skip--;
	return false;
}

static inline void spinner_note(struct spinner *spinner, bool is_hit)
{
	if (is_hit) {
		spinner->doubt -= spinner->doubt > 0;
		return;
	}
	spinner->doubt = MIN(spinner->doubt + SPIN_MISS_DOUBT, SPIN_MOST_DOUBT);
	spinner->waits_to_skip = BIT(spinner->doubt / 2) - 1;
}

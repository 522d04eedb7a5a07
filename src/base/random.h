/* Random numbers come from SplitMix64 with a seed, so that a seed replays a run. */
#pragma once

#include "base/util.h"

struct random {
	uint64_t state; /* Any value is a good seed. */
};

static inline uint64_t random_mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static inline uint64_t random_next(struct random *random)
{
	return random_mix(random->state += UINT64_C(0x9e3779b97f4a7c15));
}

static inline uint32_t random_below(struct random *random, uint32_t limit)
{
	return (uint32_t)((random_next(random) >> 32) * limit >> 32);
}

/* The result is at least 0 and less than 1. */
static inline double random_fraction(struct random *random)
{
	return (double)(random_next(random) >> 11) * 0x1p-53;
}

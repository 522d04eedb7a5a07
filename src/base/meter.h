/*
 * A meter is a total that grows at a rate and is worked out when it is read. The arithmetic is
 * exact, so a reading depends neither on earlier ones nor on how often the rate was set.
 */
#pragma once

#include "base/util.h"

#define METER_FRACTION_BITS 20
#define METER_UNIT          (NS_PER_S << METER_FRACTION_BITS) /* A total of so much reads as 1. */
/* A reading adds this, so that a rate which is no exact binary fraction does not fall one short. */
#define METER_SLACK (NS_PER_S << (METER_FRACTION_BITS - 8))

/* The total at a time is `start` + `rate` * time, modulo 2^128. A zeroed meter is stopped. */
struct meter {
	unsigned __int128 start;
	uint64_t rate; /* The rate is per second, in fixed point. */
} __attribute__((packed, aligned(8)));

static inline unsigned __int128 meter_total(const struct meter *meter, uint64_t now_ns)
{
	return meter->start + (unsigned __int128)meter->rate * now_ns;
}

static inline uint64_t meter_read(const struct meter *meter, uint64_t now_ns)
{
	unsigned __int128 total = meter_total(meter, now_ns) + METER_SLACK;

	return (uint64_t)((total >> METER_FRACTION_BITS) / NS_PER_S);
}

/* It returns when the reading will next rise, or UINT64_MAX if it never will. */
static inline uint64_t meter_next_ns(const struct meter *meter, uint64_t now_ns)
{
	uint64_t missing = METER_UNIT - (meter_total(meter, now_ns) + METER_SLACK) % METER_UNIT;

	return meter->rate ? now_ns + DIV_ROUND_UP(missing, meter->rate) : UINT64_MAX;
}

/* This reading keeps the fraction. */
static inline long double meter_read_exactly(const struct meter *meter, uint64_t now_ns)
{
	return (long double)meter_total(meter, now_ns) / METER_UNIT;
}

static inline uint64_t meter_fixed(double value)
{
	return (uint64_t)(value * BIT(METER_FRACTION_BITS) + 0.5);
}

/* `amount` here and `per_s` below must be less than 2^43. */
static inline void meter_add(struct meter *meter, double amount)
{
	meter->start += (unsigned __int128)meter_fixed(amount) * NS_PER_S;
}

static inline void meter_speed_up(struct meter *meter, double per_s, uint64_t now_ns)
{
	meter->rate += meter_fixed(per_s);
	meter->start -= (unsigned __int128)meter_fixed(per_s) * now_ns;
}

/* It goes no further than to a stop. */
static inline void meter_slow_down(struct meter *meter, double per_s, uint64_t now_ns)
{
	uint64_t less = MIN(meter_fixed(per_s), meter->rate);

	meter->rate -= less;
	meter->start += (unsigned __int128)less * now_ns;
}

static inline void meter_stop(struct meter *meter, uint64_t now_ns)
{
	meter->start = meter_total(meter, now_ns);
	meter->rate = 0;
}

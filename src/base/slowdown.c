#include "base/slowdown.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

static const clockid_t clocks[SLOWDOWN_EPOCHS] = { CLOCK_MONOTONIC, CLOCK_REALTIME,
	                                           CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_TAI };

struct slowdown slowdown_start(unsigned factor)
{
	struct slowdown slowdown = { factor };

	for (unsigned i = 0; i < SLOWDOWN_EPOCHS; i++) {
		struct timespec now = {};

		clock_gettime(clocks[i], &now);
		slowdown.epochs_ns[i] = timespec_to_ns(now);
	}
	return slowdown;
}

/* A clock of processor time is slow from its start. */
static uint64_t epoch_of(const struct slowdown *slowdown, clockid_t clock)
{
	if (clock == CLOCK_REALTIME_COARSE || clock == CLOCK_REALTIME_ALARM)
		clock = CLOCK_REALTIME;
	else if (clock == CLOCK_MONOTONIC_COARSE)
		clock = CLOCK_MONOTONIC;
	else if (clock == CLOCK_BOOTTIME_ALARM)
		clock = CLOCK_BOOTTIME;
	for (unsigned i = 0; i < SLOWDOWN_EPOCHS; i++)
		if (clocks[i] == clock)
			return slowdown->epochs_ns[i];
	return 0;
}

uint64_t slowdown_reading(const struct slowdown *slowdown, clockid_t clock, uint64_t real_ns)
{
	uint64_t epoch_ns = MIN(epoch_of(slowdown, clock), real_ns);

	return epoch_ns + (real_ns - epoch_ns) / slowdown->factor;
}

uint64_t slowdown_span(const struct slowdown *slowdown, uint64_t slow_ns)
{
	uint64_t real_ns;

	return __builtin_mul_overflow(slow_ns, slowdown->factor, &real_ns) ? UINT64_MAX : real_ns;
}

uint64_t slowdown_deadline(const struct slowdown *slowdown, clockid_t clock, uint64_t slow_ns)
{
	uint64_t epoch_ns = MIN(epoch_of(slowdown, clock), slow_ns);

	return add_saturating(epoch_ns, slowdown_span(slowdown, slow_ns - epoch_ns));
}

struct slowdown_text slowdown_text(const struct slowdown *slowdown)
{
	struct slowdown_text text = {};
	char *end = text.text;

	if (slowdown->factor == 1)
		return text;
	end += sprintf(end, "%u", slowdown->factor);
	for (unsigned i = 0; i < SLOWDOWN_EPOCHS; i++)
		end += sprintf(end, ",%" PRIu64, slowdown->epochs_ns[i]);
	return text;
}

struct slowdown slowdown_parse(const char *text)
{
	struct slowdown slowdown = {};
	uint64_t factor = 0;
	bool ok = take_decimal(&text, &factor) && factor && factor <= SLOWDOWN_MAX;

	for (unsigned i = 0; ok && i < SLOWDOWN_EPOCHS; i++)
		ok = take_text(&text, ",") && take_decimal(&text, &slowdown.epochs_ns[i]);
	slowdown.factor = ok ? factor : 1;
	return slowdown;
}

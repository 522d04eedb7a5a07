#include "ops/lateness.h"

#include <math.h>

#include "base/clock.h"
#include "base/slowdown.h"

#define RUN_GAP_NS NS_PER_S
/* A user looks once the benchmark is over. */
#define KEPT_NS (60 * NS_PER_S)
/* To make up for each wait for a processor takes time to spare. */
#define MARGIN 2

void lateness_note(struct lateness *lateness, double factor)
{
	uint64_t now_ns = monotonic_ns();

	if (now_ns > lateness->last_ns + RUN_GAP_NS)
		*lateness = (struct lateness){};
	*lateness = (struct lateness){ lateness->sum + factor, lateness->count + 1, now_ns };
}

unsigned lateness_advice(const struct lateness *lateness, unsigned slowdown)
{
	if (!lateness->count || monotonic_ns() > lateness->last_ns + KEPT_NS)
		return 0;
	return (unsigned)MIN(ceil(MARGIN * slowdown * lateness->sum / (double)lateness->count),
	                     SLOWDOWN_MAX);
}

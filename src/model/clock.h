/* Traffic and samples run on the fabric's clock. It starts at 0, and can be paused and moved on. */
#pragma once

#include "model/fabric.h"

/* It returns the time that the clock would show if no event were due. */
static inline uint64_t fabric_free_time_ns(const struct fabric *fabric)
{
	const struct clock *clock = &fabric->image->clock;

	return clock->base_ns + (clock->is_paused ? 0 : fabric_now_ns(fabric) - clock->resumed_ns);
}

/* The clock waits at the next event until the writer has handled it, so no counter overshoots. */
static inline uint64_t fabric_time_ns(const struct fabric *fabric)
{
	uint64_t free_ns = fabric_free_time_ns(fabric);

	return MIN(free_ns, fabric->image->clock.next_event_ns);
}

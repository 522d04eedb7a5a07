#include "traffic/ending.h"

#include "sim/timeline.h"

/* Among many flows, those nearly done end together, so that each need not cost a solution. */
#define NEARLY_DONE_PARTS 100
#define NEARLY_DONE_BYTES (UINT64_C(1) << 40)

/* A reliable flow is done when its bytes have arrived, any other when they have left. */
static const struct meter *progress(const struct flow *flow)
{
	return transport_is_reliable(flow->settings.transport) ? &flow->delivered : &flow->sent;
}

long double flow_bytes_left(const struct flow *flow, uint64_t now_ns)
{
	return MAX((long double)flow->settings.bytes - meter_read_exactly(progress(flow), now_ns),
	           0);
}

/* It rounds down, so that what is missing then can be added and no counter has to go back. */
static uint64_t time_of(const struct flow *flow, uint64_t bytes, uint64_t now_ns)
{
	const struct meter *meter = progress(flow);
	unsigned __int128 all = (unsigned __int128)bytes * METER_UNIT;
	unsigned __int128 done = meter_total(meter, now_ns), wait_ns;

	if (!bytes || !meter->rate)
		return TIMER_NEVER;
	wait_ns = (all - MIN(all, done)) / meter->rate;
	return wait_ns < TIMELINE_END_NS ? now_ns + (uint64_t)wait_ns : TIMER_NEVER;
}

void flow_plan_end(struct flow *flow, uint64_t now_ns)
{
	uint64_t bytes = flow->settings.bytes;

	flow->due_ns = time_of(flow, bytes, now_ns);
	flow->nearly_due_ns =
		time_of(flow, bytes - MIN(bytes / NEARLY_DONE_PARTS, NEARLY_DONE_BYTES), now_ns);
}

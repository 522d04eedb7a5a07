/* A flow ends when it has sent its bytes, or when its time is up. */
#pragma once

#include "base/timer.h"
#include "traffic/flow.h"

/* The result is for each sender. */
long double flow_bytes_left(const struct flow *flow, uint64_t now_ns);
/* It works out the flow's two times from its meters, whenever their rates have changed. */
void flow_plan_end(struct flow *flow, uint64_t now_ns);

static inline uint64_t flow_end_of_duration(const struct flow *flow)
{
	return flow->settings.duration_ns ? flow->started_ns + flow->settings.duration_ns
	                                  : TIMER_NEVER;
}

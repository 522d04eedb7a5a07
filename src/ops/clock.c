#include "ops/operation.h"

#define FLAPS_MAX 100000 /* Other changes wait until an advance is over. */

struct values {
	uint64_t ns;
};

static json_t *describe_clock(const struct fabric *fabric, uint64_t time_ns)
{
	return json_pack("{s:f, s:I, s:b, s:i}", "time_s", (double)time_ns / NS_PER_S, "time_ns",
	                 (json_int_t)time_ns, "paused", fabric->image->clock.is_paused, "slowdown",
	                 fabric->image->slowdown.factor);
}

static json_t *run_clock(struct invocation *invocation, const struct values *)
{
	return describe_clock(invocation->fabric, fabric_time_ns(invocation->fabric));
}

const struct operation clock_operation = { .name = "clock",
	                                   .moment = AT_ANY_YIELD,
	                                   .run = run_clock };

static json_t *run_pause(struct invocation *invocation, const struct values *)
{
	timeline_set_paused(&invocation->emulator->sim.timeline, true);
	return describe_clock(invocation->fabric, fabric_free_time_ns(invocation->fabric));
}

const struct operation clock_pause_operation = {
	.name = "clock pause",
	.summary = "Stop the clock of traffic and samples; timeouts stay on real time",
	.example = "clock pause",
	.run = run_pause,
};

static json_t *run_resume(struct invocation *invocation, const struct values *)
{
	timeline_set_paused(&invocation->emulator->sim.timeline, false);
	return describe_clock(invocation->fabric, fabric_free_time_ns(invocation->fabric));
}

const struct operation clock_resume_operation = {
	.name = "clock resume",
	.summary = "Let the clock run again",
	.example = "clock resume",
	.run = run_resume,
};

static json_t *run_advance(struct invocation *invocation, const struct values *given)
{
	struct sim *sim = &invocation->emulator->sim;

	if (add_saturating(fabric_free_time_ns(sim->fabric), given->ns) > TIMELINE_END_NS)
		return invocation_fail(invocation, "the clock goes no further than 100 years");
	if (flaps_within(sim, given->ns) > FLAPS_MAX)
		return invocation_fail(invocation,
		                       "links would flap more than %d times; go in smaller steps",
		                       FLAPS_MAX);
	timeline_advance(&sim->timeline, given->ns);
	return describe_clock(sim->fabric, fabric_free_time_ns(sim->fabric));
}

const struct operation clock_advance_operation = {
	.name = "clock advance",
	.summary = "Move the clock on, with all that happens in that time",
	.example = "clock advance 10s",
	.parameters = { { "time", AS(TIME, ns) } },
	.run = run_advance,
};

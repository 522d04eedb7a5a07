/* The clock of traffic and samples. */
#include "ops/operation.h"
#include "sim/flap.h"

#define FLAPS_MAX 100000 /* in one step, during which the server does nothing else */

static json_t *describe_clock(const struct fabric *fabric)
{
	return json_pack("{s:f, s:I, s:b}", "time_s",
	                 (double)fabric_free_time_ns(fabric) / NS_PER_S, "time_ns",
	                 (json_int_t)fabric_free_time_ns(fabric), "paused",
	                 fabric->image->clock.is_paused);
}

static json_t *run_clock(struct invocation *invocation)
{
	return describe_clock(invocation->fabric);
}

const struct operation clock_operation = { .name = "clock", .only_looks = true, .run = run_clock };

static json_t *run_pause(struct invocation *invocation)
{
	if (may_act(invocation, true))
		timeline_set_paused(&invocation->server->timeline, true);
	return describe_clock(invocation->fabric);
}

const struct operation clock_pause_operation = {
	.name = "clock pause",
	.summary = "Stop the clock of traffic and samples; timeouts stay on real time",
	.example = "clock pause",
	.run = run_pause,
};

static json_t *run_resume(struct invocation *invocation)
{
	if (may_act(invocation, true))
		timeline_set_paused(&invocation->server->timeline, false);
	return describe_clock(invocation->fabric);
}

const struct operation clock_resume_operation = {
	.name = "clock resume",
	.summary = "Let the clock run again",
	.example = "clock resume",
	.run = run_resume,
};

static json_t *run_advance(struct invocation *invocation)
{
	uint64_t ns;

	if (!may_act(invocation, argument_duration(invocation, "time", &ns)))
		return NULL;
	if (fabric_free_time_ns(invocation->fabric) + ns > TIMELINE_END_NS) {
		error_set(invocation->error, "the clock goes no further than 100 years");
		return NULL;
	}
	if (flaps_within(invocation->server, ns) > FLAPS_MAX) {
		error_set(invocation->error,
		          "links would flap more than %d times; go in smaller steps", FLAPS_MAX);
		return NULL;
	}
	timeline_advance(&invocation->server->timeline, ns);
	return describe_clock(invocation->fabric);
}

const struct operation clock_advance_operation = {
	.name = "clock advance",
	.summary = "Move the clock on, with all that happens in that time",
	.example = "clock advance 10s",
	.parameters = { { "time", PARAMETER_REQUIRED } },
	.run = run_advance,
};

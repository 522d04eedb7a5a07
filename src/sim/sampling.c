#include "sim/sampling.h"

#include <utlist.h>

#include "model/extras.h"

struct sample_timer {
	struct timer timer;
	struct sampling *sampling;
	struct port *owner;
	struct sample_timer *prev, *next;
};

static void finish(struct sample_timer *timer)
{
	timeline_stop(timer->sampling->timeline, &timer->timer);
	DL_DELETE(timer->sampling->timers, timer);
	free(timer);
}

static void await_step(struct sample_timer *timer)
{
	struct timeline *timeline = timer->sampling->timeline;

	timeline_start(timeline, &timer->timer,
	               fabric_time_ns(timeline->fabric) +
	                       sample_step_ns(timeline->fabric, timer->owner));
}

static void step(struct timer *expired)
{
	struct sample_timer *timer = container_of(expired, struct sample_timer, timer);
	struct fabric *fabric = timer->sampling->timeline->fabric;

	fabric_write_begin(fabric);
	sample_step(fabric, timer->owner);
	fabric_write_end(fabric);
	if (port_extras(fabric, timer->owner)->sample.status == SAMPLE_DONE)
		finish(timer);
	else
		await_step(timer);
}

static void notify(struct observer *observer, struct port *port, enum port_event event)
{
	struct sampling *sampling = container_of(observer, struct sampling, observer);
	struct sample_timer *timer;

	if (event != EVENT_SAMPLE_START)
		return;
	timer = NEW(struct sample_timer, 1);
	*timer =
		(struct sample_timer){ .timer.expired = step, .sampling = sampling, .owner = port };
	DL_APPEND(sampling->timers, timer);
	await_step(timer);
}

void sampling_init(struct sampling *sampling, struct timeline *timeline)
{
	*sampling = (struct sampling){ .timeline = timeline, .observer.notify = notify };
	fabric_observe(timeline->fabric, &sampling->observer);
}

void sampling_free(struct sampling *sampling)
{
	struct sample_timer *timer, *next;

	DL_FOREACH_SAFE(sampling->timers, timer, next)
		finish(timer);
	fabric_unobserve(sampling->timeline->fabric, &sampling->observer);
}

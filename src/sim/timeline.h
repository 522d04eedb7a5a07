/* A timeline controls the fabric's own clock and runs timers on it. Only the writer has one. */
#pragma once

#include "base/timer.h"
#include "model/clock.h"

/* A century of nanoseconds fits in 64 bits with room to spare. */
#define TIMELINE_END_NS (UINT64_C(100) * 365 * 86400 * NS_PER_S)

struct timeline {
	struct fabric *fabric;
	struct timer_queue events;
	struct timer_queue *real_timers;
	struct timer alarm;
	uint64_t rest_until_ns;
	uint64_t owed_ns; /* A command has set the clock to this time. */
	bool is_running;
};

/* The clock goes on from the time that the image shows. */
void timeline_init(struct timeline *timeline, struct fabric *fabric,
                   struct timer_queue *real_timers);
void timeline_free(struct timeline *timeline);

/* While a timer fires, the fabric's time is its deadline. That must not lie in the past. */
void timeline_start(struct timeline *timeline, struct timer *timer, uint64_t deadline_ns);
void timeline_stop(struct timeline *timeline, struct timer *timer);

/*
 * It fires the timers that are due. An alarm also does that by itself, a little later, and goes on
 * where a running clock has been left behind. If the task is given up, an advance ends where it is.
 */
void timeline_run(struct timeline *timeline);

void timeline_set_paused(struct timeline *timeline, bool paused);
void timeline_advance(struct timeline *timeline, uint64_t ns);

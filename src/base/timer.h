/* Timers on a clock that the owner of the queue supplies, so that tests can advance it by hand. */
#pragma once

#include "base/memory.h"

#define TIMER_NEVER UINT64_MAX

/* Embed one in its owner, zeroed but for `expired`. */
struct timer {
	void (*expired)(struct timer *timer);
	uint64_t deadline_ns;
	size_t slot; /* its place in the heap, from 1; 0 while stopped */
};

struct timer_queue {
	ARRAY(struct timer *) heap;
};

/* Starts a timer, or moves a running one. */
void timer_start(struct timer_queue *queue, struct timer *timer, uint64_t deadline_ns);
void timer_stop(struct timer_queue *queue, struct timer *timer);

static inline bool timer_is_running(const struct timer *timer)
{
	return timer->slot;
}

uint64_t timer_queue_next_ns(const struct timer_queue *queue);

/* Fires what is due, earliest first. A timer is stopped before it fires, and may free itself. */
void timer_queue_run(struct timer_queue *queue, uint64_t now_ns);
void timer_queue_free(struct timer_queue *queue);

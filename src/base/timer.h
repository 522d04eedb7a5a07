/* The owner of a queue supplies the clock of its timers, so that tests can advance it by hand. */
#pragma once

#include "base/memory.h"

#define TIMER_NEVER UINT64_MAX

/* The owner embeds a timer, zeroed except for `expired`. */
struct timer {
	void (*expired)(struct timer *timer);
	uint64_t deadline_ns;
	size_t slot;   /* Places in the heap count from 1, and a stopped timer has 0. */
	uint32_t rank; /* Of timers that are due at once, the lowest fires first. */
};

struct timer_queue {
	ARRAY(struct timer *) heap;
};

/* Starting a running timer moves its deadline. */
void timer_start(struct timer_queue *queue, struct timer *timer, uint64_t deadline_ns);
void timer_stop(struct timer_queue *queue, struct timer *timer);

static inline bool timer_is_running(const struct timer *timer)
{
	return timer->slot;
}

uint64_t timer_queue_next_ns(const struct timer_queue *queue);

/* It fires what is due, earliest first. A timer is stopped before it fires, and may free itself. */
void timer_queue_run(struct timer_queue *queue, uint64_t now_ns);
/* The queue must not be empty. */
void timer_queue_fire_first(struct timer_queue *queue);
void timer_queue_free(struct timer_queue *queue);

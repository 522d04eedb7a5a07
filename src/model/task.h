/*
 * A task is long work of the writer, such as routing or solving. One runs at a time. It counts its
 * effort as it goes, and so now and then yields to the server, which carries packets and answers
 * questions meanwhile. Any state that a program's packet can change may differ after a step.
 */
#pragma once

#include "base/util.h"

/* A unit of effort is about one miss of the cache, and the server is asked after so many. */
#define TASK_EFFORT_PER_YIELD 4096

struct task {
	/* It is null where nobody waits. At rest, the rates and counters agree with the clock. */
	void (*yield)(struct task *task, bool is_at_rest);
	void *owner;
	int64_t effort_left;
	bool is_yielding;
	bool is_given_up; /* Whoever asked for the work has gone. */
	/* These show how far it has come. `all` is 0 if that is not known. */
	const char *doing;
	uint64_t done, all;
};

/* Readers get in meanwhile, even if a write section is open. */
static inline void task_yield(struct task *task, bool is_at_rest)
{
	task->effort_left = TASK_EFFORT_PER_YIELD;
	if (task->yield && !task->is_yielding)
		task->yield(task, is_at_rest);
}

static inline void task_step(struct task *task, uint32_t effort)
{
	task->effort_left -= effort;
	if (unlikely(task->effort_left < 0))
		task_yield(task, false);
}

static inline void task_report(struct task *task, const char *doing, uint64_t done, uint64_t all)
{
	task->doing = doing;
	task->done = done;
	task->all = all;
}

/*
 * Either the program or the context's thread must attend to packets. The program does that faster,
 * while it polls. These rules say when the thread may nap, and for what it must be woken.
 */
#pragma once

#include "ipc/pipe.h"

#define NAP_NS NS_PER_MS

struct attention {
	bool is_napping;
	bool was_polled, is_waited_for, was_accessed; /* The thread clears these when it sleeps. */
	enum pipe_wish wish;                          /* Senders have been asked for this. */
	uint64_t nap_ns;

	uint32_t writes;           /* It counts those that show in no completion queue. */
	uint64_t watched_until_ns; /* Until then the program is taken to watch its memory. */
	bool expects_answer;       /* A write that it sends is likely to bring one back. */

	/* A poller changes these without the lock. */
	_Atomic bool is_crowded;
	_Atomic unsigned yielders;
	_Atomic uint32_t has_sleeper; /* It is a futex. */
};

struct context;
struct qp;

static inline bool attention_is_given(const struct attention *attention)
{
	return attention->was_polled || attention->yielders;
}

/* The thread works with this, and it returns what engine_work() does. */
unsigned attention_stand_in(struct context *context);
/* The thread is about to sleep. It returns false if a packet that it wants has come meanwhile. */
bool attention_settle(struct context *context, bool was_given);
/* It sends what the program has just posted on the QP. */
void attention_send(struct context *context, const struct qp *qp);

#include "verbs/attention.h"

#include <linux/futex.h>
#include <utlist.h>

#include "base/direct.h"
#include "verbs/engine.h"

/* In a crowd each waking takes a processor from a program, so naps grow while the polls go on. */
#define LONGEST_NAP_NS (64 * NS_PER_MS)
#define WATCHING_NS    (100 * NS_PER_MS)
/* A round trip takes hardware no longer, which matters once time is slowed. */
#define ROUND_TRIP_NS (5 * NS_PER_US)
/* A yield that takes this long has let another thread run. */
#define SWITCH_NS (3 * NS_PER_US)
/* A poller yields after so many looks at pipes, but first comes round to each of its queues. */
#define LOOKS_PER_YIELD 64
#define LEAST_POLLS     4

/* It returns whether no packet is waiting. */
static bool tell_senders(struct context *context, enum pipe_wish wish)
{
	struct peer *source;
	bool is_idle = true;

	LL_FOREACH(context->sources, source) {
		if (source->pipe->wish != wish)
			source->pipe->wish = wish;
		is_idle &= source->is_early || ring_is_empty(&source->pipe->ring);
	}
	return is_idle;
}

unsigned attention_stand_in(struct context *context)
{
	struct attention *attention = &context->attention;
	bool was_accessed = attention->was_accessed;
	uint32_t writes = attention->writes;
	unsigned count = engine_work(context);

	attention->was_accessed = was_accessed;
	if (attention->writes != writes && !attention->yielders) {
		attention->watched_until_ns =
			context_read_clock(context) + context_real_span(context, WATCHING_NS);
		attention->expects_answer = true;
	}
	if (count && attention->has_sleeper && atomic_exchange(&attention->has_sleeper, false))
		DIRECT(futex, &attention->has_sleeper, FUTEX_WAKE_PRIVATE, INT32_MAX);
	return count;
}

/*
 * A program has no reason to poll for a one-sided operation, so that ends a nap. It need not if the
 * program has been serving such operations itself, or if the thread would wait for a processor.
 */
bool attention_settle(struct context *context, bool was_given)
{
	struct attention *attention = &context->attention;
	bool is_watching = context_read_clock(context) < attention->watched_until_ns;
	bool is_crowded = attention->is_crowded && !is_watching;

	attention->is_napping = was_given && !attention->is_waited_for && !attention->has_sleeper;
	attention->nap_ns = attention->is_napping && is_crowded
	                            ? MIN(2 * attention->nap_ns + NAP_NS, LONGEST_NAP_NS)
	                            : NAP_NS;
	if (!attention->is_napping)
		attention->wish = WISH_ALL;
	else if (is_crowded || (attention->was_accessed && !is_watching))
		attention->wish = WISH_NONE;
	else
		attention->wish = WISH_ONE_SIDED;
	attention->is_waited_for = attention->was_accessed = false;
	return tell_senders(context, attention->wish) || attention->wish == WISH_NONE;
}

static bool is_lone_write(const struct qp *qp)
{
	const struct rxe_send_wqe *request = queue_oldest(&qp->sends);

	return queue_count(&qp->sends) == 1 && request_kind(request) & FRAME_WRITE;
}

/*
 * A program that watches its memory polls for nothing, and to wake the thread takes ten times as
 * long as a round trip. So one that writes in turn with its peer waits here for the answer.
 */
void attention_send(struct context *context, const struct qp *qp)
{
	struct attention *attention = &context->attention;
	uint32_t writes = attention->writes;
	uint64_t until_ns;

	if (likely(!attention->expects_answer) || !is_lone_write(qp)) {
		engine_send(context);
		return;
	}
	tell_senders(context, WISH_NONE);
	engine_send(context);
	until_ns = context->now_ns + context_real_span(context, LINGER_NS) + ROUND_TRIP_NS;
	do
		engine_work(context);
	while (attention->writes == writes && context_read_clock(context) < until_ns);
	attention->expects_answer = attention->writes != writes;
	attention->was_polled = true;
	if (!tell_senders(context, attention->wish))
		engine_catch_up(context);
	if (context->ready)
		engine_send(context);
}

void context_yield(struct context *context)
{
	struct attention *attention = &context->attention;
	uint64_t before_ns = monotonic_ns();

	attention->yielders++;
	DIRECT(sched_yield, 0);
	attention->yielders--;
	atomic_store_explicit(&attention->is_crowded,
	                      monotonic_ns() - before_ns > context_real_span(context, SWITCH_NS),
	                      memory_order_relaxed);
}

bool context_sleep(struct context *context, uint64_t real_ns)
{
	struct attention *attention = &context->attention;
	bool has_work;

	pthread_mutex_lock(&context->lock);
	has_work = engine_work(context);
	if (!has_work) {
		attention->has_sleeper = true;
		engine_take_over(context);
	}
	pthread_mutex_unlock(&context->lock);
	if (!has_work)
		DIRECT(futex, &attention->has_sleeper, FUTEX_WAIT_PRIVATE, true,
		       (struct timespec[]){ timespec_from_ns(real_ns) });
	return !has_work && atomic_exchange(&attention->has_sleeper, false);
}

unsigned context_polls_per_yield(const struct context *context)
{
	unsigned sources = MAX(load_once(context->source_count), 1);

	return load_once(context->attention.is_crowded)
	               ? LEAST_POLLS
	               : MAX(LOOKS_PER_YIELD / sources, LEAST_POLLS);
}

/* The engine does an adapter's work: it takes packets, meets deadlines and sends. */
#include "verbs/engine.h"

#include <utlist.h>

#include "ipc/message.h"

#define LATENCY_MAX_NS (200 * NS_PER_US)

void engine_wake_at(struct context *context, uint64_t deadline_ns)
{
	context->deadline_ns = MIN(context->deadline_ns, deadline_ns);
	if (!context->has_thread || deadline_ns >= context->wake_ns)
		return;
	context->wake_ns = 0;
	doorbell_ring(fd_ref_get(&context->ringer));
}

void engine_review_at(struct context *context, uint64_t deadline_ns)
{
	context->review_ns = MIN(context->review_ns, deadline_ns);
	engine_wake_at(context, deadline_ns);
}

void engine_take_over(struct context *context)
{
	context->attention.is_waited_for = true;
	if (context->attention.is_napping)
		engine_wake_at(context, 0);
}

/* It leaves the QP in the line where it belongs, and returns whether it could have sent more. */
static bool give_turn(struct context *context, struct qp *qp)
{
	enum send_result responded, requested;

	context->full_target = nullptr;
	qp_notice_remapping(context, qp);
	responded = responder_send(context, qp);
	requested = requester_send(context, qp);
	qp_publish(context, qp);
	if (context->full_target) {
		qp_line_up(context, qp, nullptr); /* It goes to the end, also of the same line. */
		qp_line_up(context, qp, &context->full_target->waiting);
		context->has_waiting_qps = true;
	} else if (responded == SEND_DONE && requested == SEND_DONE) {
		qp_line_up(context, qp, nullptr);
	} else {
		qp_line_up(context, qp, &context->ready);
	}
	return responded == SEND_MORE || requested == SEND_MORE;
}

/* Once one QP has found a pipe still full, the hundreds behind it need not try. */
static void serve_waiting(struct context *context)
{
	context->has_waiting_qps = false;
	for (struct peer *target = context->targets; target; target = target->hh.next) {
		context->full_target = nullptr;
		while (target->waiting && context->full_target != target)
			give_turn(context, target->waiting);
	}
}

bool engine_send_a_turn(struct context *context)
{
	struct qp *qp, *next;
	bool has_more = false;

	if (context->has_waiting_qps)
		serve_waiting(context);
	DL_FOREACH_SAFE2(context->ready, qp, next, next_in_line) {
		has_more |= give_turn(context, qp);
	}
	peer_publish(context);
	return has_more;
}

void engine_send(struct context *context)
{
	if (engine_send_a_turn(context) && !context->attention.is_napping)
		engine_wake_at(context, 0);
}

/* A sender cannot hold a pipe up for long, whatever time it names. */
static bool is_early(struct context *context, const struct delivery *delivery)
{
	uint32_t left_ns;

	if (likely(!(delivery->flags & DELIVERY_TIMED)))
		return false;
	left_ns = delivery->due_ns - (uint32_t)context_read_clock(context);
	if (!left_ns || left_ns > LATENCY_MAX_NS)
		return false;
	engine_wake_at(context, context->now_ns + left_ns - context_real_span(context, LINGER_NS));
	return true;
}

static unsigned drain(struct context *context, struct peer *source, bool heeds_time)
{
	struct pipe *pipe = source->pipe;
	const struct ring_record *record;
	unsigned count = 0;
	uint32_t size;

	while (count < BATCH_PACKETS && (record = ring_peek(&pipe->ring, &pipe->storage, &size))) {
		source->is_early = heeds_time && is_early(context, (const void *)record->data);
		if (source->is_early)
			break;
		arrival_take(context, record->data, size);
		ring_pop(&pipe->ring, size);
		count++;
	}
	if (!count)
		return 0;
	atomic_thread_fence(memory_order_seq_cst);
	if (pipe->wants_room && atomic_exchange(&pipe->wants_room, false))
		doorbell_ring(fd_ref_get(&source->socket));
	return count;
}

void engine_drain(struct context *context, struct peer *source)
{
	for (unsigned i = 0;
	     i < RING_BYTES / CACHE_LINE / BATCH_PACKETS && drain(context, source, false); i++)
		;
}

void engine_catch_up(struct context *context)
{
	struct peer *source;

	LL_FOREACH(context->sources, source)
		engine_drain(context, source);
	engine_send(context);
}

static void review_qps(struct context *context, uint64_t now_ns)
{
	struct qp *qp;

	context->review_ns = TIMER_NEVER;
	DL_FOREACH(context->qps, qp) {
		const struct requester *requester = &qp->requester;

		if (requester->timeout_ns > now_ns)
			engine_review_at(context, requester->timeout_ns);
		else if (requester->timeout_ns)
			acknowledge_time_out(context, qp);
		if (qp->settings.qp_state == IBV_QPS_ERR)
			qp_make_ready(context, qp);
		if (qp->pace.demand)
			demand_review(context, qp, nullptr);
	}
}

void engine_meet_deadlines(struct context *context)
{
	uint64_t now_ns = context_read_clock(context);
	struct peer *source;

	if (now_ns < context->deadline_ns)
		return;
	context->deadline_ns = TIMER_NEVER;
	/* Each paced packet has a deadline, and must not pay for thousands of idle QPs. */
	if (now_ns >= context->review_ns)
		review_qps(context, now_ns);
	else
		engine_wake_at(context, context->review_ns);
	/* The next look at each finds its time again. */
	LL_FOREACH(context->sources, source)
		source->is_early = false;
	channels_flush(context);
}

unsigned engine_work(struct context *context)
{
	struct peer *source;
	unsigned count = 0;

	LL_FOREACH(context->sources, source)
		count += drain(context, source, true);
	if (!count && context->deadline_ns != TIMER_NEVER)
		engine_meet_deadlines(context);
	return engine_send_a_turn(context) ? BATCH_PACKETS : count;
}

bool context_poll(struct context *context)
{
	unsigned count;

	if (pthread_mutex_trylock(&context->lock))
		return false;
	count = engine_work(context);
	context->attention.was_polled = true;
	if (count >= BATCH_PACKETS && !context->attention.is_napping)
		engine_wake_at(context, 0);
	pthread_mutex_unlock(&context->lock);
	return count;
}

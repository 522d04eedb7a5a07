/*
 * A busy queue pair tells the server what it would like to send, and is told its share whenever
 * that changes. It never waits for either.
 */
#include <math.h>

#include "ipc/message.h"
#include "verbs/qp.h"

#define PERIOD_NS (32 * NS_PER_MS)

/* These are shares of a period in which hardware would have been sending. */
#define LIGHT  0.01
#define GREEDY 0.75
/* A smaller change of its demand is not worth a new solution. */
#define CHANGE 0.15

/* The machine is behind if packets wait for much of a period, and longer than on hardware. */
#define BEHIND_BUSY         0.25
#define BEHIND_SPEED        0.8
#define BEHIND_BYTES        (1 << 20)
#define BEHIND_PACKET_BYTES 1024 /* With smaller ones, hardware does not fill its link either. */

static bool tell(struct context *context, const struct demand *demand)
{
	return !message_send(fd_ref_get(&context->server),
	                     &(struct message){ CALL_DEMAND, 0, demand, sizeof(*demand) });
}

void demand_withdraw(struct context *context, struct qp *qp)
{
	if (qp->pace.demand)
		tell(context, &(struct demand){ .frame.packet.source_qp = qp->number });
	qp->pace.demand = 0;
	pace_set_share(&qp->pace, 0);
}

static bool is_behind(const struct usage *usage, double length_ns)
{
	return (double)usage->busy_ns > BEHIND_BUSY * length_ns &&
	       (double)usage->wire_ns < BEHIND_SPEED * (double)usage->busy_ns &&
	       usage->bytes >= MAX(BEHIND_BYTES, usage->packets * BEHIND_PACKET_BYTES);
}

static float measure(const struct context *context, const struct qp *qp, double length_ns)
{
	const struct usage *usage = &qp->pace.usage;

	if ((double)usage->wire_ns >= GREEDY * length_ns ||
	    qp->pace.released_ns > context->now_ns + context_real_span(context, FIRST_LOOK_NS))
		return qp->pace.own_rate;
	return (double)usage->wire_ns < LIGHT * length_ns
	               ? 0
	               : (float)((double)usage->bytes / length_ns);
}

static void end_period(struct context *context, struct qp *qp)
{
	struct pace *pace = &qp->pace;
	double length_ns = (double)MAX(context->now_ns - pace->usage.since_ns, 1);
	bool was_behind = pace->was_behind;
	float rate = measure(context, qp, length_ns);
	struct demand demand = { pace->frame, qp_port(context, qp)->number, rate * NS_PER_S };

	pace->was_behind = is_behind(&pace->usage, length_ns);
	/* One such period may be no more than a wait for a processor. */
	if (was_behind && pace->was_behind)
		demand.lateness = (float)pace->usage.busy_ns / (float)MAX(pace->usage.wire_ns, 1);
	if (!rate) {
		demand_withdraw(context, qp);
		return;
	}
	if (fabsf(rate - pace->demand) <= CHANGE * rate && pace->told_dlid == pace->dlid) {
		if (!demand.lateness &&
		    context->now_ns < pace->told_ns + context_real_span(context, DEMAND_REPEAT_NS))
			return;
		rate = pace->demand;
		demand.bytes_per_s = rate * NS_PER_S;
	}
	if (!tell(context, &demand))
		return;
	pace->demand = rate;
	pace->told_ns = context->now_ns;
	pace->told_dlid = pace->dlid;
}

void demand_review(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct usage *usage = &qp->pace.usage;

	if (frame)
		qp->pace.frame = *frame;
	if (frame || context->now_ns >= usage->until_ns) {
		end_period(context, qp);
		*usage = (struct usage){ context->now_ns,
			                 context->now_ns + context_real_span(context, PERIOD_NS),
			                 usage->last_ns };
	}
	if (qp->pace.demand)
		engine_review_at(context, usage->until_ns);
}

void demand_take_share(struct context *context, const void *body)
{
	const struct share *share = body;
	struct qp *qp =
		context->qp_by_index ? context->qp_by_index[share->qp % LIMIT_QPS] : nullptr;

	if (qp && qp->pace.demand)
		pace_set_share(&qp->pace, share->bytes_per_s / NS_PER_S);
}

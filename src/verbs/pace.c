#include "verbs/pace.h"

#include "verbs/qp.h"
#include "wire/sa.h"

/* A packet may leave this much early, since to copy it takes as long. */
#define GRACE_NS 500
/* A queue pair makes up for no more than this. */
#define CATCH_UP_NS (50 * NS_PER_MS)

bool pace_holds(struct context *context, uint64_t until_ns)
{
	uint64_t grace_ns;

	if (until_ns <= context->now_ns)
		return false;
	grace_ns = context_real_span(context, GRACE_NS);
	if (until_ns <= context->now_ns + grace_ns ||
	    until_ns <= context_read_clock(context) + grace_ns)
		return false;
	engine_wake_at(context, until_ns - grace_ns);
	return true;
}

uint32_t walk_latency_ns(const struct walk *walk)
{
	unsigned switches = MAX(walk->path.count, 1) - 1;

	return 2 * ADAPTER_LATENCY_NS + switches * port_layer(walk->port)->switch_latency_ns;
}

static float rate_of(const struct port *port)
{
	return (float)(rate_bytes_per_s(port->rate) / NS_PER_S);
}

static void survey(struct pace *pace, const struct port *port, const struct packet *packet,
                   const struct walk *walk)
{
	uint32_t sequence = fabric_read_begin(walk->fabric);

	if (likely(pace->sequence == sequence && pace->dlid == packet->dlid && pace->path_rate))
		return;
	pace->sequence = sequence;
	pace->dlid = packet->dlid;
	pace->path_rate = pace->port_rate = rate_of(port);
	for (const struct hop *hop = walk->path.hops; hop < walk->path.hops + walk->path.count;
	     hop++)
		if (walk->fabric->ports[hop->port].number)
			pace->path_rate =
				MIN(pace->path_rate, rate_of(&walk->fabric->ports[hop->port]));
}

/* The solver's share already allows for congestion control. */
static float allowed_rate(struct context *context, struct qp *qp, const struct booking *booking,
                          const struct packet *packet)
{
	struct pace *pace = &qp->pace;
	unsigned mbps = unlikely(booking->static_rate) ? sa_rate_mbps(booking->static_rate) : 0;
	float rate;

	pace->own_rate = mbps ? MIN(pace->port_rate, (float)mbps / 8000) : pace->port_rate;
	rate = MIN(pace->own_rate, pace->path_rate);
	if (pace->share)
		return MIN(rate, pace->share);
	if (unlikely(context->fabric->image->has_congestion_control))
		rate = MIN(rate, pace->port_rate * (float)throttle_share(context, qp, packet->sl));
	return rate;
}

static uint64_t advance(struct wire_clock *clock, uint64_t floor_ns, float cost_ns)
{
	uint64_t whole_ns = (uint64_t)(clock->owed_ns += cost_ns);

	clock->owed_ns -= (float)whole_ns;
	return clock->due_ns = MAX(clock->due_ns, floor_ns) + whole_ns;
}

static unsigned wire_bytes(const struct packet *packet)
{
	return link_layer(packet->layer)->word_bytes * packet_counted_words(packet) + VCRC_BYTES;
}

static void book(struct context *context, struct qp *qp, struct booking *booking,
                 const struct packet *packet, const struct walk *walk)
{
	const struct port *port = qp_port(context, qp);
	struct port_clock *shared = &context->port_clocks[port->number];
	uint64_t oldest_ns =
		context->now_ns - MIN(context_real_span(context, CATCH_UP_NS), context->now_ns);
	uint64_t floor_ns = MIN(MAX(booking->posted_ns, oldest_ns), context->now_ns);
	float bytes = (float)wire_bytes(packet);
	struct pace *pace = &qp->pace;
	uint64_t own_ns, shared_ns;

	survey(pace, port, packet, walk);
	own_ns = advance(&pace->wire, floor_ns, bytes / allowed_rate(context, qp, booking, packet));
	/* A newcomer must not take away the time that others at a busy port have yet to make up. */
	shared_ns = advance(&shared->wire, floor_ns > shared->asked_ns ? floor_ns : oldest_ns,
	                    bytes / pace->port_rate);
	booking->release_ns = MAX(own_ns, shared_ns);
	shared->asked_ns = context->now_ns;
	pace->usage.wire_ns +=
		MAX(booking->release_ns, pace->released_ns) - MAX(pace->released_ns, floor_ns);
	pace->released_ns = MAX(booking->release_ns, pace->released_ns);
}

bool pace_admits(struct context *context, struct qp *qp, struct booking *booking,
                 const struct frame *frame, const struct walk *walk)
{
	if (!booking->release_ns)
		book(context, qp, booking, &frame->packet, walk);
	return !pace_holds(context, booking->release_ns);
}

void pace_note_sent(struct context *context, struct qp *qp, struct booking *booking,
                    const struct frame *frame)
{
	struct usage *usage = &qp->pace.usage;

	/* A queue pair that is slower than its link looks at the clock only once in each message.
	 */
	if ((frame->kind & FRAME_ONLY) == FRAME_LAST)
		context_read_clock(context);
	booking->release_ns = 0;
	usage->busy_ns +=
		context->now_ns - MIN(MAX(usage->last_ns, booking->posted_ns), context->now_ns);
	usage->last_ns = context->now_ns;
	usage->bytes += wire_bytes(&frame->packet);
	usage->packets++;
	if (context->now_ns >= usage->until_ns ||
	    (!qp->pace.demand && usage->wire_ns >= context_real_span(context, FIRST_LOOK_NS)))
		demand_review(context, qp, frame);
}

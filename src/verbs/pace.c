#include "verbs/pace.h"

#include <math.h>

#include "model/hardware.h"
#include "verbs/qp.h"
#include "wire/sa.h"

/* A packet may leave this much early, since to copy it takes as long. */
#define GRACE_NS 500
/* A queue pair makes up for no more than this. */
#define CATCH_UP_NS (50 * NS_PER_MS)
/* The time of a byte is in nanoseconds, with so many bits of fraction. */
#define FRACTION_BITS 24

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

static float rate_of(const struct fabric *fabric, const struct port *port)
{
	return (float)(port_bytes_per_s(fabric, port) / NS_PER_S);
}

static uint64_t byte_time_at(float rate)
{
	return (uint64_t)(BIT(FRACTION_BITS) / (double)rate) + 1;
}

void pace_set_share(struct pace *pace, float share)
{
	pace->share = share;
	pace->is_surveyed = false;
}

static void survey(struct pace *pace, const struct port *port, const struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	unsigned mbps = sa_rate_mbps(pace->static_rate);
	float slowest = rate_of(fabric, port), share = pace->share ?: INFINITY;

	pace->own_rate = mbps ? MIN(slowest, (float)mbps / 8000) : slowest;
	pace->port_byte_time = byte_time_at(slowest);
	pace->slow_port = NONE;
	for (const struct hop *hop = walk->path.hops; hop < walk->path.hops + walk->path.count;
	     hop++) {
		const struct port *out = &fabric->ports[hop->port];
		float open = fabric->image->has_open_rates
		                     ? load_once(fabric->open_rates[out->tally])
		                     : 0;

		if (out->number && rate_of(fabric, out) < slowest) {
			slowest = rate_of(fabric, out);
			pace->slow_port = hop->port;
		}
		if (open && !pace->share)
			share = MIN(share, open / NS_PER_S);
	}
	pace->slow_byte_time = byte_time_at(slowest);
	pace->byte_time = byte_time_at(MIN(MIN(pace->own_rate, slowest), share));
	pace->is_surveyed = true;
}

static uint64_t byte_time_of(struct context *context, struct qp *qp, const struct booking *booking,
                             const struct packet *packet, const struct walk *walk)
{
	uint32_t sequence = fabric_read_begin(context->fabric);
	struct pace *pace = &qp->pace;

	if (unlikely(!pace->is_surveyed || pace->sequence != sequence ||
	             pace->dlid != packet->dlid || pace->static_rate != booking->static_rate)) {
		pace->sequence = sequence;
		pace->dlid = packet->dlid;
		pace->static_rate = booking->static_rate;
		survey(pace, qp_port(context, qp), walk);
	}
	if (likely(!context->fabric->image->has_congestion_control))
		return pace->byte_time;
	return MAX(pace->byte_time, (uint64_t)((double)pace->port_byte_time /
	                                       throttle_share(context, qp, packet->sl)));
}

static uint64_t advance(struct wire_clock *clock, uint64_t floor_ns, uint64_t time)
{
	time += clock->fraction;
	clock->fraction = time & bits_max(FRACTION_BITS);
	return clock->due_ns = MAX(clock->due_ns, floor_ns) + (time >> FRACTION_BITS);
}

/* A packet may be booked from the first of these times on, and none before the second. */
struct floors {
	uint64_t own_ns, oldest_ns;
};

/* A newcomer must not take away the time that others on a busy link have yet to make up. */
static uint64_t book_link(const struct context *context, struct link_clock *link,
                          struct floors floors, uint64_t time)
{
	uint64_t floor_ns = floors.own_ns > link->asked_ns ? floors.own_ns : floors.oldest_ns;

	link->asked_ns = context->now_ns;
	return advance(&link->wire, floor_ns, time);
}

static struct link_clock *slow_link_clock(struct context *context, uint32_t port)
{
	struct link_clock *link = &context->slow_link_clocks[port % SLOW_LINK_CLOCKS];

	if (link->port != port)
		*link = (struct link_clock){ .port = port };
	return link;
}

static void book(struct context *context, struct qp *qp, struct booking *booking,
                 const struct packet *packet, const struct walk *walk)
{
	uint64_t byte_time = byte_time_of(context, qp, booking, packet, walk);
	uint64_t now_ns = context->now_ns, due_ns;
	uint64_t oldest_ns = now_ns - MIN(context_real_span(context, CATCH_UP_NS), now_ns);
	struct floors floors = { MIN(MAX(booking->posted_ns, oldest_ns), now_ns), oldest_ns };
	struct pace *pace = &qp->pace;

	booking->bytes =
		link_layer(packet->layer)->word_bytes * packet_counted_words(packet) + VCRC_BYTES;
	due_ns = advance(&pace->wire, floors.own_ns, booking->bytes * byte_time);
	booking->release_ns = MAX(due_ns, pace->released_ns);
	due_ns = book_link(context, &context->port_clocks[qp->settings.port_num], floors,
	                   booking->bytes * pace->port_byte_time);
	booking->release_ns = MAX(booking->release_ns, due_ns);
	if (unlikely(pace->slow_port != NONE)) {
		due_ns = book_link(context, slow_link_clock(context, pace->slow_port), floors,
		                   booking->bytes * pace->slow_byte_time);
		booking->release_ns = MAX(booking->release_ns, due_ns);
	}
	pace->usage.wire_ns += booking->release_ns - MAX(pace->released_ns, floors.own_ns);
	pace->released_ns = booking->release_ns;
}

bool pace_admits(struct context *context, struct qp *qp, struct booking *booking,
                 const struct packet *packet, const struct walk *walk)
{
	if (!booking->release_ns)
		book(context, qp, booking, packet, walk);
	return !pace_holds(context, booking->release_ns);
}

void pace_note_sent(struct context *context, struct qp *qp, struct booking *booking,
                    const struct frame *frame)
{
	struct usage *usage = &qp->pace.usage;

	/* One that is slower than its link looks at the clock only once in each message. */
	if ((frame->kind & FRAME_ONLY) == FRAME_LAST)
		context_read_clock(context);
	booking->release_ns = 0;
	usage->busy_ns +=
		context->now_ns - MIN(MAX(usage->last_ns, booking->posted_ns), context->now_ns);
	usage->last_ns = context->now_ns;
	usage->bytes += booking->bytes;
	usage->packets++;
	if (context->now_ns >= usage->until_ns ||
	    (!qp->pace.demand && usage->wire_ns >= context_real_span(context, FIRST_LOOK_NS)))
		demand_review(context, qp, frame);
}

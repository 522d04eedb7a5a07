#include "verbs/peer.h"

#include <sys/mman.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/direct.h"
#include "base/shared.h"
#include "ipc/message.h"
#include "net/hns.h"
#include "net/walk.h"

/* A receiver that reads nothing for this long loses what is not sent reliably, as in a switch. */
#define STALL_LIMIT_NS (500 * NS_PER_MS)

#define CLAIM_MIN_BYTES 1024
#define CLAIM_AHEAD     4 /* This counts packets. */
#define BATCH_BYTES     65536
/* A look at the receiver's index is a cache miss, so there is one in each stretch of this size. */
#define REWIND_BYTES 3072

struct peer *peer_new(const int fds[2])
{
	struct peer *peer = aligned_alloc(CACHE_LINE, sizeof(*peer));
	size_t size;

	if (peer)
		memset(peer, 0, sizeof(*peer));
	if (peer && !shared_map(fds[0], SHARED_WRITE, (void **)&peer->pipe, &size)) {
		peer->socket = fd_ref_of(fds[1]);
	} else {
		close(fds[1]);
		free(peer);
		peer = nullptr;
	}
	close(fds[0]);
	return peer;
}

void peer_free(struct peer *peer)
{
	DIRECT(munmap, peer->pipe, sizeof(*peer->pipe));
	fd_ref_close(&peer->socket);
	free(peer);
}

void peers_close(struct context *context)
{
	struct peer *peer, *next;

	hash_free_all(context->targets, peer_free);
	LL_FOREACH_SAFE(context->sources, peer, next)
		peer_free(peer);
}

static void send_report(struct context *context, struct report header, const struct span *span)
{
	context->report.header = header;
	if (span)
		span_read(span, context->report.payload);
	message_post(fd_ref_get(&context->server),
	             &(struct message){ .call = CALL_REPORT,
	                                .body = &context->report,
	                                .body_size = sizeof(header) +
	                                             (span ? header.frame.packet.length : 0) });
}

void report(struct context *context, enum report_kind kind, const struct port *port,
            const struct frame *frame)
{
	send_report(context, (struct report){ *frame, port_index(context->fabric, port), kind },
	            nullptr);
}

void report_drop(struct context *context, struct drop drop, const struct frame *frame)
{
	send_report(context,
	            (struct report){ *frame, port_index(context->fabric, drop.port), REPORT_DROP,
	                             drop.reason, drop.vl },
	            nullptr);
}

static struct peer *find_target(const struct context *context, struct context_address address)
{
	struct peer *peer;

	HASH_FIND_BYHASHVALUE(hh, context->targets, &address, sizeof(address),
	                      address.node * 31 + address.slot, peer);
	return peer;
}

static struct peer *connect_to(struct context *context, struct context_address address)
{
	struct message call = { CALL_CONNECT, .body = &address, .body_size = sizeof(address) };
	struct peer *peer;
	int fds[2];

	if (call_later(fd_ref_get(&context->server), &call, fds, ARRAY_SIZE(fds)) < 0)
		return nullptr;
	peer = peer_new(fds);
	if (!peer)
		return nullptr;
	peer->address = address;
	HASH_ADD_BYHASHVALUE(hh, context->targets, address, sizeof(address),
	                     address.node * 31 + address.slot, peer);
	engine_wake_at(context, 0); /* The thread must watch the new socket. */
	return peer;
}

bool peer_is_behind(struct context *context, const struct qp *qp)
{
	const struct peer *peer = find_target(context, qp->last_target);

	return peer && (int32_t)(qp->last_position - peer->pipe->ring.tail) > 0;
}

/* The packets of a message are alike, and take the same walk unless the image has changed. */
static bool repeats_walk(const struct context *context, const struct qp *qp,
                         const struct packet *packet)
{
	const struct walked *last = &context->walked;

	return last->qp == qp && last->length == packet->length && last->pkey == packet->pkey &&
	       last->extra_bytes == packet->extra_bytes &&
	       last->sequence == fabric_read_begin(context->fabric);
}

/* A packet waits in vain on a VL that has no weight, as a flow's does. */
static bool is_served(struct walk *walk)
{
	for (const struct hop *hop = walk->path.hops; hop < walk->path.hops + walk->path.count;
	     hop++) {
		const struct port *out = &walk->fabric->ports[hop->port];

		if (unlikely(out->vl_arbitration) && out->number &&
		    !port_serves_vl(walk->fabric, out, hop->vl)) {
			walk->vl = hop->vl;
			walk->path.count = hop - walk->path.hops;
			return walk_drop(walk, out, DROP_NO_WEIGHT);
		}
	}
	return true;
}

static bool travel(struct context *context, const struct qp *qp, const struct packet *packet)
{
	const struct port *port = qp_port(context, qp);
	enum read_outcome outcome = READ_AGAIN;
	struct walk *walk = &context->walk;
	uint32_t sequence = 0;
	bool arrived;

	if (repeats_walk(context, qp, packet))
		return true;
	context->walked.qp = nullptr;
	for_each_reading(context->fabric, outcome) {
		sequence = fabric_read_begin(context->fabric);
		walk_start(walk, context->fabric, port);
		walk->chance = &context->random;
		arrived =
			walk_routed(walk, packet) && is_served(walk) && walk_receive(walk, packet);
	}
	if (outcome != READ_VALID) {
		walk_start(walk, context->fabric, port);
		return walk_drop(walk, port, DROP_UNANSWERED);
	}
	if (arrived && !walk->met_loss && qp->transport != TRANSPORT_UD && packet->length)
		context->walked = (struct walked){ qp, sequence, packet->length, packet->pkey,
			                           packet->extra_bytes };
	return arrived;
}

/* Long packets go faster through lines that the receiver is done with, unless a crowd has chilled
 * all. */
static void keep_warm(const struct context *context, struct peer *peer, uint32_t size)
{
	if (peer->staged.head - peer->looked_at < REWIND_BYTES || context->unpublished == peer ||
	    (size >= CLAIM_MIN_BYTES && !context->attention.is_crowded))
		return;
	peer->looked_at = peer->staged.head;
	ring_rewind(&peer->staged, &peer->pipe->ring);
}

/* It returns null if there is no room, and the receiver then rings when there is. */
static struct ring_record *reserve(struct peer *peer, uint32_t size)
{
	struct pipe *pipe = peer->pipe;

	for (unsigned attempt = 0;; attempt++) {
		struct ring_record *record = ring_reserve(&peer->staged, &pipe->storage, size);

		if (likely(record) || attempt == 2)
			return record;
		if (attempt)
			pipe->wants_room = true;
		peer->staged.tail = pipe->ring.tail;
	}
}

static void commit_hop(const struct context *context, struct crossings *staged)
{
	if (staged->packets)
		crossings_commit(context->fabric, *staged);
	*staged = (struct crossings){};
}

static void stage_path(struct context *context, const struct path *path)
{
	for (unsigned i = 0; i < path->count; i++) {
		struct crossings *staged =
			&context->staged_hops[i % ARRAY_SIZE(context->staged_hops)];

		if (staged->tally != path->hops[i].tally)
			commit_hop(context, staged);
		staged->tally = path->hops[i].tally;
		staged->packets++;
		staged->words += path->hops[i].words;
	}
}

void peer_publish(struct context *context)
{
	struct peer *peer = context->unpublished;

	if (!peer)
		return;
	for (unsigned i = 0; i < ARRAY_SIZE(context->staged_hops); i++)
		commit_hop(context, &context->staged_hops[i]);
	context->unpublished = nullptr;
	context->staged_bytes = 0;
	peer->pipe->ring.head = peer->staged.head;
	if (peer->pipe->wish >= (peer->has_one_sided ? WISH_ONE_SIDED : WISH_ALL) &&
	    atomic_exchange(&peer->pipe->wish, WISH_NONE))
		doorbell_ring(fd_ref_get(&peer->socket));
	peer->has_one_sided = false;
}

static bool is_stalled(struct context *context, struct peer *peer)
{
	uint32_t tail = peer->pipe->ring.tail;
	uint64_t now_ns = monotonic_ns();

	if (!peer->stalled_ns || peer->stalled_tail != tail) {
		peer->stalled_ns = now_ns;
		peer->stalled_tail = tail;
	}
	if (now_ns >= peer->stalled_ns + STALL_LIMIT_NS)
		return true;
	engine_wake_at(context, peer->stalled_ns + STALL_LIMIT_NS);
	return false;
}

/* The receiver's cache has the lines that later packets will take, and is slow to give them up. */
static void claim_ahead(struct peer *peer, uint32_t length)
{
	const uint8_t *later = (uint8_t *)ring_record_at(&peer->staged, &peer->pipe->storage,
	                                                 peer->staged.head + CLAIM_AHEAD * length);

	for (uint32_t at = 0; length >= CLAIM_MIN_BYTES && at < length; at += CACHE_LINE)
		prefetch_for_writing(later + at);
}

static void hand_over(struct context *context, struct peer *peer, struct ring_record *record,
                      const struct frame *frame, const struct span *span)
{
	struct delivery *delivery = (struct delivery *)record->data;

	if (context->unpublished != peer)
		peer_publish(context);
	if (span)
		span_read(span, (uint8_t *)(delivery + 1));
	ring_stage(&peer->staged, record, sizeof(*delivery) + frame->packet.length);
	claim_ahead(peer, ring_room_for(sizeof(*delivery) + frame->packet.length));
	stage_path(context, &context->walk.path);
	peer->has_one_sided |= frame_is_one_sided(frame);
	context->unpublished = peer;
	context->staged_bytes += sizeof(*delivery) + frame->packet.length;
	if (context->staged_bytes >= BATCH_BYTES)
		peer_publish(context);
}

/* hfi1 has a look at the mark of a packet before it drops that for its P_Key. */
static bool is_seen_anyway(const struct walk *walk, const struct frame *frame)
{
	return (frame->is_marked || frame->transport == TRANSPORT_CNP) &&
	       walk->drop.reason == DROP_BAD_PKEY &&
	       port_has(walk->fabric, walk->port, TRAIT_MARKS_BEFORE_KEYS);
}

/* Only the server knows where it goes, so it keeps to its own link's rate. */
static bool relay(struct context *context, struct qp *qp, const struct frame *frame,
                  const struct span *span, struct booking *booking)
{
	const struct port *port = qp_port(context, qp);

	context->walked.qp = nullptr;
	walk_start(&context->walk, context->fabric, port);
	if (!pace_admits(context, qp, booking, &frame->packet, &context->walk))
		return false;
	send_report(context,
	            (struct report){ *frame, port_index(context->fabric, port), REPORT_RELAY },
	            span);
	pace_note_sent(context, qp, booking, frame);
	return true;
}

static bool meets_capture(const struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t watched = fabric->image->captured_port;

	for (unsigned i = 0; watched != NONE && i < walk->path.count; i++) {
		const struct port *out = &fabric->ports[walk->path.hops[i].port];

		if (out == &fabric->ports[watched] ||
		    port_peer(fabric, out) == &fabric->ports[watched])
			return true;
	}
	return watched == NONE;
}

/* At real speed, the way through a pipe already takes as long as that through a fabric. */
static void add_latency(struct context *context, struct delivery *delivery,
                        const struct booking *booking)
{
	delivery->flags |= DELIVERY_TIMED;
	delivery->due_ns = (booking ? booking->release_ns : context_read_clock(context)) +
	                   walk_latency_ns(&context->walk);
}

bool peer_send(struct context *context, struct qp *qp, struct frame *frame, const struct span *span,
               struct booking *booking)
{
	const struct fabric *fabric = context->fabric;
	const struct packet *packet = &frame->packet;
	const struct port *port = qp_port(context, qp), *marker = nullptr;
	struct ring_record *record = nullptr;
	struct peer *peer = nullptr;
	struct walk *walk = &context->walk;
	bool arrived;

	frame_measure(frame);
	if (frame_is_relayed(frame))
		return relay(context, qp, frame, span, booking);
	arrived = travel(context, qp, packet);
	if (booking && !pace_admits(context, qp, booking, packet, walk))
		return false;
	if (unlikely(fabric->image->has_congestion_control))
		marker = throttle_mark(context, &walk->path, frame);
	if (arrived || is_seen_anyway(walk, frame)) {
		qp->last_target =
			(struct context_address){ walk->port->node,
			                          packet->destination_qp >> QP_INDEX_BITS };
		peer = find_target(context, qp->last_target)
		               ?: connect_to(context, qp->last_target);
	}
	if (peer) {
		keep_warm(context, peer, packet->length);
		record = reserve(peer, sizeof(struct delivery) + packet->length);
		if (!record && frame->transport == TRANSPORT_RC) {
			context->full_target = peer;
			return false;
		}
		if (!record && !is_stalled(context, peer))
			return false;
		if (!record)
			arrived = walk_drop(walk, port_peer(fabric, walk->port) ?: port,
			                    DROP_STALLED);
	}

	qp->sent_bytes += packet->length;
	if (unlikely(marker))
		report(context, REPORT_MARK, marker, frame);
	if (unlikely(fabric->image->is_captured) && meets_capture(walk))
		send_report(context,
		            (struct report){ *frame, port_index(fabric, port), REPORT_CAPTURE },
		            span);
	hns_count_ends(port, walk, frame->transport, arrived);
	if (!arrived)
		report_drop(context, walk->drop, frame);
	else if (!peer)
		count_refusal(fabric, walk->port);
	if (record) {
		struct delivery *delivery = (struct delivery *)record->data;

		*delivery = delivery_of(walk, frame);
		delivery->flags |= arrived ? 0 : DELIVERY_REFUSED;
		if (unlikely(fabric->image->slowdown.factor > 1))
			add_latency(context, delivery, booking);
		hand_over(context, peer, record, frame, span);
		qp->last_position = peer->staged.head;
	} else {
		context->walked.qp = nullptr;
		path_commit(fabric, &walk->path);
	}
	if (booking)
		pace_note_sent(context, qp, booking, frame);
	return true;
}

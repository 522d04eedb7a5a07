/*
 * A network is the part of the fabric that flows use, as the solver sees it. Loads are bytes a
 * second on the wire.
 *
 * An egress queue is one VL of one direction of a link. A turn leads into an egress queue from
 * another, or from a sender. A stream is a flow's rate, which loads the turn of each of its legs.
 */
#pragma once

#include <math.h>

#include "traffic/flow.h"
#include "traffic/turn_index.h"

/* These are ticks a second in which a queue waits, and that bubbles take with or without waste. */
struct idleness {
	double waiting, wasted, spare;
};

struct egress_queue {
	const struct port *port;
	uint32_t tally;   /* It is a copy of the port's. */
	uint32_t sibling; /* It is the port's next queue, or NONE. */
	/* Its part of the network's `links` has the turns that lead in, and then those that lead
	 * out. */
	uint32_t first_link, input_count, output_count;
	uint32_t leg_count;
	uint16_t packet_bytes;
	uint8_t vl;
	bool has_weight, is_shared; /* A shared queue's link carries other VLs too. */
	bool can_limit;             /* It may hold traffic back, or lead to one that may. */
	bool is_backlogged, meets_loop, has_emptied;
	bool is_touched;      /* Its load or backlog may differ from what the counters have. */
	bool is_suspect;      /* A node at its link has changed. */
	bool is_altered;      /* Its link has changed since its streams were walked. */
	bool feeds_slow_slot; /* It leaves a switch for an adapter that takes less than `wire`. */
	double wire;          /* The link runs at this rate. */
	double line;          /* It is that, or as much as an adapter's slot allows. */
	double capacity;      /* The VL gets this much of `line`. */
	double allowance;     /* The queue may send this much, given what lies ahead. */
	double level;         /* One input may send at most this much. */
	double load;
	struct idleness counted;
	float streams; /* So many cross it, each counted by the share of its rate that does. */
};

struct turn {
	uint32_t from, to; /* `from` is NONE for a sender. */
	uint32_t last_leg, leg_count;
	uint32_t stream; /* Only a sender's turn has one. */
	double load;
};

struct leg {
	uint32_t turn;
	double weight; /* This share of the stream's rate takes the turn. */
};

/* A loss is the share of a stream's rate that is lost, or counted as damaged, at one port. */
struct loss {
	struct drop drop;
	double weight;
	uint32_t next; /* It is the stream's next loss at this port. */
};

/* These shares, as in `struct stream`, are of what a member of an all-to-all sends or is sent. */
struct arrived {
	double routed, intact;
};

struct member {
	struct arrived as_sender, as_receiver;
};

struct stream {
	struct flow *flow; /* It is null once the stream has been removed. */
	uint32_t region;   /* It is NONE for a new stream. */
	/* The legs from its senders come first. A flow between two ports has the rest in order. */
	uint32_t first_leg, leg_count, source_legs, limiting_legs;
	uint32_t sole_source; /* All of its rate starts in this queue, unless that is NONE. */
	uint32_t first_loss, loss_count;
	uint32_t first_member; /* Only an all-to-all has members. */
	uint32_t collective;
	uint16_t payload_bytes, header_bytes; /* They describe a packet as counters see it. */
	double routed, intact; /* These shares reach their port, and do so undamaged. */
	double wanted;         /* It is the demand before congestion control. */
	double demand, rate;   /* These are for each sender. */
	double target;         /* Its rate last moved towards this. */
	double loaded;         /* The legs beyond the limiting ones carry this rate. */
	double counted;        /* The counters run at this rate. */
	float step; /* It is the part of the gap that its rate last closed, with that move's sign.
	             */
	uint32_t throttled_at; /* It is told to slow down for this queue, unless that is NONE. */
	bool meets_loop;
};

/* It has a part of the network's `order`, and one of its `grouped`. */
struct region {
	uint32_t first_queue, queue_count, first_stream, stream_count;
	uint32_t new_streams;
	bool is_unsolved;
};

/* With more than this, some exactness is traded for time. */
#define MANY_STREAMS 256
/* This is beyond all rounding, and far below anything that a counter shows. */
#define ROUNDING 1e-12

struct network {
	struct fabric *fabric;
	ARRAY(struct egress_queue) queues;
	ARRAY(struct turn) turns;
	ARRAY(struct leg) legs;
	ARRAY(struct loss) losses;
	ARRAY(struct member) members;
	ARRAY(struct stream) streams;
	struct at_port {
		uint32_t queue, loss;
	} *at_port;
	struct turn_index turn_index;
	size_t live_streams, dead_legs;
	double tolerance; /* Large regions have come to rest within this. */
	bool needs_regions;
	bool has_damage;     /* Some stream has met a lossy cable. */
	bool has_idle_queue; /* A VL without streams would still weigh in its link's arbitration. */

	/* These are as of when the regions were found. Turns that have since lost their legs stay.
	 */
	ARRAY(struct region) regions;
	ARRAY(uint32_t) links;
	ARRAY(uint32_t) order;   /* It lists each region's queues, downstream first. */
	ARRAY(uint32_t) grouped; /* It lists each region's streams. */
	ARRAY(bool) is_queue_stirred, is_stream_stirred;
	ARRAY(uint32_t) unsolved; /* These regions have changed. */
	/* These streams and queues have yet to be put on the counters. */
	ARRAY(uint32_t) moved, touched;
};

/* `network` starts as zeros but for its fabric. */
void network_clear(struct network *network);
void network_free(struct network *network);

/* It walks the flow's packets along the tables as they are, and gives the flow a stream. */
void network_add(struct network *network, struct flow *flow);
/* The stream keeps its place, without a flow, until the next sweep. */
void network_remove(struct network *network, struct stream *stream);
/* It closes those places, and tells the flows their new ones. The regions must be found anew. */
void network_sweep(struct network *network);

/* After a change of the fabric, the first must come before the others. */
void network_review_queues(struct network *network, const bool *has_node_changed);
/* It tells whether a walk would give the same stream, which must not be an all-to-all's. */
bool stream_is_current(const struct network *network, const struct stream *stream);
/* It walks the stream's flow again. The new stream takes the old one's place. */
void network_renew(struct network *network, uint32_t index);

static inline void network_touch(struct network *network, uint32_t queue)
{
	if (!network->queues.items[queue].is_touched)
		*array_push(&network->touched) = queue;
	network->queues.items[queue].is_touched = true;
}

static inline void network_unsolve(struct network *network, uint32_t region)
{
	if (region == NONE || network->regions.items[region].is_unsolved)
		return;
	network->regions.items[region].is_unsolved = true;
	*array_push(&network->unsolved) = region;
}

static inline struct stream *flow_stream(const struct network *network, const struct flow *flow)
{
	return &network->streams.items[flow->stream];
}

/* It makes the queue one that holds nothing back. */
static inline void egress_rest(struct egress_queue *queue)
{
	queue->is_backlogged = false;
	queue->allowance = queue->capacity = queue->load = queue->line;
	queue->level = INFINITY;
}

static inline double stream_packet_bytes(const struct stream *stream)
{
	return stream->payload_bytes + stream->header_bytes + VCRC_BYTES;
}

/* These passes over a whole network are steps of the task. */
#define for_each_stream(it, network)                                                               \
	for (struct stream *it = (network)->streams.items;                                         \
	     (it) < (network)->streams.items + (network)->streams.count;                           \
	     task_step(&(network)->fabric->task, 1), (it)++)

#define for_each_queue(it, network)                                                                \
	for (struct egress_queue *it = (network)->queues.items;                                    \
	     (it) < (network)->queues.items + (network)->queues.count;                             \
	     task_step(&(network)->fabric->task, 1), (it)++)

#define for_each_turn(it, network)                                                                 \
	for (struct turn *it = (network)->turns.items;                                             \
	     (it) < (network)->turns.items + (network)->turns.count;                               \
	     task_step(&(network)->fabric->task, 1), (it)++)

#define for_each_leg(it, network, stream, count)                                                   \
	for (struct leg *it = (count) ? (network)->legs.items + (stream)->first_leg : nullptr,     \
	                *it##_end = (it) ? (it) + (count) : nullptr;                               \
	     (it) < it##_end; (it)++, task_step(&(network)->fabric->task, 1))

#define for_each_linked(it, network, first, count)                                                 \
	for (const uint32_t *it##_at = (network)->links.items + (first),                           \
	                    *it##_end = it##_at + (count);                                         \
	     it##_at < it##_end; it##_at++)                                                        \
		for (struct turn *it = (network)->turns.items + *it##_at; it; it = nullptr)

#define for_each_input(it, network, queue)                                                         \
	for_each_linked(it, network, (queue)->first_link, (queue)->input_count)
#define for_each_output(it, network, queue)                                                        \
	for_each_linked(it, network, (queue)->first_link + (queue)->input_count,                   \
	                (queue)->output_count)

#define for_each_sibling(it, network, of)                                                          \
	for (struct egress_queue *it = egress_at(                                                  \
		     network,                                                                      \
		     (network)->at_port[port_index((network)->fabric, (of)->port)].queue);         \
	     (it); (it) = egress_at(network, (it)->sibling))

static inline struct egress_queue *egress_at(const struct network *network, uint32_t index)
{
	return index == NONE ? nullptr : &network->queues.items[index];
}

static inline struct egress_queue *leg_queue(const struct network *network, const struct leg *leg)
{
	return &network->queues.items[network->turns.items[leg->turn].to];
}

/* It guesses what a sender could have of the queue's link, beyond what is left of that. */
static inline double egress_equal_share(const struct network *network,
                                        const struct egress_queue *queue, unsigned newcomers)
{
	double streams = newcomers;

	for_each_sibling(other, network, queue)
		streams += other->streams;
	return queue->line / MAX(streams, 1);
}

/* It sums the loads of all VLs of the queue's port. */
static inline double egress_link_load(const struct network *network,
                                      const struct egress_queue *queue)
{
	double load = 0;

	if (!queue->is_shared)
		return queue->load;
	for_each_sibling(other, network, queue)
		load += other->load;
	return load;
}

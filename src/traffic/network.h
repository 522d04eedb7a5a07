/*
 * A network is the part of the fabric that flows use, as the solver sees it. Loads are bytes a
 * second on the wire.
 *
 * An egress queue is one VL of one direction of a link. A turn leads into an egress queue from
 * another, or from a sender. A stream is a flow's rate, which loads the turn of each of its legs.
 */
#pragma once

#include "traffic/flow.h"

/* These are the shares of the time that a queue waits, and that bubbles take with or without waste.
 */
struct idleness {
	double waiting, wasted, spare;
};

struct egress_queue {
	const struct port *port;
	uint32_t tally;   /* It is a copy of the port's. */
	uint32_t sibling; /* It is the port's next queue, or NONE. */
	uint32_t inputs;  /* It is the first turn that leads in. */
	uint32_t outputs; /* It is the first turn that leads out. */
	uint16_t packet_bytes;
	uint8_t vl;
	bool has_weight, is_shared; /* A shared queue's link carries other VLs too. */
	bool can_limit;             /* It may hold traffic back, or lead to one that may. */
	bool is_pushed, is_backlogged, meets_loop;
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
	uint32_t next;     /* It is the next turn into the same queue. */
	uint32_t next_out; /* It is the next turn out of the same queue. */
	uint32_t last_leg, leg_count;
	uint32_t mover; /* A sender's turn has its stream here, or the first of a collective. */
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
	/* It is null once the flow is gone, and is stale from when flows are started or stopped. */
	struct flow *flow;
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
	double counted;        /* The counters run at this rate. */
	float step; /* It is the part of the gap that its rate last closed, with that move's sign.
	             */
	uint32_t throttled_at; /* It is told to slow down for this queue, unless that is NONE. */
};

/* With more than this, some exactness is traded for time. */
#define MANY_STREAMS 256

struct network {
	struct fabric *fabric;
	ARRAY(struct egress_queue) queues;
	ARRAY(struct turn) turns;
	ARRAY(struct leg) legs;
	ARRAY(struct loss) losses;
	ARRAY(struct member) members;
	ARRAY(struct stream) streams;
	ARRAY(uint32_t) order; /* It lists the queues that can limit, downstream first. */
	struct at_port {
		uint32_t queue, loss;
	} *at_port;
	size_t dead_legs; /* These belonged to streams that are gone. */
};

/* `network` starts as zeros but for its fabric. */
void network_clear(struct network *network);
void network_free(struct network *network);

/* It walks the flow's packets along the tables as they are, and gives the flow a stream. */
void network_add(struct network *network, struct flow *flow);

/*
 * It takes out the streams that have no flow, and tells the others' flows their new places. It
 * returns false if the network had better be built anew.
 */
bool network_sweep(struct network *network);

static inline double stream_packet_bytes(const struct stream *stream)
{
	return stream->payload_bytes + stream->header_bytes + VCRC_BYTES;
}

#define for_each_leg(it, network, stream, count)                                                   \
	for (struct leg *it = (count) ? (network)->legs.items + (stream)->first_leg : nullptr,     \
	                *it##_end = (it) ? (it) + (count) : nullptr;                               \
	     (it) < it##_end; (it)++)

#define for_each_input(it, network, queue)                                                         \
	for (struct turn *it = turn_at(network, (queue)->inputs); (it);                            \
	     (it) = turn_at(network, (it)->next))

#define for_each_output(it, network, queue)                                                        \
	for (struct turn *it = turn_at(network, (queue)->outputs); (it);                           \
	     (it) = turn_at(network, (it)->next_out))

#define for_each_sibling(it, network, of)                                                          \
	for (struct egress_queue *it = egress_at(                                                  \
		     network,                                                                      \
		     (network)->at_port[port_index((network)->fabric, (of)->port)].queue);         \
	     (it); (it) = egress_at(network, (it)->sibling))

static inline struct turn *turn_at(const struct network *network, uint32_t index)
{
	return index == NONE ? nullptr : &network->turns.items[index];
}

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

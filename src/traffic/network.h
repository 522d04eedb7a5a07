/*
 * The part of the fabric that flows use, as the solver sees it. Loads are bytes a second on the
 * wire.
 *
 * An egress queue is one VL of one direction of a link. A turn leads into an egress queue from
 * another, or from a sender. A stream is a flow's rate, which loads the turn of each of its legs.
 */
#pragma once

#include "traffic/flow.h"

struct egress_queue {
	const struct port *port;
	uint32_t tally;   /* the port's `tally` */
	uint32_t sibling; /* the port's next, or NONE */
	uint32_t inputs;  /* the first of its turns */
	uint32_t outputs; /* how many turns leave it */
	uint16_t packet_bytes;
	uint8_t vl;
	bool has_weight, is_shared; /* with other VLs */
	bool can_limit;             /* it may hold traffic back, or lead to one that may */
	bool is_pushed, is_backlogged, meets_loop;
	double line;      /* the link's rate */
	double capacity;  /* the VL's share of that */
	double allowance; /* what it may send, given what lies ahead */
	double level;     /* the most that one input may send on it */
	double load, headroom;
};

struct turn {
	uint32_t from, to; /* `from` is NONE for a sender */
	uint32_t next;     /* into the same queue */
	uint32_t last_leg;
	double load;
};

struct leg {
	uint32_t turn;
	double weight; /* the share of the stream's rate that takes it */
};

/* The share of a stream's rate that is lost, or counted as damaged, at one port. */
struct loss {
	struct drop drop;
	double weight;
	uint32_t next; /* of this stream at this port */
};

/* How much of what one member of an all-to-all sends, or is sent, arrives; see `struct stream`. */
struct arrived {
	double routed, intact;
};

struct member {
	struct arrived as_sender, as_receiver;
};

struct stream {
	struct flow *flow; /* valid until flows are next started or stopped */
	/* The legs from its senders come first. A flow between two ports has the rest in order. */
	uint32_t first_leg, leg_count, source_legs, limiting_legs;
	uint32_t first_loss, loss_count;
	uint32_t first_member; /* of an all-to-all */
	uint32_t collective;
	uint16_t payload_bytes, header_bytes; /* of a packet, as counters see it */
	double routed, intact; /* the shares that reach their port, and do so undamaged */
	double demand, rate;   /* for each sender */
	uint32_t throttled_at; /* the queue for which it is told to slow down, or NONE */
};

struct network {
	struct fabric *fabric;
	ARRAY(struct egress_queue) queues;
	ARRAY(struct turn) turns;
	ARRAY(struct leg) legs;
	ARRAY(struct loss) losses;
	ARRAY(struct member) members;
	ARRAY(struct stream) streams;
	ARRAY(uint32_t) order; /* the queues that can limit, downstream first */
	struct at_port {
		uint32_t queue, loss;
	} * at_port;
};

/* `network` starts as zeros but for its fabric. */
void network_clear(struct network *network);
void network_free(struct network *network);

/* Walks the flow's packets along the tables as they are, and gives it a stream. */
void network_add(struct network *network, struct flow *flow);

#define VCRC_BYTES 2

static inline double stream_packet_bytes(const struct stream *stream)
{
	return stream->payload_bytes + stream->header_bytes + VCRC_BYTES;
}

#define for_each_leg(it, network, stream, count)                                                   \
	for (struct leg *it = (count) ? (network)->legs.items + (stream)->first_leg : NULL,        \
	                *it##_end = (it) ? (it) + (count) : NULL;                                  \
	     (it) < it##_end; (it)++)

#define for_each_input(it, network, queue)                                                         \
	for (struct turn *it = turn_at(network, (queue)->inputs); (it);                            \
	     (it) = turn_at(network, (it)->next))

#define for_each_sibling(it, network, of)                                                          \
	for (struct egress_queue *it = egress_at(                                                  \
		     network,                                                                      \
		     (network)->at_port[port_index((network)->fabric, (of)->port)].queue);         \
	     (it); (it) = egress_at(network, (it)->sibling))

static inline struct turn *turn_at(const struct network *network, uint32_t index)
{
	return index == NONE ? NULL : &network->turns.items[index];
}

static inline struct egress_queue *egress_at(const struct network *network, uint32_t index)
{
	return index == NONE ? NULL : &network->queues.items[index];
}

static inline struct egress_queue *leg_queue(const struct network *network, const struct leg *leg)
{
	return &network->queues.items[network->turns.items[leg->turn].to];
}

/* Of all the VLs of its port. */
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

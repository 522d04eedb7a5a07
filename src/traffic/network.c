#include <string.h>

#include "model/hardware.h"
#include "model/vl.h"
#include "traffic/build.h"

void network_clear(struct network *network)
{
	size_t ports = network->fabric->size.ports;

	if (!network->at_port)
		network->at_port =
			memset(NEW(struct at_port, ports), 0xff, ports * sizeof(*network->at_port));
	array_for_each(queue, &network->queues)
		network->at_port[port_index(network->fabric, queue->port)].queue = NONE;
	array_for_each(loss, &network->losses)
		network->at_port[port_index(network->fabric, loss->drop.port)].loss = NONE;
	/* The solver takes the ends of these arrays, so even an empty one needs storage. */
	(void)array_push(&network->streams), (void)array_push(&network->legs);
	(void)array_push(&network->queues), (void)array_push(&network->turns);
	network->queues.count = network->turns.count = network->legs.count = 0;
	network->members.count = network->losses.count = network->streams.count = 0;
	network->regions.count = network->unsolved.count = network->is_queue_stirred.count = 0;
	network->moved.count = network->touched.count = 0;
	free(network->turn_index.slots);
	network->turn_index = (struct turn_index){};
	network->tolerance = 0;
	network->live_streams = network->dead_legs = 0;
	network->has_damage = network->has_idle_queue = false;
}

void network_free(struct network *network)
{
	void *arrays[] = { network->queues.items,
		           network->turns.items,
		           network->legs.items,
		           network->losses.items,
		           network->members.items,
		           network->streams.items,
		           network->at_port,
		           network->regions.items,
		           network->order.items,
		           network->grouped.items,
		           network->is_queue_stirred.items,
		           network->is_stream_stirred.items,
		           network->unsolved.items,
		           network->moved.items,
		           network->touched.items,
		           network->links.items,
		           network->turn_index.slots };

	for (unsigned i = 0; i < ARRAY_SIZE(arrays); i++)
		free(arrays[i]);
}

/* It returns whether anything has changed. */
static bool read_link(const struct fabric *fabric, struct egress_queue *queue)
{
	double wire = rate_bytes_per_s(queue->port->rate),
	       line = port_bytes_per_s(fabric, queue->port);
	bool has_weight = port_serves_vl(fabric, queue->port, queue->vl);

	if (wire == queue->wire && line == queue->line && has_weight == queue->has_weight)
		return false;
	queue->wire = wire;
	queue->line = line;
	queue->has_weight = has_weight;
	queue->feeds_slow_slot = line < wire && port_is_external(fabric, queue->port);
	egress_rest(queue);
	return true;
}

void network_review_queues(struct network *network, const bool *has_node_changed)
{
	for_each_queue(queue, network) {
		queue->is_suspect = has_node_changed[queue->port->node] ||
		                    has_node_changed[queue->port->peer_node];
		queue->is_altered = queue->is_suspect && read_link(network->fabric, queue);
		if (queue->is_altered)
			network_touch(network, queue - network->queues.items);
	}
}

uint32_t network_queue(struct network *network, const struct port *port, unsigned vl)
{
	uint32_t *first = &network->at_port[port_index(network->fabric, port)].queue;
	struct egress_queue *queue;

	for (uint32_t index = *first; index != NONE; index = network->queues.items[index].sibling)
		if (network->queues.items[index].vl == vl)
			return index;
	if (*first != NONE) {
		network->has_idle_queue |= network->queues.items[*first].has_emptied;
		network->queues.items[*first].is_shared = true;
	}
	*array_push(&network->is_queue_stirred) = true;
	queue = array_push(&network->queues);
	*queue = (struct egress_queue){
		.port = port,
		.tally = port->tally,
		.sibling = *first,
		.vl = vl,
		.is_shared = *first != NONE,
		.wire = NAN,
	};
	read_link(network->fabric, queue);
	network_touch(network, network->queues.count - 1);
	return *first = network->queues.count - 1;
}

void network_leg(struct network *network, uint32_t from, uint32_t to, double weight)
{
	struct stream *stream = network_last(network);
	/* Only an all-to-all comes to the same first queue again. */
	uint32_t *index = from != NONE || stream->flow->members
	                          ? turn_index_entry(network, from, to)
	                          : &(uint32_t){ NONE };
	struct turn *turn;

	network->queues.items[to].streams += (float)weight;
	if (*index != NONE && network->turns.items[*index].last_leg >= stream->first_leg) {
		network->legs.items[network->turns.items[*index].last_leg].weight += weight;
		return;
	}
	/* Each stream is an input of its own where it starts. */
	if (*index == NONE || from == NONE) {
		*index = network->turns.count;
		*array_push(&network->turns) = (struct turn){ from, to };
	}
	turn = &network->turns.items[*index];
	turn->leg_count++;
	turn->last_leg = network->legs.count;
	*array_push(&network->legs) = (struct leg){ *index, weight };
	network->queues.items[to].leg_count++;
	stream->leg_count++;
	stream->source_legs += from == NONE;
}

void network_loss(struct network *network, struct drop drop, double weight)
{
	uint32_t *first = &network->at_port[port_index(network->fabric, drop.port)].loss;
	struct stream *stream = network_last(network);

	for (uint32_t index = *first; index != NONE && index >= stream->first_loss;
	     index = network->losses.items[index].next) {
		if (network->losses.items[index].drop.reason == drop.reason) {
			network->losses.items[index].weight += weight;
			return;
		}
	}
	network->has_damage |= drop.reason == DROP_DAMAGED;
	*array_push(&network->losses) = (struct loss){ drop, weight, *first };
	*first = network->losses.count - 1;
	stream->loss_count++;
}

struct stream *network_open_stream(struct network *network, struct flow *flow)
{
	struct stream *stream = array_push(&network->streams);

	*stream = (struct stream){
		.flow = flow,
		.region = NONE,
		.first_leg = network->legs.count,
		.first_loss = network->losses.count,
		.throttled_at = NONE,
	};
	flow->stream = network->streams.count - 1;
	network->live_streams++;
	network->needs_regions = true;
	return stream;
}

void network_remove(struct network *network, struct stream *stream)
{
	for_each_leg(leg, network, stream, stream->leg_count) {
		struct turn *turn = &network->turns.items[leg->turn];
		struct egress_queue *queue = &network->queues.items[turn->to];

		turn->load =
			--turn->leg_count ? MAX(turn->load - stream->loaded * leg->weight, 0) : 0;
		queue->streams = MAX(queue->streams - (float)leg->weight, 0);
		network->is_queue_stirred.items[turn->to] = true;
		network_touch(network, turn->to);
		if (!--queue->leg_count) {
			queue->packet_bytes = 0;
			queue->has_emptied = true;
			network->has_idle_queue |= queue->is_shared;
		}
	}
	network_unsolve(network, stream->region);
	network->dead_legs += stream->leg_count;
	network->live_streams--;
	network->needs_regions |= stream->collective;
	stream->flow->stream = NONE;
	*stream = (struct stream){};
}

void network_sweep(struct network *network)
{
	uint32_t kept = 0;

	for_each_stream(stream, network) {
		if (!stream->flow)
			continue;
		stream->flow->stream = kept;
		network->streams.items[kept++] = *stream;
	}
	if (kept < network->streams.count / 2)
		network->tolerance = 0;
	network->streams.count = kept;
}

void network_renew(struct network *network, uint32_t index)
{
	struct flow *flow = network->streams.items[index].flow;

	network_remove(network, &network->streams.items[index]);
	network_add(network, flow);
	network->streams.items[index] = network->streams.items[--network->streams.count];
	flow->stream = index;
}

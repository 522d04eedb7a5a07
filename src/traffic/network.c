#include <string.h>

#include "model/hardware.h"
#include "model/vl.h"
#include "traffic/build.h"

/* A small network is soon built, and then its solution owes nothing to earlier ones. */
#define LEGS_WORTH_KEEPING 4096

void network_clear(struct network *network)
{
	size_t ports = network->fabric->size.ports;

	network->at_port = network->at_port ?: resize(nullptr, ports, sizeof(*network->at_port));
	memset(network->at_port, 0xff, ports * sizeof(*network->at_port));
	/* The solver takes the ends of these arrays, so even an empty one needs storage. */
	(void)array_push(&network->streams), (void)array_push(&network->legs);
	network->queues.count = network->turns.count = network->legs.count = 0;
	network->members.count = network->losses.count = network->streams.count =
		network->order.count = network->dead_legs = 0;
}

void network_free(struct network *network)
{
	free(network->queues.items);
	free(network->turns.items);
	free(network->legs.items);
	free(network->losses.items);
	free(network->members.items);
	free(network->streams.items);
	free(network->order.items);
	free(network->at_port);
}

uint32_t network_queue(struct network *network, const struct port *port, unsigned vl)
{
	uint32_t *first = &network->at_port[port_index(network->fabric, port)].queue;
	double wire, line;

	for (uint32_t index = *first; index != NONE; index = network->queues.items[index].sibling)
		if (network->queues.items[index].vl == vl)
			return index;
	wire = rate_bytes_per_s(port->rate);
	line = port_bytes_per_s(network->fabric, port);
	if (*first != NONE)
		network->queues.items[*first].is_shared = true;
	*array_push(&network->queues) = (struct egress_queue){
		.port = port,
		.tally = port->tally,
		.sibling = *first,
		.inputs = NONE,
		.outputs = NONE,
		.vl = vl,
		.has_weight = port_serves_vl(network->fabric, port, vl),
		.is_shared = *first != NONE,
		.feeds_slow_slot = line < wire && port_is_external(network->fabric, port),
		.wire = wire,
		.line = line,
	};
	return *first = network->queues.count - 1;
}

/* The turn that is found moves to the front, since the next walk will mostly take it too. */
static struct turn *find_turn(struct network *network, struct egress_queue *to, uint32_t from)
{
	for (uint32_t *link = &to->inputs; *link != NONE;
	     link = &network->turns.items[*link].next) {
		uint32_t index = *link;
		struct turn *turn = &network->turns.items[index];

		if (turn->from != from)
			continue;
		/* Each stream is an input of its own where it starts. */
		if (from == NONE && turn->last_leg < network_last(network)->first_leg)
			break;
		*link = turn->next;
		turn->next = to->inputs;
		to->inputs = index;
		return turn;
	}
	return nullptr;
}

void network_leg(struct network *network, uint32_t from, uint32_t to, double weight)
{
	struct egress_queue *queue = &network->queues.items[to];
	struct turn *turn = find_turn(network, queue, from);

	queue->streams += (float)weight;
	if (turn && turn->last_leg >= network_last(network)->first_leg) {
		network->legs.items[turn->last_leg].weight += weight;
		return;
	}
	if (!turn) {
		turn = array_push(&network->turns);
		*turn = (struct turn){ .from = from, .to = to, .next = queue->inputs };
		queue->inputs = network->turns.count - 1;
		if (from != NONE) {
			turn->next_out = network->queues.items[from].outputs;
			network->queues.items[from].outputs = queue->inputs;
		}
	}
	turn->leg_count++;
	turn->last_leg = network->legs.count;
	*array_push(&network->legs) = (struct leg){ queue->inputs, weight };
	network_last(network)->leg_count++;
	network_last(network)->source_legs += from == NONE;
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
	*array_push(&network->losses) = (struct loss){ drop, weight, *first };
	*first = network->losses.count - 1;
	stream->loss_count++;
}

static void remove_turn(struct network *network, uint32_t index)
{
	struct turn *turns = network->turns.items;
	uint32_t *link = &network->queues.items[turns[index].to].inputs;

	while (*link != index)
		link = &turns[*link].next;
	*link = turns[index].next;
	if (turns[index].from == NONE)
		return;
	for (link = &network->queues.items[turns[index].from].outputs; *link != index;)
		link = &turns[*link].next_out;
	*link = turns[index].next_out;
}

/* It returns false if it leaves a VL idle beside others, which would still weigh in arbitration. */
static bool remove_legs(struct network *network, const struct stream *stream)
{
	bool is_tidy = true;

	for_each_leg(leg, network, stream, stream->leg_count) {
		struct egress_queue *queue = leg_queue(network, leg);

		queue->streams = MAX(queue->streams - (float)leg->weight, 0);
		if (!--network->turns.items[leg->turn].leg_count)
			remove_turn(network, leg->turn);
		is_tidy &= queue->inputs != NONE || !queue->is_shared;
	}
	network->dead_legs += stream->leg_count;
	return is_tidy;
}

bool network_sweep(struct network *network)
{
	uint32_t kept = 0;

	if (network->legs.count < LEGS_WORTH_KEEPING)
		return false;
	array_for_each(stream, &network->streams) {
		if (!stream->flow && !remove_legs(network, stream))
			return false;
		if (!stream->flow)
			continue;
		stream->flow->stream = kept;
		network->streams.items[kept++] = *stream;
	}
	network->streams.count = kept;
	return kept && network->dead_legs < network->legs.count / 2 + 4 * LEGS_WORTH_KEEPING;
}

#include "traffic/solve.h"

#include <math.h>

#include "traffic/control.h"
#include "traffic/rounds.h"

/* The tolerance is beyond all rounding, and far below anything that a counter shows. */
#define TOLERANCE 1e-12

/* Until the first round, a turn's load is the most that its streams could ever put on it. */
static bool may_overflow(const struct network *network, const struct egress_queue *queue)
{
	double most = 0;

	for_each_input(turn, network, queue)
		most += turn->from == NONE
		                ? turn->load
		                : MIN(turn->load, network->queues.items[turn->from].line);
	return queue->is_shared || most > queue->line * (1 + TOLERANCE);
}

static void load_all_turns(struct network *network, bool at_demand)
{
	array_for_each(turn, &network->turns)
		turn->load = 0;
	array_for_each(stream, &network->streams)
		for_each_leg(leg, network, stream, stream->leg_count)
			network->turns.items[leg->turn].load +=
				(at_demand ? stream->demand : stream->rate) * leg->weight;
}

/* Most queues of a fat tree can never be full and lead to none that can, so rounds skip them. */
static void order_queues(struct network *network)
{
	uint32_t *ready = resize(nullptr, network->queues.count, sizeof(uint32_t));
	uint32_t *outputs = NEW(uint32_t, network->queues.count);
	size_t count = 0;

	array_for_each(turn, &network->turns)
		if (turn->leg_count && turn->from != NONE)
			outputs[turn->from]++;
	network->order.count = 0;
	for (uint32_t index = 0; index < network->queues.count; index++)
		if (!outputs[index])
			ready[count++] = index;
	/* Going depth first keeps neighbours in the order near each other in memory. */
	while (count) {
		struct egress_queue *queue = &network->queues.items[ready[--count]];

		queue->can_limit = queue->can_limit || may_overflow(network, queue);
		if (queue->can_limit)
			*array_push(&network->order) = queue - network->queues.items;
		for_each_input(turn, network, queue) {
			struct egress_queue *from = egress_at(network, turn->from);

			if (!from)
				continue;
			from->can_limit |= queue->can_limit;
			if (!--outputs[turn->from])
				ready[count++] = turn->from;
		}
	}
	/* Queues that wait for each other have no order, and use the last round's levels. */
	for (size_t i = network->queues.count; i--;) {
		struct egress_queue *queue = &network->queues.items[i];

		if (outputs[i]) {
			queue->can_limit = queue->meets_loop = true;
			*array_push(&network->order) = i;
		}
	}
	free(ready);
	free(outputs);
}

static void prepare(struct network *network)
{
	array_for_each(queue, &network->queues) {
		queue->can_limit = queue->meets_loop = false;
		queue->is_pushed = queue->is_backlogged = false;
		queue->allowance = queue->capacity = queue->load = queue->line;
		queue->level = INFINITY;
	}
	load_all_turns(network, true);
	order_queues(network);
	array_for_each(stream, &network->streams) {
		const struct leg *legs = network->legs.items + stream->first_leg;

		stream->sole_source = stream->source_legs == 1 && legs->weight == 1
		                              ? network->turns.items[legs->turn].to
		                              : NONE;
		stream->limiting_legs = stream->leg_count;
		while (stream->limiting_legs &&
		       !leg_queue(network, &legs[stream->limiting_legs - 1])->can_limit)
			stream->limiting_legs--;
	}
}

/* A guess that is too low does no harm: its sender soon asks for all that it can get. */
double stream_ceiling(const struct network *network, const struct stream *stream)
{
	double ceiling = stream_bound(network, stream, INFINITY);

	if (stream->rate < AT_BOUND * stream->flow->settings.bytes_per_s)
		return stream->rate;
	for_each_leg(leg, network, stream, stream->leg_count) {
		const struct egress_queue *queue = leg_queue(network, leg);
		double left = queue->line - egress_link_load(network, queue);

		ceiling = MIN(ceiling,
		              MAX(stream->rate + left, egress_equal_share(network, queue, 0)));
	}
	return MAX(stream->rate, ceiling);
}

static void measure_loads(struct network *network)
{
	load_all_turns(network, false);
	array_for_each(queue, &network->queues)
		queue->load = 0;
	array_for_each(turn, &network->turns)
		network->queues.items[turn->to].load += turn->load;
}

/* The rounds come from above and never quite arrive. No link may carry more than it can. */
static void make_feasible(struct network *network)
{
	measure_loads(network);
	array_for_each(stream, &network->streams) {
		double share = 1;

		for_each_leg(leg, network, stream, stream->limiting_legs) {
			const struct egress_queue *queue = leg_queue(network, leg);
			double load = egress_link_load(network, queue);

			if (load > queue->line * (1 + TOLERANCE))
				share = MIN(share, queue->line / load);
		}
		stream->rate *= share;
	}
	measure_loads(network);
}

/* An egress queue has a backlog if it is at its allowance and something behind it wants more. */
static void find_backlogs(struct network *network)
{
	array_for_each(stream, &network->streams)
		for_each_leg(leg, network, stream, stream->source_legs)
			leg_queue(network, leg)->is_pushed |=
				stream->rate < AT_BOUND * stream->demand;
	for (size_t i = network->order.count; i--;) {
		struct egress_queue *queue = &network->queues.items[network->order.items[i]];

		for_each_input(turn, network, queue) {
			const struct egress_queue *from = egress_at(network, turn->from);

			queue->is_pushed |= from && (from->meets_loop || from->is_backlogged) &&
			                    egress_is_victim(from) &&
			                    turn->load >= AT_BOUND * queue->level;
		}
		queue->is_backlogged =
			queue->is_pushed && queue->load >= AT_BOUND * queue->allowance;
	}
}

void solve(struct network *network, bool resumes)
{
	bool is_controlled =
		network->fabric->image->has_congestion_control && control_limit(network);

	prepare(network);
	rounds_run(network, resumes);
	/* Rates restart from above, where victims regain what they lost. */
	if (is_controlled && control_throttle(network))
		rounds_run(network, false);
	make_feasible(network);
	find_backlogs(network);
}

struct port_load port_load(const struct network *network, const struct port *port)
{
	const struct egress_queue *first =
		network->queues.count
			? egress_at(network,
	                            network->at_port[port_index(network->fabric, port)].queue)
			: nullptr;
	struct port_load load = {};

	if (!first)
		return load;
	load.bytes_per_s = egress_link_load(network, first);
	load.busy = MIN(load.bytes_per_s / rate_bytes_per_s(port->rate), 1);
	for_each_sibling(queue, network, first)
		if (egress_waits(queue))
			load.waiting = 1 - load.busy;
	return load;
}

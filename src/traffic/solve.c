#include "traffic/solve.h"

#include <math.h>

#include "traffic/arbitration.h"
#include "traffic/control.h"

/* Without damping, the rates of an incast oscillate. */
#define STEP 0.3

/* Rounds stop at a relative change of SETTLED, or of NEARLY once they have cost NEARLY_EFFORT. */
#define SETTLED       1e-11
#define NEARLY        1e-3
#define NEARLY_EFFORT 1000000
#define ROUNDS_COSTLY 100
#define ROUNDS_MAX    2000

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

static void load_turns(struct network *network)
{
	array_for_each(stream, &network->streams)
		for_each_leg(leg, network, stream, stream->limiting_legs)
			network->turns.items[leg->turn].load += stream->rate * leg->weight;
}

static void load_all_turns(struct network *network)
{
	array_for_each(turn, &network->turns)
		turn->load = 0;
	array_for_each(stream, &network->streams)
		for_each_leg(leg, network, stream, stream->leg_count)
			network->turns.items[leg->turn].load += stream->rate * leg->weight;
}

/* Most queues of a fat tree can never be full and lead to none that can, so rounds skip them. */
static void order_queues(struct network *network)
{
	uint32_t *ready = resize(nullptr, network->queues.count, sizeof(uint32_t));
	size_t count = 0;

	array_for_each(queue, &network->queues)
		if (!queue->outputs)
			ready[count++] = queue - network->queues.items;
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
			if (!--from->outputs)
				ready[count++] = turn->from;
		}
	}
	free(ready);
	/* Queues that wait for each other have no order, and use the last round's levels. */
	for (size_t i = network->queues.count; i--;) {
		struct egress_queue *queue = &network->queues.items[i];

		if (queue->outputs) {
			queue->can_limit = queue->meets_loop = true;
			*array_push(&network->order) = i;
		}
	}
}

static void prepare(struct network *network)
{
	array_for_each(stream, &network->streams)
		stream->rate = stream->demand;
	load_all_turns(network);
	order_queues(network);
	array_for_each(stream, &network->streams) {
		const struct leg *legs = network->legs.items + stream->first_leg;

		stream->limiting_legs = stream->leg_count;
		while (stream->limiting_legs &&
		       !leg_queue(network, &legs[stream->limiting_legs - 1])->can_limit)
			stream->limiting_legs--;
	}
	array_for_each(queue, &network->queues) {
		queue->allowance = queue->capacity = queue->load = queue->line;
		queue->level = queue->headroom = INFINITY;
	}
}

/* It finds the level at which the inputs, each cut off there, add up to the allowance. */
static double fill_level(const struct network *network, const struct egress_queue *queue,
                         unsigned inputs)
{
	double level = queue->allowance / inputs;

	for (;;) {
		double left = queue->allowance;
		unsigned cut = 0;

		for_each_input(turn, network, queue) {
			if (turn->load < level)
				left -= turn->load;
			else
				cut++;
		}
		if (!cut || cut >= inputs)
			return level;
		inputs = cut;
		level = left / cut;
	}
}

/* `headroom` is the factor by which the queue's load could grow before some turn out is full. */
static void set_level(struct network *network, struct egress_queue *queue)
{
	double load = 0, largest = 0;
	unsigned inputs = 0;

	for_each_input(turn, network, queue) {
		load += turn->load;
		largest = MAX(largest, turn->load);
		inputs++;
	}
	if (unlikely(queue->is_shared))
		queue->capacity = arbitration_capacity(network, queue);
	queue->load = load;
	queue->allowance =
		load > 0 ? MIN(queue->capacity, load * queue->headroom) : queue->capacity;
	queue->level = load > queue->allowance && inputs > 1 ? fill_level(network, queue, inputs)
	                                                     : largest + (queue->allowance - load);
	queue->headroom = INFINITY;
	for_each_input(turn, network, queue) {
		struct egress_queue *from = egress_at(network, turn->from);

		if (from && queue->level < from->headroom * turn->load)
			from->headroom = queue->level / turn->load;
		turn->load = 0;
	}
}

static double bound(const struct network *network, const struct stream *stream, double target)
{
	for_each_leg(leg, network, stream, MIN(stream->source_legs, stream->limiting_legs))
		if (leg_queue(network, leg)->level < target * leg->weight)
			target = leg_queue(network, leg)->level / leg->weight;
	return target;
}

static double target_of(const struct network *network, const struct stream *stream)
{
	return bound(network, stream, stream->demand);
}

/* A guess that is too low does no harm: its sender soon asks for all that it can get. */
double stream_ceiling(const struct network *network, const struct stream *stream)
{
	double ceiling = bound(network, stream, INFINITY);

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

/* It returns the largest relative change. */
static double move_rates(struct network *network)
{
	struct stream *stream = network->streams.items, *end = stream + network->streams.count;
	double change = 0;

	while (stream < end) {
		double common = target_of(network, stream);
		struct stream *last = stream;
		bool hangs = stream->demand == 0;

		for (; stream->collective && last + 1 < end &&
		       last[1].collective == stream->collective;
		     last++) {
			common = MIN(common, target_of(network, last + 1));
			hangs |= last[1].demand == 0;
		}
		for (; stream <= last; stream++) {
			double step = (hangs ? 1 : STEP) * (common - stream->rate);

			change = MAX(change, fabs(step) / MAX(stream->rate, 1));
			/* A stream that can have all it wants gets exactly that. */
			stream->rate = common == stream->demand && stream->rate > AT_BOUND * common
			                       ? common
			                       : stream->rate + step;
		}
	}
	return change;
}

static void iterate(struct network *network)
{
	uint64_t cost = network->streams.count + network->order.count;

	array_for_each(turn, &network->turns)
		turn->load = 0;
	for (uint64_t round = 1; round <= ROUNDS_MAX; round++) {
		double change;

		load_turns(network);
		array_for_each(index, &network->order)
			set_level(network, &network->queues.items[*index]);
		change = move_rates(network);
		if (change < SETTLED ||
		    (round * cost > NEARLY_EFFORT && (change < NEARLY || round >= ROUNDS_COSTLY)))
			break;
	}
}

static void measure_loads(struct network *network)
{
	load_all_turns(network);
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

void solve(struct network *network)
{
	bool is_controlled =
		network->fabric->image->has_congestion_control && control_limit(network);

	prepare(network);
	iterate(network);
	if (is_controlled && control_throttle(network))
		iterate(network);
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
		if (queue->is_backlogged && egress_waits(network, queue))
			load.waiting = 1 - load.busy;
	return load;
}

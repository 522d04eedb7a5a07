#include "traffic/rounds.h"

#include <math.h>
#include <string.h>

#include "traffic/arbitration.h"
#include "traffic/solve.h"

/*
 * A rate closes a part of the gap to its target in each round, since an incast would oscillate
 * without damping. The long paths of a torus oscillate even so. Thus the part shrinks whenever a
 * rate turns round and then slowly recovers, and no target counts as much more than the rate.
 */
#define STEP_MOST      0.3
#define STEP_LEAST     0.01
#define STEP_SHRINKING 0.7
#define STEP_RECOVERY  1.02
#define RISE_MOST      0.5
#define STARVED        1e-4 /* A rate below this share of its demand rises as if it were there. */

/* A rate rests within SETTLED of its target, or within NEARLY once that has cost NEARLY_EFFORT. */
#define SETTLED       3e-11
#define NEARLY        3e-3
#define NEARLY_EFFORT 1000000
/* The rounds are given up after this effort, if there have been so many. */
#define EFFORT_MAX    20000000
#define ROUNDS_COSTLY 100
#define ROUNDS_MAX    2000
/* A unit of effort is one queue or stream that is worked out, or so many that are passed over. */
#define SKIPS_PER_EFFORT 16

struct rounds {
	struct network *network;
	bool *is_queue_stirred, *is_stream_stirred;
	double tolerance;
	uint64_t effort;
};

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

/* It returns the factor by which the queue's load could grow before some turn out is full. */
static double headroom_of(const struct network *network, const struct egress_queue *queue)
{
	double headroom = INFINITY;

	for_each_output(turn, network,
	                queue) if (network->queues.items[turn->to].level < headroom * turn->load)
		headroom = network->queues.items[turn->to].level / turn->load;
	return headroom;
}

static void set_level(struct rounds *rounds, struct egress_queue *queue)
{
	const struct network *network = rounds->network;
	double load = 0, largest = 0, level;
	unsigned inputs = 0;

	for_each_input(turn, network, queue) {
		load += turn->load;
		largest = MAX(largest, turn->load);
		inputs++;
	}
	if (unlikely(queue->is_shared)) {
		queue->capacity = arbitration_capacity(network, queue);
		for_each_sibling(other, network, queue)
			rounds->is_queue_stirred[other - network->queues.items] |=
				other != queue && load != queue->load;
	}
	queue->load = load;
	queue->allowance = load > 0 ? MIN(queue->capacity, load * headroom_of(network, queue))
	                            : queue->capacity;
	level = load > queue->allowance && inputs > 1 ? fill_level(network, queue, inputs)
	                                              : largest + (queue->allowance - load);
	if (level == queue->level)
		return;
	queue->level = level;
	for_each_input(turn, network, queue) {
		if (turn->from == NONE)
			rounds->is_stream_stirred[turn->mover] = true;
		else
			rounds->is_queue_stirred[turn->from] = true;
	}
}

double stream_bound(const struct network *network, const struct stream *stream, double target)
{
	if (likely(stream->sole_source != NONE))
		return MIN(target, network->queues.items[stream->sole_source].level);
	for_each_leg(leg, network, stream, MIN(stream->source_legs, stream->limiting_legs))
		if (leg_queue(network, leg)->level < target * leg->weight)
			target = leg_queue(network, leg)->level / leg->weight;
	return target;
}

static void add_load(struct rounds *rounds, const struct stream *stream, double rate)
{
	for_each_leg(leg, rounds->network, stream, stream->limiting_legs) {
		struct turn *turn = &rounds->network->turns.items[leg->turn];

		turn->load = MAX(turn->load + rate * leg->weight, 0);
		rounds->is_queue_stirred[turn->to] = true;
	}
}

static struct stream *end_of_collective(const struct network *network, struct stream *first)
{
	struct stream *end = first + 1;

	while (first->collective && end < network->streams.items + network->streams.count &&
	       end->collective == first->collective)
		end++;
	return end;
}

static double step_towards(struct stream *stream, double target)
{
	double gap = target - stream->rate, part = fabsf(stream->step) ?: STEP_MOST;

	part = gap * stream->step < 0 ? MAX(part * STEP_SHRINKING, STEP_LEAST)
	                              : MIN(part * STEP_RECOVERY, STEP_MOST);
	stream->step = (float)copysign(part, gap);
	return part * MIN(gap, RISE_MOST * MAX(stream->rate, STARVED * stream->demand));
}

/* It moves a stream, with the rest of its collective, and returns false if they are at rest. */
static bool move_rates(struct rounds *rounds, struct stream *first)
{
	struct stream *end = end_of_collective(rounds->network, first);
	bool hangs = false, has_moved = false;
	double common = INFINITY;

	for (const struct stream *stream = first; stream < end; stream++) {
		common = MIN(common, stream_bound(rounds->network, stream, stream->demand));
		hangs |= stream->demand == 0;
	}
	for (struct stream *stream = first; stream < end; stream++) {
		/* A stream that can have all it wants gets exactly that. */
		bool is_exact =
			hangs || (common == stream->demand && stream->rate > AT_BOUND * common);
		double rate;

		if (fabs(common - stream->rate) <=
		    (is_exact ? 0 : rounds->tolerance * MAX(stream->rate, 1)))
			continue;
		rate = is_exact ? common : stream->rate + step_towards(stream, common);
		add_load(rounds, stream, rate - stream->rate);
		stream->rate = rate;
		has_moved = true;
	}
	rounds->effort += end - first;
	return has_moved;
}

static void stir_all(struct rounds *rounds, bool resumes)
{
	struct network *network = rounds->network;
	struct stream *streams = network->streams.items;

	array_for_each(turn, &network->turns)
		turn->load = 0;
	for (struct stream *first = streams, *stream = streams;
	     stream < streams + network->streams.count; first = stream) {
		rounds->is_stream_stirred[first - streams] = true;
		for (struct stream *end = end_of_collective(network, first); stream < end;
		     stream++) {
			stream->rate = resumes ? stream->rate : stream->demand;
			stream->step = resumes ? stream->step : 0;
			add_load(rounds, stream, stream->rate);
			for_each_leg(leg, network, stream, stream->source_legs)
				network->turns.items[leg->turn].mover = first - streams;
		}
	}
}

/* It returns whether any rate has moved. */
static bool run_round(struct rounds *rounds)
{
	struct network *network = rounds->network;
	bool has_moved = false;

	array_for_each(index, &network->order) {
		if (!rounds->is_queue_stirred[*index])
			continue;
		rounds->is_queue_stirred[*index] = false;
		set_level(rounds, &network->queues.items[*index]);
		rounds->effort++;
	}
	for (size_t i = 0; i < network->streams.count; i++)
		if (rounds->is_stream_stirred[i])
			has_moved |= rounds->is_stream_stirred[i] =
				move_rates(rounds, &network->streams.items[i]);
	rounds->effort += (network->order.count + network->streams.count) / SKIPS_PER_EFFORT;
	return has_moved;
}

void rounds_run(struct network *network, bool resumes)
{
	struct rounds rounds = { network, NEW(bool, network->queues.count),
		                 NEW(bool, network->streams.count), SETTLED };

	/* Rates that were left rough would all move again for a finer tolerance. */
	if (resumes && network->streams.count > MANY_STREAMS)
		rounds.tolerance = NEARLY;
	stir_all(&rounds, resumes);
	for (unsigned round = 1; round <= ROUNDS_MAX && run_round(&rounds); round++) {
		if (rounds.effort > NEARLY_EFFORT)
			rounds.tolerance = NEARLY;
		if (rounds.effort > EFFORT_MAX && round >= ROUNDS_COSTLY)
			break;
	}
	free(rounds.is_queue_stirred);
	free(rounds.is_stream_stirred);
}

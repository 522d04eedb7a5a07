#include "traffic/rounds.h"

#include <math.h>

#include "traffic/arbitration.h"
#include "traffic/regions.h"
#include "traffic/solve.h"

/*
 * A rate closes a part of the gap to its target in each round, since an incast would oscillate
 * without damping. The long paths of a torus oscillate even so. Thus the part shrinks whenever a
 * rate turns round and then slowly recovers, and no target counts as much more than the rate.
 */
#define STEP_MOST      0.5
#define STEP_LEAST     0.01
#define STEP_SHRINKING 0.7
#define STEP_RECOVERY  1.15
#define RISE_MOST      0.5
#define STARVED        1e-4 /* A rate below this share of its demand rises as if it were there. */
/* In these first rounds, a rate leaps down to a target that has stayed put while the rate moved. */
#define ROUNDS_OF_LEAPS 8

/* A rate rests within SETTLED of its target, or within NEARLY once that has cost NEARLY_EFFORT. */
#define SETTLED       3e-11
#define NEARLY        3e-3
#define NEARLY_EFFORT 1000000
/* Past this effort, and once most rates rest, the tolerance grows up to ROUGHLY. */
#define EFFORT_MAX 20000000
#define LOOSENING  1.2
#define ROUGHLY    0.03
#define ROUNDS_MAX 2000
/* There the rounds also end once there have been so many, and so few rates still move. */
#define ROUNDS_ROUGH    30
#define RESTLESS_ONE_IN 20
#define LEVEL_FINER 8 /* A level is passed on once it has moved by this part of the tolerance. */
/* A unit of effort is one queue or stream that is worked out, or so many that are passed over. */
#define SKIPS_PER_EFFORT 16

struct rounds {
	struct network *network;
	const struct region *region;
	bool *is_queue_stirred, *is_stream_stirred;
	unsigned round, moved; /* So many streams have moved in this round. */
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

	for_each_output(turn, network, queue)
		if (network->queues.items[turn->to].level < headroom * turn->load)
			headroom = network->queues.items[turn->to].level / turn->load;
	return headroom;
}

static void set_level(struct rounds *rounds, struct egress_queue *queue)
{
	const struct network *network = rounds->network;
	double load = 0, largest = 0, level;
	unsigned inputs = queue->input_count;

	for_each_input(turn, network, queue) {
		load += turn->load;
		largest = MAX(largest, turn->load);
	}
	task_step(&network->fabric->task, 2 * inputs);
	if (unlikely(queue->is_shared)) {
		queue->capacity = arbitration_capacity(network, queue);
		for_each_sibling(other, network, queue)
			rounds->is_queue_stirred[other - network->queues.items] |=
				other != queue && load != queue->load;
	}
	queue->load = load;
	queue->allowance = load > 0 ? MIN(queue->capacity, load * headroom_of(network, queue))
	                            : queue->capacity;
	/* Inputs share the room that is left, or together they would overshoot. */
	level = load > queue->allowance && inputs > 1 ? fill_level(network, queue, inputs)
	        : load > 0                            ? largest / load * queue->allowance
	                                              : queue->allowance;
	if (fabs(level - queue->level) <= rounds->tolerance / LEVEL_FINER * level)
		return;
	queue->level = level;
	for_each_input(turn, network, queue) {
		if (turn->from == NONE)
			rounds->is_stream_stirred[turn->stream] = true;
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

void stream_set_rate(struct network *network, struct stream *stream, double rate)
{
	for_each_leg(leg, network, stream, stream->limiting_legs) {
		struct turn *turn = &network->turns.items[leg->turn];

		turn->load = MAX(turn->load + (rate - stream->rate) * leg->weight, 0);
		network->is_queue_stirred.items[turn->to] = true;
	}
	stream->rate = rate;
}

static double step_towards(const struct rounds *rounds, struct stream *stream, double target)
{
	double gap = target - stream->rate, part = fabsf(stream->step) ?: STEP_MOST;
	bool is_steady = fabs(target - stream->target) <= ROUNDING * target;

	stream->target = target;
	if (is_steady && rounds->round <= ROUNDS_OF_LEAPS && gap < 0)
		return gap;
	part = gap * stream->step < 0 ? MAX(part * STEP_SHRINKING, STEP_LEAST)
	                              : MIN(part * STEP_RECOVERY, STEP_MOST);
	stream->step = (float)copysign(part, gap);
	return part * MIN(gap, RISE_MOST * MAX(stream->rate, STARVED * stream->demand));
}

/* It moves the streams of a collective, or a lone one. */
static void move_rates(struct rounds *rounds, const uint32_t *first, const uint32_t *end)
{
	struct network *network = rounds->network;
	bool hangs = false, has_moved = false;
	double common = INFINITY;

	for (const uint32_t *index = first; index < end; index++) {
		const struct stream *stream = &network->streams.items[*index];

		common = MIN(common, stream_bound(network, stream, stream->demand));
		hangs |= stream->demand == 0;
	}
	for (const uint32_t *index = first; index < end; index++) {
		struct stream *stream = &network->streams.items[*index];
		/* A stream that can have all it wants gets exactly that. */
		bool is_exact =
			hangs || (common == stream->demand && stream->rate > AT_BOUND * common);

		rounds->is_stream_stirred[*index] = false;
		if (fabs(common - stream->rate) <=
		    (is_exact ? 0 : rounds->tolerance * MAX(stream->rate, 1)))
			continue;
		stream_set_rate(network, stream,
		                is_exact ? common
		                         : stream->rate + step_towards(rounds, stream, common));
		has_moved = true;
		rounds->moved++;
	}
	rounds->effort += end - first;
	rounds->is_stream_stirred[*first] = has_moved;
}

static void move_streams(struct rounds *rounds)
{
	const struct stream *streams = rounds->network->streams.items;
	const uint32_t *all = rounds->network->grouped.items + rounds->region->first_stream;
	const uint32_t *all_end = all + rounds->region->stream_count;

	rounds->moved = 0;
	for (const uint32_t *first = all, *end; first < all_end; first = end) {
		uint32_t collective;

		end = first + 1;
		if (!rounds->is_stream_stirred[*first])
			continue;
		collective = streams[*first].collective;
		while (collective && first > all && streams[first[-1]].collective == collective)
			first--;
		while (collective && end < all_end && streams[*end].collective == collective)
			end++;
		move_rates(rounds, first, end);
	}
}

/* It returns whether any rate has moved. */
static bool run_round(struct rounds *rounds)
{
	struct network *network = rounds->network;
	const struct region *region = rounds->region;
	const uint32_t *order = network->order.items + region->first_queue;

	for (const uint32_t *index = order; index < order + region->queue_count; index++) {
		if (!rounds->is_queue_stirred[*index])
			continue;
		rounds->is_queue_stirred[*index] = false;
		set_level(rounds, &network->queues.items[*index]);
		rounds->effort++;
	}
	rounds->effort += (region->queue_count + region->stream_count) / SKIPS_PER_EFFORT;
	move_streams(rounds);
	return rounds->moved;
}

/* The loads are summed from nothing, so that the solution owes nothing to earlier ones. */
static void restart(struct network *network, const struct region *region)
{
	for_each_stream_in(stream, network, region)
		if (stream->rate > 0)
			stream_set_rate(network, stream, 0);
	for (uint32_t i = 0; i < region->queue_count; i++) {
		struct egress_queue *queue = region_queue(network, region, i);

		egress_rest(queue);
		for_each_input(turn, network, queue)
			turn->load = 0;
	}
	for_each_stream_in(stream, network, region) {
		stream_set_rate(network, stream, stream->demand);
		stream->step = 0;
		stream->target = 0;
		network->is_stream_stirred.items[stream - network->streams.items] = true;
	}
}

/* It loosens the tolerance as the effort grows, and returns false if more rounds are not worth it.
 */
static bool goes_on(struct rounds *rounds)
{
	struct network *network = rounds->network;
	uint32_t streams = rounds->region->stream_count;
	/* Each region has its part of the effort that a whole network may cost. */
	double part = (double)streams / (double)MAX(network->live_streams, 1);
	bool is_spent = (double)rounds->effort > MAX(part * EFFORT_MAX, NEARLY_EFFORT);

	if (rounds->round == ROUNDS_MAX || network->fabric->task.is_given_up)
		return false;
	if ((double)rounds->effort > part * NEARLY_EFFORT)
		rounds->tolerance = MAX(rounds->tolerance, NEARLY);
	if (rounds->moved > streams / 2)
		return true;
	if (rounds->tolerance == ROUGHLY)
		return !is_spent &&
		       (rounds->round < ROUNDS_ROUGH || rounds->moved > streams / RESTLESS_ONE_IN);
	if (is_spent)
		network->tolerance = rounds->tolerance =
			MIN(rounds->tolerance * LOOSENING, ROUGHLY);
	return true;
}

void rounds_run(struct network *network, const struct region *region, bool resumes)
{
	/* Rates that were left rough would all move again for a finer tolerance. */
	struct rounds rounds = { network, region, network->is_queue_stirred.items,
		                 network->is_stream_stirred.items,
		                 .tolerance = resumes ? MAX(NEARLY, network->tolerance) : SETTLED };

	if (!resumes)
		restart(network, region);
	else if (region->new_streams)
		for_each_stream_in(stream, network, region)
			if (stream->rate == 0)
				stream_set_rate(network, stream, stream->demand);
	do
		rounds.round++;
	while (run_round(&rounds) && goes_on(&rounds));
}

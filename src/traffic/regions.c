#include "traffic/regions.h"

#include <math.h>

/* Lists in one array, unlike linked ones, let the processor wait for many turns at once. */
static void link_turns(struct network *network)
{
	struct egress_queue *queues = network->queues.items;
	uint32_t *inputs = NEW(uint32_t, 2 * network->queues.count),
		 *outputs = inputs + network->queues.count;
	uint32_t count = 0;

	for_each_turn(turn, network) {
		inputs[turn->to] += turn->leg_count > 0;
		if (turn->from != NONE)
			outputs[turn->from] += turn->leg_count > 0;
	}
	for (uint32_t i = 0; i < network->queues.count; i++) {
		queues[i].first_link = count;
		queues[i].input_count = inputs[i];
		queues[i].output_count = outputs[i];
		inputs[i] = count;
		outputs[i] = count + queues[i].input_count;
		count = outputs[i] + queues[i].output_count;
	}
	array_resize(&network->links, count);
	for_each_turn(turn, network) {
		if (turn->leg_count)
			network->links.items[inputs[turn->to]++] = turn - network->turns.items;
		if (turn->leg_count && turn->from != NONE)
			network->links.items[outputs[turn->from]++] = turn - network->turns.items;
	}
	free(inputs);
}

/* A turn's entry is the most that its streams could ever put on it. */
static double *find_most(const struct network *network)
{
	double *most = NEW(double, network->turns.count);

	for_each_stream(stream, network)
		for_each_leg(leg, network, stream, stream->leg_count)
			most[leg->turn] += stream->demand * leg->weight;
	return most;
}

static bool may_overflow(const struct network *network, const struct egress_queue *queue,
                         const double *most)
{
	double sum = 0;

	for_each_input(turn, network, queue)
		sum += MIN(most[turn - network->turns.items],
		           turn->from == NONE ? INFINITY : network->queues.items[turn->from].line);
	return queue->is_shared || sum > queue->line * (1 + ROUNDING);
}

/* Queues come first, and streams after them. Each leads to the lowest one of its region. */
struct finder {
	struct network *network;
	uint32_t *leaders;
	bool *can_limit;
	ARRAY(uint32_t) order;
};

static uint32_t leader_of(uint32_t *leaders, uint32_t item)
{
	while (leaders[item] != item)
		item = leaders[item] = leaders[leaders[item]];
	return item;
}

static void join(uint32_t *leaders, uint32_t one, uint32_t other)
{
	one = leader_of(leaders, one);
	other = leader_of(leaders, other);
	leaders[MAX(one, other)] = MIN(one, other);
}

static void classify(struct finder *finder, uint32_t index, bool meets_loop)
{
	struct network *network = finder->network;
	struct egress_queue *queue = &network->queues.items[index];
	bool can_limit = finder->can_limit[index] || meets_loop;

	if (can_limit)
		*array_push(&finder->order) = index;
	if (can_limit != queue->can_limit) {
		egress_rest(queue);
		network->is_queue_stirred.items[index] = true;
		network_touch(network, index);
	}
	queue->can_limit = can_limit;
	queue->meets_loop = meets_loop;
}

/* Most queues of a fat tree can never be full and lead to none that can, so rounds skip them. */
static void order_queues(struct finder *finder)
{
	struct network *network = finder->network;
	uint32_t *ready = NEW(uint32_t, network->queues.count);
	uint32_t *outputs = NEW(uint32_t, network->queues.count);
	double *most = find_most(network);
	size_t count = 0;

	for (uint32_t index = 0; index < network->queues.count; index++)
		if (!(outputs[index] = network->queues.items[index].output_count))
			ready[count++] = index;
	/* Going depth first keeps neighbours in the order near each other in memory. */
	while (count) {
		uint32_t index = ready[--count];
		const struct egress_queue *queue = &network->queues.items[index];

		finder->can_limit[index] =
			finder->can_limit[index] || may_overflow(network, queue, most);
		classify(finder, index, false);
		for_each_input(turn, network, queue) {
			task_step(&network->fabric->task, 2);
			if (turn->from == NONE)
				continue;
			finder->can_limit[turn->from] |= queue->can_limit;
			if (!--outputs[turn->from])
				ready[count++] = turn->from;
		}
	}
	/* Queues that wait for each other have no order, and use the last round's levels. */
	for (size_t i = network->queues.count; i--;)
		if (outputs[i])
			classify(finder, i, true);
	free(most);
	free(ready);
	free(outputs);
}

static void join_stream(struct finder *finder, struct stream *stream)
{
	struct network *network = finder->network;
	const struct leg *legs = network->legs.items + stream->first_leg;
	uint32_t index = stream - network->streams.items, item = network->queues.count + index;

	stream->sole_source = stream->source_legs == 1 && legs->weight == 1
	                              ? network->turns.items[legs->turn].to
	                              : NONE;
	stream->limiting_legs = 0;
	stream->meets_loop = false;
	for_each_leg(leg, network, stream, stream->leg_count) {
		uint32_t queue = network->turns.items[leg->turn].to;

		if (finder->can_limit[queue]) {
			join(finder->leaders, item, queue);
			stream->limiting_legs = leg + 1 - legs;
		}
	}
	for_each_leg(leg, network, stream, stream->source_legs) {
		network->turns.items[leg->turn].stream = index;
		stream->meets_loop |= leg_queue(network, leg)->meets_loop;
	}
	if (index && stream->collective && stream[-1].collective == stream->collective)
		join(finder->leaders, item, item - 1);
}

/* It numbers the regions, and leaves each item's number where its leader was. */
static void number_regions(struct finder *finder)
{
	struct network *network = finder->network;
	uint32_t *leaders = finder->leaders;

	network->regions.count = network->unsolved.count = 0;
	for (uint32_t i = 0; i < network->queues.count + network->streams.count; i++) {
		if (leaders[i] != i) {
			leaders[i] = leaders[leaders[i]];
		} else if (i >= network->queues.count || finder->can_limit[i]) {
			leaders[i] = network->regions.count;
			*array_push(&network->regions) = (struct region){};
		}
	}
}

/* This is a counting sort, which keeps the order of the queues and that of the streams. */
static void group(struct finder *finder, const bool *was_unsolved)
{
	struct network *network = finder->network;
	const uint32_t *of_queue = finder->leaders, *of_stream = of_queue + network->queues.count;
	struct region *regions = network->regions.items;
	uint32_t queues = 0, streams = 0;

	array_for_each(index, &finder->order)
		regions[of_queue[*index]].first_queue++;
	for (uint32_t i = 0; i < network->streams.count; i++)
		regions[of_stream[i]].first_stream++;
	array_for_each(region, &network->regions) {
		uint32_t queue_count = region->first_queue, stream_count = region->first_stream;

		*region = (struct region){ .first_queue = queues, .first_stream = streams };
		queues += queue_count;
		streams += stream_count;
	}
	array_resize(&network->order, queues);
	array_resize(&network->grouped, streams);
	array_for_each(index, &finder->order) {
		struct region *region = &regions[of_queue[*index]];

		network->order.items[region->first_queue + region->queue_count++] = *index;
	}
	for (uint32_t i = 0; i < network->streams.count; i++) {
		struct stream *stream = &network->streams.items[i];
		struct region *region = &regions[of_stream[i]];

		network->grouped.items[region->first_stream + region->stream_count++] = i;
		region->new_streams += stream->region == NONE;
		if (stream->region == NONE || was_unsolved[stream->region])
			network_unsolve(network, of_stream[i]);
		stream->region = of_stream[i];
	}
}

bool regions_are_outdated(const struct network *network)
{
	return network->needs_regions || network->streams.count > 2 * network->live_streams;
}

void regions_find(struct network *network)
{
	size_t items = network->queues.count + network->streams.count;
	struct finder finder = { network, NEW(uint32_t, items), NEW(bool, network->queues.count) };
	bool *was_unsolved = NEW(bool, network->regions.count);

	array_for_each(index, &network->unsolved)
		was_unsolved[*index] = true;
	for (uint32_t i = 0; i < items; i++)
		finder.leaders[i] = i;
	link_turns(network);
	order_queues(&finder);
	array_for_each(index, &finder.order) {
		finder.can_limit[*index] = true;
		if (network->queues.items[*index].sibling != NONE)
			join(finder.leaders, *index, network->queues.items[*index].sibling);
	}
	for_each_stream(stream, network)
		join_stream(&finder, stream);
	number_regions(&finder);
	group(&finder, was_unsolved);
	array_resize(&network->is_stream_stirred, network->streams.count);
	memset(network->is_stream_stirred.items, true, network->streams.count);
	network->needs_regions = false;
	free(was_unsolved);
	free(finder.order.items);
	free(finder.can_limit);
	free(finder.leaders);
}

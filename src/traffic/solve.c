#include "traffic/solve.h"

#include "traffic/control.h"
#include "traffic/regions.h"
#include "traffic/rounds.h"

/* A region is solved from the start unless it has many streams, of which few are new. */
#define NEW_ONE_IN 4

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

static void measure_load(const struct network *network, struct egress_queue *queue)
{
	queue->load = 0;
	for_each_input(turn, network, queue) {
		queue->load += turn->load;
		task_step(&network->fabric->task, 1);
	}
}

static void measure_loads(const struct network *network, const struct region *region)
{
	for (uint32_t i = 0; i < region->queue_count; i++)
		measure_load(network, region_queue(network, region, i));
}

/* The rounds come from above and never quite arrive. No link may carry more than it can. */
static void make_feasible(struct network *network, const struct region *region)
{
	measure_loads(network, region);
	for_each_stream_in(stream, network, region) {
		double share = 1;

		for_each_leg(leg, network, stream, stream->limiting_legs) {
			const struct egress_queue *queue = leg_queue(network, leg);
			double load = queue->can_limit ? egress_link_load(network, queue) : 0;

			if (load > queue->line * (1 + ROUNDING))
				share = MIN(share, queue->line / load);
		}
		if (share < 1)
			stream_set_rate(network, stream, stream->rate * share);
	}
	measure_loads(network, region);
}

static bool is_pushed_by(const struct network *network, const struct egress_queue *queue,
                         const struct turn *turn)
{
	const struct egress_queue *from = egress_at(network, turn->from);

	if (!from)
		return network->streams.items[turn->stream].rate <
		       AT_BOUND * network->streams.items[turn->stream].demand;
	return (from->meets_loop || from->is_backlogged) && egress_is_victim(from) &&
	       turn->load >= AT_BOUND * queue->level;
}

/* An egress queue has a backlog if it is at its allowance and something behind it wants more. */
static void find_backlogs(struct network *network, const struct region *region)
{
	for (uint32_t i = region->queue_count; i--;) {
		struct egress_queue *queue = region_queue(network, region, i);
		bool is_pushed = false;

		if (queue->load >= AT_BOUND * queue->allowance)
			for_each_input(turn, network, queue)
				is_pushed = is_pushed || is_pushed_by(network, queue, turn);
		queue->is_backlogged = is_pushed;
		network_touch(network, queue - network->queues.items);
	}
}

/* The rounds have left out the legs beyond the limiting ones, which other regions may share. */
static void load_other_legs(struct network *network, struct stream *stream)
{
	for_each_leg(leg, network, stream, stream->leg_count) {
		struct turn *turn = &network->turns.items[leg->turn];

		if (leg >= network->legs.items + stream->first_leg + stream->limiting_legs)
			turn->load =
				MAX(turn->load + (stream->rate - stream->loaded) * leg->weight, 0);
		network_touch(network, turn->to);
	}
	stream->loaded = stream->rate;
}

static void forget_removed_streams(struct network *network, struct region *region)
{
	uint32_t *streams = network->grouped.items + region->first_stream, kept = 0;

	for (uint32_t i = 0; i < region->stream_count; i++)
		if (network->streams.items[streams[i]].flow)
			streams[kept++] = streams[i];
	region->stream_count = kept;
}

static void finish(struct network *network, struct region *region)
{
	make_feasible(network, region);
	find_backlogs(network, region);
	for_each_stream_in(stream, network, region) {
		if (stream->rate != stream->loaded)
			load_other_legs(network, stream);
		if (stream->rate != stream->counted || stream->rate == 0)
			*array_push(&network->moved) = stream - network->streams.items;
	}
	region->new_streams = 0;
	region->is_unsolved = false;
}

static bool is_worth_resuming(const struct region *region)
{
	return region->stream_count > MANY_STREAMS &&
	       region->new_streams <= region->stream_count / NEW_ONE_IN;
}

/* Congestion control looks at the whole network, and rates then restart from above. */
static void solve_with_control(struct network *network)
{
	bool reacts;

	network_sweep(network);
	for_each_stream(stream, network)
		stream->region = NONE;
	reacts = control_limit(network);
	regions_find(network);
	array_for_each(region, &network->regions)
		rounds_run(network, region, false);
	reacts = reacts && control_throttle(network);
	array_for_each(region, &network->regions) {
		if (reacts)
			rounds_run(network, region, false);
		finish(network, region);
	}
}

static void solve_regions(struct network *network)
{
	if (regions_are_outdated(network)) {
		network_sweep(network);
		regions_find(network);
	}
	array_for_each(index, &network->unsolved) {
		struct region *region = &network->regions.items[*index];

		task_report(&network->fabric->task, "solving the flows",
		            index - network->unsolved.items, network->unsolved.count);
		forget_removed_streams(network, region);
		rounds_run(network, region, is_worth_resuming(region));
		finish(network, region);
	}
}

void solve(struct network *network)
{
	task_report(&network->fabric->task, "solving the flows", 0, 0);
	if (network->fabric->image->has_congestion_control)
		solve_with_control(network);
	else
		solve_regions(network);
	network->unsolved.count = 0;
	array_for_each(index, &network->touched)
		if (!network->queues.items[*index].can_limit ||
		    !network->queues.items[*index].leg_count)
			measure_load(network, &network->queues.items[*index]);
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

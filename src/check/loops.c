#include "check/loops.h"

#include <string.h>

/* A channel is known by the first step that takes it. */
struct waits {
	const struct steps *steps;
	uint32_t count;
	uint32_t *channel_of; /* Steps index these two. */
	uint32_t *first;
	uint32_t *targets, target_count;
};

/* It tells at which of a switch's stops a channel is first met. */
static uint32_t find_channel(const struct steps *steps, const struct stop *stop, unsigned number)
{
	unsigned vl = steps->details.items[stop->first_step + number].vl;

	for_each_stop_of(other, steps, stop->node) {
		uint32_t step = steps->stops.items[other].first_step + number;

		if (!(steps->list.items[step].to & STEP_ENDS) &&
		    steps->details.items[step].vl == vl)
			return step;
	}
	return stop->first_step + number;
}

static void add_waits(struct waits *waits, const struct survey *survey, uint32_t index)
{
	struct step step = waits->steps->list.items[index];
	const struct stop *next = &waits->steps->stops.items[step.to];
	const uint32_t *turns = survey->turns + step.first_turn;
	const uint32_t *channels = waits->channel_of + next->first_step;
	uint32_t *targets = waits->targets, count = waits->target_count, end = next->last_step;

	/* A branch here would often be mispredicted. */
	for (uint32_t number = 1; number < end; number++) {
		targets[count] = channels[number];
		count += turns[number] != 0;
	}
	waits->target_count = count;
}

static void find_waits(struct waits *waits, const struct survey *survey)
{
	const struct steps *steps = &survey->steps;

	*waits = (struct waits){ steps, steps->list.count, NEW(uint32_t, steps->list.count),
		                 NEW(uint32_t, steps->list.count + 1),
		                 resize(nullptr, steps->turn_count + 1, sizeof(uint32_t)) };
	array_for_each(stop, &steps->stops)
		for (unsigned number = 1; number < stop->last_step; number++)
			waits->channel_of[stop->first_step + number] =
				find_channel(steps, stop, number);
	for (uint32_t channel = 0; channel < waits->count; channel++) {
		const struct port *port =
			&survey->fabric->ports[steps->details.items[channel].port];

		waits->first[channel] = waits->target_count;
		if (steps->list.items[channel].to & STEP_ENDS)
			continue;
		for_each_stop_of(stop, steps, port->node) {
			uint32_t step = steps->stops.items[stop].first_step + port->number;

			if (waits->channel_of[step] == channel &&
			    !(steps->list.items[step].to & STEP_ENDS))
				add_waits(waits, survey, step);
		}
	}
	waits->first[waits->count] = waits->target_count;
}

/* This is Tarjan's search for strongly connected sets, with a stack of its own. */
struct search {
	const struct waits *waits;
	struct visit {
		uint32_t number,
			lowest; /* The number is 0 before the visit, and NONE once in a set. */
		uint32_t parent, next_wait;
		uint32_t set; /* It is 1 more than the set's first channel, or 0. */
	} *visits;
	uint32_t *open, open_count, last_number;
};

/* It searches breadth first, within the loop, for the way back to `start`. */
static void find_round(const struct search *search, uint32_t start, struct loop *loop)
{
	const struct waits *waits = search->waits;
	uint32_t *queue = NEW(uint32_t, loop->size), *came_from = NEW(uint32_t, loop->size);
	uint32_t count = 1, at = 0, set = search->visits[start].set;

	for (*queue = start;; at++) {
		uint32_t wait = waits->first[queue[at]], end = waits->first[queue[at] + 1];

		for (; wait < end && waits->targets[wait] != start; wait++) {
			struct visit *next = &search->visits[waits->targets[wait]];

			if (next->set != set)
				continue;
			next->set = 0;
			came_from[count] = at;
			queue[count++] = waits->targets[wait];
		}
		if (wait < end)
			break;
	}
	for (count = 1, set = at; set; set = came_from[set])
		count++;
	loop->round.items = NEW(struct channel, loop->round.count = count);
	for (; count--; at = came_from[at]) {
		const struct step_detail *step = &waits->steps->details.items[queue[at]];

		loop->round.items[count] = (struct channel){ step->port, step->vl };
	}
	free(queue);
	free(came_from);
}

/* No channel waits for itself, since a route that did so would never arrive. */
static void close_set(struct search *search, uint32_t root, struct loops *loops)
{
	struct loop loop = {};
	uint32_t channel;

	do {
		channel = search->open[--search->open_count];
		search->visits[channel].number = NONE;
		search->visits[channel].set = root + 1;
		loop.size++;
	} while (channel != root);
	if (loop.size > 1) {
		find_round(search, root, &loop);
		*array_push(&loops->list) = loop;
	}
}

static void visit(struct search *search, uint32_t channel, uint32_t parent)
{
	uint32_t number = ++search->last_number;

	search->visits[channel] =
		(struct visit){ number, number, parent, search->waits->first[channel] };
	search->open[search->open_count++] = channel;
}

static void search_from(struct search *search, uint32_t channel, struct loops *loops)
{
	visit(search, channel, NONE);
	while (channel != NONE) {
		struct visit *here = &search->visits[channel];

		if (here->next_wait < search->waits->first[channel + 1]) {
			uint32_t next = search->waits->targets[here->next_wait++];

			if (search->visits[next].number) {
				here->lowest = MIN(here->lowest, search->visits[next].number);
			} else {
				visit(search, next, channel);
				channel = next;
			}
			continue;
		}
		if (here->lowest == here->number)
			close_set(search, channel, loops);
		channel = here->parent;
		if (channel != NONE)
			search->visits[channel].lowest =
				MIN(search->visits[channel].lowest, here->lowest);
	}
}

void loops_find(struct loops *loops, const struct survey *survey)
{
	struct waits waits;
	struct search search = { &waits };

	*loops = (struct loops){};
	find_waits(&waits, survey);
	search.visits = NEW(struct visit, waits.count);
	search.open = NEW(uint32_t, waits.count);
	for (uint32_t channel = 0; channel < waits.count; channel++)
		if (!search.visits[channel].number &&
		    waits.first[channel] < waits.first[channel + 1])
			search_from(&search, channel, loops);
	free(search.visits);
	free(search.open);
	free(waits.channel_of);
	free(waits.first);
	free(waits.targets);
}

void loops_free(struct loops *loops)
{
	array_for_each(loop, &loops->list)
		free(loop->round.items);
	free(loops->list.items);
}

#include "manager/routing/choices.h"

#include "base/memory.h"
#include "net/walk.h"

/* This distance, in links, stands for no route. One more still fits a byte. */
#define FAR (UINT8_MAX - 1)

#define each_column(i) for (unsigned i = 0; i < BLOCK; i++)

struct reach {
	struct vector down; /* This distance is that of going down alone. */
	struct vector best; /* This one is that of the route that the switch takes. */
	/*
	 * It has ones where a switch above sends down through this one. A table cannot tell where a
	 * packet came from, so it must then send everything down.
	 */
	struct vector must_descend;
};

void choices_init(struct choices *choices, const struct graph *graph, const struct order *order)
{
	uint32_t *first_set = NEW(uint32_t, graph->count + 1);

	for (uint32_t i = 0; i < graph->count; i++)
		first_set[i + 1] = first_set[i] + DIV_ROUND_UP(graph->vertices[i].edge_count, 8);
	*choices = (struct choices){
		.graph = graph,
		.order = order,
		.reach = NEW(struct reach, graph->count),
		.sets = NEW(struct vector, first_set[graph->count]),
		.first_set = first_set,
	};
}

void choices_free(struct choices *choices)
{
	free(choices->reach);
	free(choices->sets);
	free(choices->first_set);
}

static void step_from(struct vector *restrict distance, const struct vector *restrict next)
{
	each_column(i) {
		uint8_t through = next->at[i] + 1;

		distance->at[i] = MIN(distance->at[i], through);
	}
}

static void choose_up(struct vector *restrict set, uint8_t bit, const struct reach *restrict from,
                      const struct reach *restrict to)
{
	each_column(i)
		set->at[i] |= -((uint8_t)(to->best.at[i] + 1) == from->best.at[i]) &
		              ~from->must_descend.at[i] & bit;
}

static void choose_down(struct vector *restrict set, uint8_t bit, const struct reach *restrict from,
                        struct reach *restrict to)
{
	each_column(i) {
		uint8_t chosen = -((uint8_t)(to->down.at[i] + 1) == from->best.at[i]);

		set->at[i] |= chosen & bit;
		to->must_descend.at[i] |= chosen;
	}
}

/* The slope is negative if the edge leads up, positive if down, and 0 if its link is down. */
static ALWAYS_INLINE int slope(const struct choices *choices, uint32_t from,
                               const struct edge *edge)
{
	const struct order *order = choices->order;

	if (!order_has_edge(order, edge))
		return 0;
	return order->place[edge->to] < order->place[from] ? -1 : 1;
}

static void find_down(struct choices *choices, uint32_t from, uint32_t first)
{
	struct reach *reach = &choices->reach[from];

	memset(&reach->down, FAR, sizeof(reach->down));
	memset(&reach->must_descend, 0, sizeof(reach->must_descend));
	if (from - first < BLOCK)
		reach->down.at[from - first] = 0;
	for_each_edge(edge, &choices->graph->vertices[from])
		if (slope(choices, from, edge) > 0)
			step_from(&reach->down, &choices->reach[edge->to].down);
}

static void find_best(struct choices *choices, uint32_t from)
{
	struct reach *reach = &choices->reach[from];
	struct vector best = reach->down;
	uint8_t too_far = 0;

	for_each_edge(edge, &choices->graph->vertices[from])
		if (slope(choices, from, edge) < 0)
			step_from(&best, &choices->reach[edge->to].best);
	each_column(i) {
		uint8_t down = reach->down.at[i], any = best.at[i];

		reach->best.at[i] = reach->must_descend.at[i] ? down : any;
		too_far |= reach->best.at[i] == WALK_MAX_SWITCHES;
	}
	choices->is_too_far |= too_far;
}

static void choose(struct choices *choices, uint32_t from)
{
	const struct vertex *vertex = &choices->graph->vertices[from];
	struct vector *sets = &choices->sets[choices->first_set[from]];

	memset(sets, 0, sizeof(*sets) * DIV_ROUND_UP(vertex->edge_count, 8));
	for (uint32_t i = 0; i < vertex->edge_count; i++) {
		struct reach *to = &choices->reach[vertex->edges[i].to];
		int direction = slope(choices, from, &vertex->edges[i]);

		if (direction < 0)
			choose_up(&sets[i / 8], BIT(i % 8), &choices->reach[from], to);
		else if (direction > 0)
			choose_down(&sets[i / 8], BIT(i % 8), &choices->reach[from], to);
	}
}

void choices_find(struct choices *choices, uint32_t first)
{
	const uint32_t *vertices = choices->order->vertices;

	for (uint32_t place = choices->graph->count; place--;)
		find_down(choices, vertices[place], first);
	for (uint32_t place = 0; place < choices->graph->count; place++) {
		find_best(choices, vertices[place]);
		choose(choices, vertices[place]);
		task_step(&choices->graph->fabric->task,
		          choices->graph->vertices[vertices[place]].edge_count);
	}
}

#include "manager/routing/route.h"

#include <string.h>

#include "base/memory.h"
#include "manager/routing/fan.h"
#include "manager/routing/subnet.h"
#include "model/query/tiers.h"

#define ENTRIES_AT_ONCE 8000000
#define ENTRIES_PER_FAN 16 /* Working out a fan takes as long as writing so many. */

/* A target is one LID. Its number fits 16 bits, so a multiplication can replace each division. */
struct target {
	uint32_t lid;
	uint16_t number;
};

struct router {
	const struct graph *graph;
	const struct lids *lids;
	struct choices live, whole;
	struct vector *kept; /* It may be null. */
	bool has_link_down;
	bool starts_afresh; /* The tables' entries are from before the LIDs changed. */
	ARRAY(struct target) targets;
	ARRAY(uint8_t) last_ports; /* Each target is at this port of its own switch. */
	uint32_t *first_target;    /* Vertices index it. */
};

static void add_targets(struct router *router, const struct port *port, uint32_t number,
                        unsigned last_port)
{
	const struct end_port *end = port_end(router->graph->fabric, port);

	/* When LIDs run out, a port is left with whichever it had. */
	if (lids_owner(router->lids, end->lid) != port)
		return;
	for (unsigned bits = 0; bits < BIT(end->lmc); bits++) {
		*array_push(&router->targets) = (struct target){ end->lid + bits, number + bits };
		*array_push(&router->last_ports) = last_port;
	}
}

/* Hosts are numbered apart from the switches, since they carry the traffic. */
static void list_targets(struct router *router)
{
	const struct graph *graph = router->graph;
	const struct fabric *fabric = graph->fabric;
	uint32_t hosts = 0;

	router->first_target = NEW(uint32_t, graph->count + 1);
	for (uint32_t i = 0; i < graph->count; i++) {
		add_targets(router, node_port(fabric, graph->vertices[i].node, 0), i, 0);
		for_each_port_of(port, fabric, graph->vertices[i].node) {
			if (port_is_trunk(fabric, port))
				router->has_link_down |= port->state == PORT_DOWN;
			else if (port->peer != NONE && port->peer_node != port->node)
				add_targets(router, port_peer(fabric, port),
				            port_has_host(fabric, port) ? hosts++ : i,
				            port->number);
		}
		router->first_target[i + 1] = router->targets.count;
	}
}

static void fill(uint8_t *restrict table, const struct target *target, const struct target *end,
                 const struct fan *fan, uint64_t inverse_divider)
{
	if (fan->count == 1)
		for (; target < end; target++)
			table[target->lid] = fan->ports[0];
	else
		for (; target < end; target++)
			table[target->lid] = fan_pick(fan, target->number * inverse_divider >> 32);
}

static void fill_around_faults(uint8_t *table, const struct target *target,
                               const struct target *end, const struct fan *live,
                               const struct fan *whole, uint64_t inverse_divider,
                               bool starts_afresh)
{
	for (; target < end; target++) {
		uint32_t number = target->number * inverse_divider >> 32;
		uint8_t usual = fan_pick(whole, number);

		if (fan_has(live, usual))
			table[target->lid] = usual;
		else if (starts_afresh || !fan_has(live, table[target->lid]))
			table[target->lid] = fan_pick(live, number / whole->count);
	}
}

/* The vertices from `first` up to `last` lie in one block. */
static void route_switch(struct router *router, uint32_t from, uint32_t first, uint32_t last)
{
	const struct vertex *vertex = &router->graph->vertices[from];
	uint8_t *table = linear_table_edit(router->graph->fabric, vertex->node, 0);
	uint64_t inverse_divider = inverse_of(vertex->divider);
	struct fan live, whole;

	live.count = whole.count = 0;
	for (uint32_t to = first; to <= last; to++) {
		const struct target *targets = router->targets.items + router->first_target[to];
		const struct target *end = router->targets.items + router->first_target[to + 1];

		if (to == from) {
			for (; targets < end; targets++)
				table[targets->lid] =
					router->last_ports.items[targets - router->targets.items];
			continue;
		}
		fan_update(&live, &router->live, from, to % BLOCK);
		if (router->has_link_down)
			fan_update(&whole, &router->whole, from, to % BLOCK);
		if (router->has_link_down && memcmp(&live.set, &whole.set, sizeof(live.set)) != 0)
			fill_around_faults(table, targets, end, &live, &whole, inverse_divider,
			                   router->starts_afresh);
		else
			fill(table, targets, end, &live, inverse_divider);
	}
}

static size_t block_rows(const struct choices *choices)
{
	return choices->first_set[choices->graph->count];
}

static void find_whole(struct router *router, uint32_t first)
{
	size_t rows = block_rows(&router->whole);

	if (router->kept)
		memcpy(router->whole.sets, router->kept + first / BLOCK * rows,
		       rows * sizeof(struct vector));
	else
		choices_find(&router->whole, first);
}

static struct vector *keep_choices(struct choices *whole)
{
	size_t rows = block_rows(whole);
	struct vector *kept = NEW(struct vector, DIV_ROUND_UP(whole->graph->count, BLOCK) * rows);

	for (uint32_t first = 0; first < whole->graph->count; first += BLOCK) {
		choices_find(whole, first);
		memcpy(kept + first / BLOCK * rows, whole->sets, rows * sizeof(struct vector));
	}
	return kept;
}

/* A write section takes so many of a block's vertices that it stays short, if anyone waits. */
static uint32_t vertices_at_once(const struct router *router, uint32_t first, uint32_t end)
{
	uint64_t entries =
		router->first_target[end] - router->first_target[first] + ENTRIES_PER_FAN * BLOCK;

	if (!router->graph->fabric->task.yield)
		return BLOCK;
	return DIV_ROUND_UP(BLOCK, DIV_ROUND_UP(entries * router->graph->count, ENTRIES_AT_ONCE));
}

/*
 * Readers go on during the search, and wait only while choices are written out. All switches change
 * their routes to a LID together, so no packet meets a loop of old and new.
 */
static void route_block(struct router *router, uint32_t first, bool *was_usual)
{
	const struct graph *graph = router->graph;
	uint32_t end = MIN(first + BLOCK, graph->count),
		 at_once = vertices_at_once(router, first, end);
	ARRAY(uint32_t) changed = {};

	task_report(&graph->fabric->task, "routing", first, graph->count);
	choices_find(&router->live, first);
	if (router->has_link_down)
		find_whole(router, first);
	for (uint32_t from = 0; from < graph->count; from++) {
		bool is_usual = !router->has_link_down ||
		                choices_agree(&router->live, &router->whole, from);

		if (!is_usual || !was_usual[from])
			*array_push(&changed) = from;
		was_usual[from] = is_usual;
	}
	for (uint32_t to = first; to < end; to += at_once) {
		fabric_write_begin(graph->fabric);
		array_for_each(from, &changed)
			route_switch(router, *from, to, MIN(to + at_once, end) - 1);
		fabric_write_end(graph->fabric);
		task_yield(&graph->fabric->task, false);
	}
	free(changed.items);
}

/* A LID that was given up loses its routes. The others keep theirs until new ones are found. */
static void prepare_tables(const struct router *router, uint32_t top_lid)
{
	const struct graph *graph = router->graph;
	bool *is_target = NEW(bool, top_lid + 1);
	ARRAY(uint32_t) unused = {};

	array_for_each(target, &router->targets)
		is_target[target->lid] = true;
	for (uint32_t lid = 0; router->starts_afresh && lid <= top_lid; lid++)
		if (!is_target[lid])
			*array_push(&unused) = lid;
	fabric_write_begin(graph->fabric);
	for (uint32_t i = 0; i < graph->count; i++) {
		struct node *node = graph->vertices[i].node;
		uint8_t *table = linear_table_edit(graph->fabric, node, top_lid + 1);

		node->linear.size = top_lid + 1;
		node->linear.top = top_lid;
		array_for_each(lid, &unused)
			table[*lid] = NO_ROUTE;
	}
	fabric_write_end(graph->fabric);
	free(unused.items);
	free(is_target);
}

void routes_resume(struct routes *routes, const struct graph *graph)
{
	routes->parts = (size_t)DIV_ROUND_UP(graph->count, BLOCK) * graph->count;
	routes->is_usual = NEW(bool, routes->parts);
}

bool routes_update(struct routes *routes, const struct subnet *subnet)
{
	const struct graph *graph = &subnet->graph;
	struct router router = { graph, &subnet->lids, .starts_afresh = !routes->is_usual };
	struct order whole;

	list_targets(&router);
	prepare_tables(&router, subnet->lids.top);
	if (router.starts_afresh)
		routes_resume(routes, graph);
	order_init(&whole, graph, false);
	choices_init(&router.live, graph, router.has_link_down ? &subnet->order : &whole);
	choices_init(&router.whole, graph, &whole);
	if (routes->keeps_choices)
		router.kept = routes->kept = routes->kept ?: keep_choices(&router.whole);
	for (uint32_t first = 0; first < graph->count; first += BLOCK)
		route_block(&router, first,
		            routes->is_usual + (size_t)(first / BLOCK) * graph->count);

	choices_free(&router.live);
	choices_free(&router.whole);
	order_free(&whole);
	free(router.targets.items);
	free(router.last_ports.items);
	free(router.first_target);
	return !router.live.is_too_far;
}

void routes_forget(struct routes *routes)
{
	free(routes->is_usual);
	free(routes->kept);
	*routes = (struct routes){};
}

#include "manager/routing/adopted.h"

#include "manager/routing/fan.h"
#include "model/cable.h"
#include "model/query/tiers.h"

enum fate : uint8_t {
	UNKNOWN,
	ON_THE_WAY,
	ARRIVES,
	IS_LOST
};

struct repair {
	const struct graph *graph;
	const struct lids *lids;
	struct fabric *fabric;
	uint32_t size; /* Every plan and table has so many entries. */
	/* LIDs index these. Those that a fault has moved are looked at again, to move them back. */
	uint8_t *is_broken, *has_moved;
	struct choices choices;
	/* Vertices index these. */
	enum fate *fates;
	uint32_t *turns, *trail;
};

static uint8_t *plan_of(const struct repair *repair, uint32_t vertex)
{
	return arena_at(repair->fabric, repair->graph->vertices[vertex].node->plan.entries);
}

static uint8_t *table_of(const struct repair *repair, uint32_t vertex)
{
	return arena_at(repair->fabric, repair->graph->vertices[vertex].node->linear.entries);
}

/* It returns the switch's port that leads to an end port, or null if that is on no switch. */
static const struct port *last_hop(const struct fabric *fabric, const struct port *owner)
{
	const struct port *out = owner->number ? port_peer(fabric, owner) : owner;

	return out && node_is_switch(port_node(fabric, out)) ? out : nullptr;
}

static bool was_moved(const struct fabric *fabric, const struct port *port)
{
	return port_planned_peer(fabric, port) != port->peer;
}

/* A host whose link is down keeps its routes, so only a trunk or a bare port can be a dead end. */
static bool is_dead_end(const struct fabric *fabric, const struct port *port)
{
	return was_moved(fabric, port) || port->peer == NONE ||
	       (port->state == PORT_DOWN && port_is_trunk(fabric, port));
}

static void find_dead_ends(struct repair *repair, uint32_t vertex)
{
	const struct node *node = repair->graph->vertices[vertex].node;
	const uint8_t *plan = plan_of(repair, vertex), *table = table_of(repair, vertex);
	uint8_t is_dead[UINT8_MAX + 1] = {};
	bool has_any = false;

	if (node->faults.is_off)
		return;
	for_each_port_of(port, repair->fabric, node)
		has_any |= is_dead[port->number] = is_dead_end(repair->fabric, port);
	for (uint32_t lid = 0; has_any && lid < repair->size; lid++)
		repair->is_broken[lid] |= is_dead[plan[lid]];
	if (memcmp(plan, table, repair->size) != 0)
		for (uint32_t lid = 0; lid < repair->size; lid++)
			repair->has_moved[lid] |= plan[lid] != table[lid];
}

/* A LID is a stray if the plans know nothing of it, or hand it to another port than has it now. */
static bool is_stray(const struct repair *repair, uint32_t lid)
{
	const struct fabric *fabric = repair->fabric;
	const struct port *last = last_hop(fabric, lids_owner(repair->lids, lid));
	bool is_known = false;

	if (!last || plan_of(repair, repair->graph->vertex_of[last->node])[lid] == last->number)
		return false;
	for (uint32_t vertex = 0; vertex < repair->graph->count; vertex++) {
		const struct node *node = repair->graph->vertices[vertex].node;
		unsigned out = plan_of(repair, vertex)[lid];

		if (out <= node->port_count && !port_is_trunk(fabric, node_port(fabric, node, out)))
			return true;
		is_known |= out != NO_ROUTE;
	}
	return !is_known;
}

/* It follows the plans from a switch, and notes the outcome at every switch on the way. */
static enum fate follow(struct repair *repair, uint32_t vertex, uint32_t lid,
                        const struct port *last)
{
	const struct fabric *fabric = repair->fabric;
	enum fate fate = UNKNOWN;
	uint32_t length = 0;

	while (!fate && !repair->fates[vertex]) {
		const struct node *node = repair->graph->vertices[vertex].node;
		unsigned number = plan_of(repair, vertex)[lid];
		const struct port *out =
			number <= node->port_count ? node_port(fabric, node, number) : nullptr;

		repair->fates[vertex] = ON_THE_WAY;
		repair->trail[length++] = vertex;
		if (out == last)
			fate = ARRIVES;
		else if (!out || out->state == PORT_DOWN || !port_is_trunk(fabric, out))
			fate = IS_LOST;
		else
			vertex = repair->graph->vertex_of[out->peer_node];
	}
	fate = fate ?: repair->fates[vertex] == ARRIVES ? ARRIVES : IS_LOST;
	while (length--)
		repair->fates[repair->trail[length]] = fate;
	return fate;
}

/*
 * Each up/down choice leads closer, and a plan that arrives never comes back to a switch whose plan
 * does not. So no packet goes round. A switch deals the routes that it moves to its ports in turn.
 */
static void mend_routes(struct repair *repair, uint32_t lid, const struct port *last)
{
	uint32_t target = repair->graph->vertex_of[last->node];
	struct fan fan;

	memset(repair->fates, UNKNOWN, repair->graph->count);
	for (uint32_t from = 0; from < repair->graph->count; from++) {
		uint8_t planned = plan_of(repair, from)[lid], *entry = &table_of(repair, from)[lid];

		if (repair->graph->vertices[from].node->faults.is_off)
			continue;
		if (follow(repair, from, lid, last) == ARRIVES) {
			*entry = planned;
			continue;
		}
		fan.count = 0;
		fan_update(&fan, &repair->choices, from, target % BLOCK);
		if (from == target)
			*entry = last->number;
		else if (fan_has(&fan, planned))
			*entry = planned;
		else if (!fan_has(&fan, *entry))
			*entry = fan.ports[repair->turns[from]++ % fan.count];
	}
}

static void restore_routes(const struct repair *repair, uint32_t lid)
{
	for (uint32_t vertex = 0; vertex < repair->graph->count; vertex++)
		table_of(repair, vertex)[lid] = plan_of(repair, vertex)[lid];
}

/* All switches change their routes to a LID together, so no packet meets a loop of old and new. */
static void mend_block(struct repair *repair, uint32_t first)
{
	bool has_choices = false;

	for (uint32_t lid = 1; lid < repair->size; lid++) {
		const struct port *last =
			repair->is_broken[lid]
				? last_hop(repair->fabric, lids_owner(repair->lids, lid))
				: nullptr;

		if (!last || repair->graph->vertex_of[last->node] - first >= BLOCK)
			continue;
		if (!has_choices)
			choices_find(&repair->choices, first);
		has_choices = true;
		fabric_write_begin(repair->fabric);
		mend_routes(repair, lid, last);
		fabric_write_end(repair->fabric);
		task_step(&repair->fabric->task, repair->graph->count);
	}
}

/* A switch that has lost its table, or needs a longer one, starts from its plan. */
static uint32_t fit_tables(const struct subnet *subnet)
{
	struct fabric *fabric = subnet->fabric;
	uint32_t size = subnet->lids.top + 1;

	for (uint32_t i = 0; i < subnet->graph.count; i++)
		size = MAX(size, subnet->graph.vertices[i].node->plan.size);
	size = MIN(size, subnet->lids.last + 1);
	fabric_write_begin(fabric);
	for (uint32_t i = 0; i < subnet->graph.count; i++) {
		struct node *node = subnet->graph.vertices[i].node;
		const uint8_t *plan = linear_plan_edit(fabric, node, size);

		if (!node->linear.size)
			memcpy(linear_table_edit(fabric, node, size), plan, size);
		linear_table_edit(fabric, node, size);
		node->linear.top = MAX(node->linear.top, MAX(subnet->lids.top, node->plan.top));
	}
	fabric_write_end(fabric);
	return size;
}

bool adopted_update(const struct subnet *subnet)
{
	const struct graph *graph = &subnet->graph;
	struct repair repair = { graph, &subnet->lids, subnet->fabric, fit_tables(subnet) };

	repair.is_broken = NEW(uint8_t, repair.size);
	repair.has_moved = NEW(uint8_t, repair.size);
	repair.fates = NEW(enum fate, graph->count);
	repair.turns = NEW(uint32_t, graph->count);
	repair.trail = NEW(uint32_t, graph->count);
	choices_init(&repair.choices, graph, &subnet->order);
	task_report(&repair.fabric->task, "mending routes", 0, 0);
	for (uint32_t vertex = 0; vertex < graph->count; vertex++) {
		find_dead_ends(&repair, vertex);
		task_step(&repair.fabric->task, repair.size / CACHE_LINE);
	}
	for (uint32_t lid = 1; lid < repair.size; lid++) {
		repair.is_broken[lid] = lids_owner(repair.lids, lid) &&
		                        (repair.is_broken[lid] || is_stray(&repair, lid));
		if (repair.is_broken[lid] || !repair.has_moved[lid])
			continue;
		fabric_write_begin(repair.fabric);
		restore_routes(&repair, lid);
		fabric_write_end(repair.fabric);
		task_step(&repair.fabric->task, graph->count);
	}
	for (uint32_t first = 0; first < graph->count; first += BLOCK)
		mend_block(&repair, first);

	choices_free(&repair.choices);
	free(repair.is_broken);
	free(repair.has_moved);
	free(repair.fates);
	free(repair.turns);
	free(repair.trail);
	return !repair.choices.is_too_far;
}

static void take_as_plan(struct fabric *fabric, struct node *node)
{
	uint32_t size = node->linear.size;

	node->plan.size = 0;
	linear_table_read(fabric, node, 0, linear_plan_edit(fabric, node, size), size);
	node->plan.top = node->linear.top;
}

void adopted_begin(struct subnet *subnet)
{
	const struct graph *graph = &subnet->graph;
	bool has_blank = false;

	fabric_write_begin(subnet->fabric);
	for (uint32_t i = 0; i < graph->count; i++) {
		take_as_plan(subnet->fabric, graph->vertices[i].node);
		has_blank |= !graph->vertices[i].node->plan.size;
	}
	if (has_blank)
		routes_update(&subnet->routes, subnet);
	for (uint32_t i = 0; has_blank && i < graph->count; i++) {
		struct node *node = graph->vertices[i].node;

		if (node->plan.size)
			node->linear.size = 0;
		else
			take_as_plan(subnet->fabric, node);
	}
	fabric_write_end(subnet->fabric);
}

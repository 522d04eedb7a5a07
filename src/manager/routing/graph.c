#include "manager/routing/graph.h"

#include <string.h>

#include "base/memory.h"
#include "model/query/tiers.h"

#define DIVIDER_MAX UINT16_MAX

static uint32_t trunk_count(const struct fabric *fabric, const struct node *node)
{
	uint32_t count = 0;

	for_each_port_of(port, fabric, node)
		count += port_is_trunk(fabric, port);
	return count;
}

static void add_vertex(struct graph *graph, uint32_t node)
{
	struct node *vertex = node_at(graph->fabric, 0) + node;

	if (graph->vertex_of[node] != NONE || !node_layer(vertex)->has_manager)
		return;
	graph->vertex_of[node] = graph->count;
	graph->vertices[graph->count++] = (struct vertex){ .node = vertex, .divider = 1 };
}

static void add_island(struct graph *graph, uint32_t root)
{
	uint32_t done = graph->count;

	for (add_vertex(graph, root); done < graph->count; done++)
		for_each_port_of(port, graph->fabric, graph->vertices[done].node)
			if (port_is_trunk(graph->fabric, port))
				add_vertex(graph, port->peer_node);
}

/* A leaf that lacks a cable would make a poorer root. */
static uint32_t best_leaf(const struct fabric *fabric, const struct tiers *tiers)
{
	uint32_t best = tiers->rising[0], most = 0;

	for (uint32_t i = 0; i < fabric->size.switches && !tiers->of_node[tiers->rising[i]]; i++) {
		uint32_t count = trunk_count(fabric, &fabric->nodes[tiers->rising[i]]);

		if (count > most) {
			most = count;
			best = tiers->rising[i];
		}
	}
	return best;
}

/* Vertices index `seen`, which is all zeros before and after. */
static void add_edges(struct graph *graph, struct vertex *vertex, uint8_t *seen)
{
	uint64_t keys[NODE_MAX_PORTS];

	for_each_port_of(port, graph->fabric, vertex->node) {
		if (port_is_trunk(graph->fabric, port)) {
			uint64_t to = graph->vertex_of[port->peer_node];

			keys[vertex->edge_count++] =
				(uint64_t)seen[to]++ << 40 | to << 8 | port->number;
		}
	}
	sort_numbers(keys, vertex->edge_count);
	for (uint32_t i = 0; i < vertex->edge_count; i++) {
		vertex->edges[i] = (struct edge){ (uint32_t)(keys[i] >> 8), (uint8_t)keys[i] };
		seen[vertex->edges[i].to] = 0;
	}
}

static void pass_divider_up(struct graph *graph, const struct tiers *tiers,
                            const struct vertex *lower)
{
	uint32_t tier = tiers->of_node[node_index(graph->fabric, lower->node)];
	struct vertex *uppers[NODE_MAX_PORTS];
	uint32_t count = 0;

	/* Once the edges stop ascending, the neighbours repeat. */
	for (uint32_t i = 0;
	     i < lower->edge_count && (!i || lower->edges[i].to > lower->edges[i - 1].to); i++) {
		struct vertex *neighbour = &graph->vertices[lower->edges[i].to];

		if (tiers->of_node[node_index(graph->fabric, neighbour->node)] > tier)
			uppers[count++] = neighbour;
	}
	for (uint32_t i = 0; i < count; i++)
		uppers[i]->divider =
			MAX(uppers[i]->divider, MIN(lower->divider * count, DIVIDER_MAX));
}

void graph_init(struct graph *graph, struct fabric *fabric)
{
	uint32_t switches = fabric->size.switches;
	uint8_t *seen = NEW(uint8_t, switches);
	struct edge *next_edge;
	struct tiers tiers;

	*graph = (struct graph){
		.fabric = fabric,
		.vertices = NEW(struct vertex, switches),
		.vertex_of = NEW(uint32_t, fabric->size.nodes),
		.edges = NEW(struct edge, 2 * ((size_t)fabric->size.links + SPARE_LINKS)),
	};
	memset(graph->vertex_of, 0xff, sizeof(uint32_t) * fabric->size.nodes);
	tiers_find(fabric, &tiers);
	if (switches)
		add_island(graph, best_leaf(fabric, &tiers));
	for (uint32_t i = 0; i < switches; i++)
		add_island(graph, tiers.rising[i]);

	next_edge = graph->edges;
	for (uint32_t i = 0; i < graph->count; i++) {
		graph->vertices[i].edges = next_edge;
		add_edges(graph, &graph->vertices[i], seen);
		next_edge += graph->vertices[i].edge_count;
	}
	for (uint32_t i = 0; i < switches; i++)
		if (graph->vertex_of[tiers.rising[i]] != NONE)
			pass_divider_up(graph, &tiers,
			                &graph->vertices[graph->vertex_of[tiers.rising[i]]]);
	tiers_free(&tiers);
	free(seen);
}

void graph_free(struct graph *graph)
{
	free(graph->vertices);
	free(graph->vertex_of);
	free(graph->edges);
}

/* Each step takes the first switch with a link to one already taken, or else starts an island. */
void order_init(struct order *order, const struct graph *graph, bool is_live)
{
	uint8_t *is_next = NEW(uint8_t, graph->count);
	uint32_t first_left = 0;

	*order =
		(struct order){ NEW(uint32_t, graph->count), NEW(uint32_t, graph->count), is_live };
	memset(order->place, 0xff, sizeof(uint32_t) * graph->count);
	for (uint32_t i = 0; is_live && i < graph->count; i++)
		for_each_edge(edge, &graph->vertices[i])
			edge->is_up =
				edge_port(graph, &graph->vertices[i], edge)->state != PORT_DOWN;
	for (uint32_t place = 0; place < graph->count; place++) {
		const uint8_t *next;
		uint32_t taken;

		while (order->place[first_left] != NONE)
			first_left++;
		next = memchr(is_next + first_left, true, graph->count - first_left);
		taken = next ? next - is_next : first_left;
		is_next[taken] = false;
		order->vertices[place] = taken;
		order->place[taken] = place;
		for_each_edge(edge, &graph->vertices[taken])
			if (order->place[edge->to] == NONE && order_has_edge(order, edge))
				is_next[edge->to] = true;
	}
	free(is_next);
}

void order_free(struct order *order)
{
	free(order->vertices);
	free(order->place);
}

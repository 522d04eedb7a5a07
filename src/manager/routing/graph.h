/*
 * The switches and the cables between them, in an order for up/down routing: a link leads "up" to
 * the switch that comes first. A route that never goes up after it has gone down cannot be part of
 * a credit loop.
 *
 * The order is breadth first from a leaf. Seen from there, every shortest path between two leaves
 * of a fat tree is still allowed, and unlike with the usual roots at the top, every switch can
 * reach every other.
 */
#pragma once

#include "model/fabric.h"

struct edge {
	uint32_t to; /* a vertex */
	uint8_t port_number;
};

struct vertex {
	struct node *node;
	/* One to each neighbour in order, then a second to each that has two, and so on. */
	struct edge *edges;
	uint32_t edge_count;
	/* The ways that the tiers below have already spread destinations over. */
	uint32_t divider;
};

struct graph {
	struct fabric *fabric;
	struct vertex *vertices; /* in order */
	uint32_t count;
	uint32_t *vertex_of; /* by node, for the switches */
	struct edge *edges;
};

void graph_init(struct graph *graph, struct fabric *fabric);
void graph_free(struct graph *graph);

static inline struct port *edge_port(const struct graph *graph, const struct vertex *from,
                                     const struct edge *edge)
{
	return node_port(graph->fabric, from->node, edge->port_number);
}

#define for_each_edge(it, vertex)                                                                  \
	for (struct edge *it = (vertex)->edges; (it) < (vertex)->edges + (vertex)->edge_count;     \
	     (it)++)

/* An order over all cables, or over the links that are up. */
struct order {
	uint32_t *vertices; /* from the top */
	uint32_t *place;    /* by vertex */
	bool is_live;
};

/*
 * With links down, a switch that has lost its way up is put off no longer than it takes to find
 * one.
 */
void order_init(struct order *order, const struct graph *graph, bool is_live);
void order_free(struct order *order);

static inline bool order_has_edge(const struct order *order, const struct graph *graph,
                                  const struct vertex *from, const struct edge *edge)
{
	return !order->is_live || edge_port(graph, from, edge)->state != PORT_DOWN;
}

/*
 * The graph holds the switches and their cables, in an order for up/down routing: a link leads "up"
 * to the switch that comes first. A route that never goes up after it has gone down cannot be part
 * of a credit loop.
 *
 * The order is breadth first from a leaf. Seen from there, every shortest path between two leaves
 * of a fat tree is still allowed, and unlike with the usual roots at the top, every switch can
 * reach every other.
 */
#pragma once

#include "model/fabric.h"

struct edge {
	uint32_t to; /* It indexes the vertices. */
	uint8_t port_number;
	bool is_up; /* Links may fall while routing yields, so this is as of the last live order. */
};

struct vertex {
	struct node *node;
	/* The first edge to each neighbour comes first, in order, then the second, and so on. */
	struct edge *edges;
	uint32_t edge_count;
	/* The tiers below have already spread destinations over this many ways. */
	uint32_t divider;
};

struct graph {
	struct fabric *fabric;
	struct vertex *vertices; /* They are in the order for routing. */
	uint32_t count;
	uint32_t *vertex_of; /* It maps a switch's node index to its vertex. */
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

/* An order goes by all cables, or with `is_live` by the links that are up. */
struct order {
	uint32_t *vertices; /* The top one comes first. */
	uint32_t *place;    /* It maps a vertex to its index in `vertices`. */
	bool is_live;
};

/* A switch that has lost its way up moves back in the order only until it has one again. */
void order_init(struct order *order, const struct graph *graph, bool is_live);
void order_free(struct order *order);

static inline bool order_has_edge(const struct order *order, const struct edge *edge)
{
	return !order->is_live || edge->is_up;
}

/*
 * Routing fills the forwarding tables. Each destination has a number, and a switch with several
 * equal choices takes (number / divider) modulo their count, which spreads a fat tree's hosts
 * evenly over every tier.
 *
 * While links are down, a route stays what it would be with all of them up, or failing that what it
 * is, and moves only if neither is possible any more.
 */
#pragma once

#include "manager/routing/graph.h"

struct subnet;

struct routes {
	bool *is_usual; /* It marks the parts of the tables with no fault, which are skipped. */
	size_t parts;
	/* One who tries many faults sets this, to keep the choices with all links up. */
	bool keeps_choices;
	struct vector *kept;
};

/* It makes its own short write sections, and returns false if some routes would be too long. */
bool routes_update(struct routes *routes, const struct subnet *subnet);
/* The next update takes the tables for its own earlier work. It needs forgotten routes. */
void routes_resume(struct routes *routes, const struct graph *graph);
/* The manager calls it when LIDs have changed, and at the end. */
void routes_forget(struct routes *routes);

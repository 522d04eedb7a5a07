/*
 * Routing fills the forwarding tables. Each destination has a number, and a switch with several
 * equal choices takes (number / divider) modulo their count, which spreads a fat tree's hosts
 * evenly over every tier.
 *
 * While links are down, a route stays what it would be with all of them up, or failing that what it
 * is, and moves only if neither is possible any more.
 */
#pragma once

#include "manager/routing/subnet.h"

struct routes {
	bool is_unwatched; /* Nobody reads the first tables yet, so they are written in place. */
	bool *is_usual;    /* It marks the parts of the tables with no fault, which are skipped. */
	/* These hold what is yet to be installed. */
	bool starts_afresh;
	ARRAY(struct target) targets;
	ARRAY(struct patch *) patches;
};

/* It finds the routes for routes_install(), and returns false if some would be too long. */
bool routes_find(struct routes *routes, const struct subnet *subnet);
void routes_install(struct routes *routes, const struct subnet *subnet);
/* The manager calls it when LIDs have changed, and at the end. */
void routes_forget(struct routes *routes);

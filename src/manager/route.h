/*
 * Filling the forwarding tables. Each destination has a number, and a switch with several equal
 * choices takes (number / divider) modulo their count, which spreads a fat tree's hosts evenly over
 * every tier.
 *
 * While links are down, a route stays what it would be with all of them up, or failing that what it
 * is, and moves only if neither is possible any more.
 */
#pragma once

#include "manager/graph.h"

#define ROUTE_ALL NONE

/*
 * Writes the routes to all LIDs up to `top_lid`, or at least to those at the switch whose vertex is
 * `only`. Returns false if some route would be too long.
 */
bool route(const struct graph *graph, const struct order *live, uint32_t top_lid, uint32_t only);

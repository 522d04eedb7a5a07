/*
 * Filling the forwarding tables. Each destination has a number, and a switch with several equal
 * choices takes (number / divider) modulo their count, which spreads a fat tree's hosts evenly over
 * every tier.
 *
 * While links are down, a route stays what it would be with all of them up, or failing that what it
 * is, and moves only if neither is possible any more.
 */
#pragma once

#include "manager/routing/graph.h"

/*
 * Writes the routes to all LIDs up to `top_lid`. Returns false if some would be too long.
 * `*is_usual` remembers which parts of the tables have no fault in them, so that the next call can
 * skip those. It is the caller's to free, and must be NULL at first and after LIDs have changed.
 */
bool route(const struct graph *graph, const struct order *live, uint32_t top_lid, bool **is_usual);

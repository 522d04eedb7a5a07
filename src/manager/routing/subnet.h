/* The built-in manager gives a subnet its LIDs and routes, and keeps here what it has found. */
#pragma once

#include "manager/routing/graph.h"
#include "manager/routing/lids.h"
#include "manager/routing/route.h"
#include "model/query/islands.h"

struct subnet {
	struct fabric *fabric;
	struct graph graph;
	struct order order; /* It goes by the links that are up. */
	struct lids lids;
	struct routes routes;
	struct islands islands; /* Only the manager itself needs these, and keeps them. */

	/* These say what the next update has to do. */
	bool cables_changed, lids_changed, needs_routes;
	/* These say what the last update that tried could not do. */
	bool lacks_lids, lacks_routes;
};

/*
 * It makes the first update. Tables that the manager has written before, as in a saved fabric,
 * stay as they are. It adopts any others, and routes a fabric that has none.
 */
void subnet_init(struct subnet *subnet, struct fabric *fabric, uint32_t first_lid);
/* Readers wait only while it writes, so the slow work is done between its write sections. */
void subnet_update(struct subnet *subnet);
void subnet_free(struct subnet *subnet);

#pragma once

#include "manager/routing/graph.h"
#include "manager/routing/lids.h"
#include "model/query/islands.h"

/* The built-in manager found all this in its last sweep. */
struct subnet {
	struct fabric *fabric;
	struct graph graph;
	struct order order; /* It goes by the links that are up. */
	struct lids lids;
	struct islands islands;
};

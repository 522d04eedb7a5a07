/*
 * The parts of a fabric that no packet can get between, going by the links that are up. An adapter
 * forwards nothing, so its ports may lie in different islands.
 */
#pragma once

#include "base/memory.h"
#include "model/fabric.h"

struct island {
	const struct port *first; /* its first end port */
	uint32_t size;            /* in end ports */
};

struct islands {
	ARRAY(struct island) list;
	uint32_t *of_end_port; /* NONE for the idle port of an adapter that has a link on another */
};

void islands_find(const struct fabric *fabric, struct islands *islands);
/* The same for the cables of the topology, whatever has happened to them. No port gets NONE. */
void subnets_find(const struct fabric *fabric, struct islands *subnets);
void islands_free(struct islands *islands);

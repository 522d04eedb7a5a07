/* No packet can get from one island to another, going by the links that are up. */
#pragma once

#include "base/memory.h"
#include "model/fabric.h"

struct island {
	const struct port *first; /* This is its first end port. */
	uint32_t size;            /* It has so many end ports. */
};

struct islands {
	ARRAY(struct island) list;
	uint32_t *of_end_port; /* An adapter's idle port has NONE if another port has a link. */
};

/* An adapter forwards nothing, so its ports may lie in different islands. */
void islands_find(const struct fabric *fabric, struct islands *islands);
/* It goes by the cables of the topology, whatever has happened to them. No port gets NONE. */
void subnets_find(const struct fabric *fabric, struct islands *subnets);
void islands_free(struct islands *islands);

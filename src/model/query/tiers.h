/* How far each switch is from the hosts, going by the cables: leaves are 0, their spines 1. */
#pragma once

#include "model/fabric.h"

/* Whether the port's cable leads to another switch. */
static inline bool port_is_trunk(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NONE && port->peer_node != port->node &&
	       node_is_switch(&fabric->nodes[port->peer_node]);
}

/* Whether it leads to a real host, not to an aggregation node or a router. */
static inline bool port_has_host(const struct fabric *fabric, const struct port *port)
{
	uint32_t host = port->peer == NONE ? NONE : fabric->nodes[port->peer_node].host;

	return host != NONE && !fabric->hosts[host].is_appliance;
}

struct tiers {
	uint32_t *of_node; /* for the switches */
	uint32_t *rising;  /* the switches' indexes, from the leaves up */
};

void tiers_find(const struct fabric *fabric, struct tiers *tiers);
void tiers_free(struct tiers *tiers);

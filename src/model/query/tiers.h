/* A switch's tier is its distance from the hosts by cable: leaves are 0, and their spines 1. */
#pragma once

#include "model/fabric.h"

/* A trunk is a port whose cable leads to another switch. */
static inline bool port_is_trunk(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NONE && port->peer_node != port->node &&
	       node_is_switch(&fabric->nodes[port->peer_node]);
}

/* Only a real host counts, not an aggregation node or a router. */
static inline bool port_has_host(const struct fabric *fabric, const struct port *port)
{
	uint32_t host = port->peer == NONE ? NONE : fabric->nodes[port->peer_node].host;

	return host != NONE && !fabric->hosts[host].is_appliance;
}

struct tiers {
	uint32_t *of_node; /* Only the entries of switches are set. */
	uint32_t *rising;  /* It lists the switches' indexes from the leaves up. */
};

void tiers_find(const struct fabric *fabric, struct tiers *tiers);
void tiers_free(struct tiers *tiers);

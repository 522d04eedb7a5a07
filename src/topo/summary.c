#include "topo/summary.h"

struct summary fabric_summary(const struct fabric *fabric)
{
	struct summary summary = { .switches = fabric->size.switches, .links = fabric->size.links };

	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		summary.hosts += !fabric->hosts[i].is_appliance;
	for_each_node(node, fabric) {
		summary.adapters += node->type == NODE_ADAPTER;
		summary.routers += node->type == NODE_ROUTER;
	}
	for_each_port(port, fabric) {
		const struct port *peer = port_peer(fabric, port);

		if (!peer || peer < port)
			continue;
		if (port->state == PORT_DOWN)
			summary.links_down++;
		else
			summary.links_by_rate[port->rate.width][port->rate.speed]++;
		summary.links_active += port->state == PORT_ACTIVE && peer->state == PORT_ACTIVE;
	}
	return summary;
}

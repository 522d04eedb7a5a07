#include "topo/summary.h"

struct summary fabric_summary(const struct fabric *fabric)
{
	struct summary summary = { .switches = fabric->size.switches };

	for (uint32_t i = 0; i < fabric->size.hosts; i++)
		summary.hosts += !fabric->hosts[i].is_appliance;
	for_each_node(node, fabric) {
		summary.adapters += node->type == NODE_ADAPTER;
		summary.routers += node->type == NODE_ROUTER;
	}
	for_each_port(port, fabric) {
		const struct port *peer = port_peer(fabric, port);

		if (!port_starts_cable(fabric, port))
			continue;
		summary.links++;
		if (port->state == PORT_DOWN)
			summary.links_down++;
		else
			summary.links_by_rate[port->rate.width][port->rate.speed]++;
		summary.links_active += port->state == PORT_ACTIVE && peer->state == PORT_ACTIVE;
	}
	return summary;
}

json_t *summary_json(const struct summary *summary)
{
	json_t *rates = json_object();

	for (unsigned speed = SPEED_COUNT; speed--;)
		for (unsigned width = WIDTH_COUNT; width--;)
			if (summary->links_by_rate[width][speed])
				json_object_set_new(
					rates, rate_name((struct rate){ width, speed }).text,
					json_integer(summary->links_by_rate[width][speed]));
	return json_pack("{s:i, s:i, s:i, s:i, s:i, s:o}", "hosts", summary->hosts, "adapters",
	                 summary->adapters, "switches", summary->switches, "routers",
	                 summary->routers, "links", summary->links, "rates", rates);
}

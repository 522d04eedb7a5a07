#include "manager/routing/subnet.h"

#include "manager/routing/adopted.h"
#include "model/link.h"
#include "model/query/tiers.h"

/* Packets take a new route at once, so its links must be Active by then. */
static void activate_trunks(const struct graph *graph)
{
	fabric_write_begin(graph->fabric);
	for (uint32_t i = 0; i < graph->count; i++)
		for_each_edge(edge, &graph->vertices[i])
			if (edge_port(graph, &graph->vertices[i], edge)->state != PORT_ACTIVE)
				port_activate(graph->fabric,
				              edge_port(graph, &graph->vertices[i], edge));
	fabric_write_end(graph->fabric);
}

void subnet_update(struct subnet *subnet)
{
	struct fabric *fabric = subnet->fabric;

	if (subnet->cables_changed) {
		graph_free(&subnet->graph);
		graph_init(&subnet->graph, fabric);
	}
	if (subnet->lids_changed) {
		fabric_write_begin(fabric);
		subnet->lacks_lids = !lids_assign(&subnet->lids, fabric);
		fabric_write_end(fabric);
		routes_forget(&subnet->routes);
	}
	order_free(&subnet->order);
	order_init(&subnet->order, &subnet->graph, true);
	subnet->cables_changed = subnet->lids_changed = false;
	/* Routing yields, and what changes meanwhile needs another update. */
	if (subnet->needs_routes) {
		subnet->needs_routes = false;
		activate_trunks(&subnet->graph);
		subnet->lacks_routes = fabric->image->routing == ROUTING_ADOPTED
		                               ? !adopted_update(subnet)
		                               : !routes_update(&subnet->routes, subnet);
		fabric_emit(fabric, fabric->ports, EVENT_REROUTED);
		task_report(&fabric->task, nullptr, 0, 0);
	}
}

void subnet_init(struct subnet *subnet, struct fabric *fabric, uint32_t first_lid)
{
	const struct profile *profile = node_profile(fabric->nodes);
	uint32_t table_size = profile->linear_cap ?: profiles[profile->switch_profile].linear_cap;
	struct image *image = fabric_image(fabric);
	bool has_tables = false;

	for_each_switch(node, fabric) {
		if (!node_layer(node)->has_manager)
			continue;
		table_size = MIN(table_size, node->specs.sizes.linear);
		has_tables |= node->linear.size;
	}
	*subnet = (struct subnet){ fabric, .lids = { .first = first_lid, .last = table_size - 1 },
		                   .cables_changed = true, .lids_changed = true };
	subnet_update(subnet);
	if (has_tables && image->routing != ROUTING_FOREIGN) {
		routes_resume(&subnet->routes, &subnet->graph);
		return;
	}
	if (has_tables)
		adopted_begin(subnet);
	image->routing = has_tables ? ROUTING_ADOPTED : ROUTING_BUILTIN;
	subnet->needs_routes = true;
	subnet_update(subnet);
}

void subnet_free(struct subnet *subnet)
{
	islands_free(&subnet->islands);
	lids_free(&subnet->lids);
	routes_forget(&subnet->routes);
	order_free(&subnet->order);
	graph_free(&subnet->graph);
}

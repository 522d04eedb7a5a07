/* The manager notices what has changed, and puts the fabric right in a sweep. */
#include "manager/internal.h"
#include "manager/routing/route.h"
#include "model/link.h"
#include "model/query/tiers.h"
#include "net/walk.h"

/* Packets take a new route at once, so its links must be Active by then. */
static void activate_trunks(struct fabric *fabric)
{
	fabric_write_begin(fabric);
	for_each_switch(node, fabric)
		for_each_port_of(port, fabric, node)
			if (port_is_trunk(fabric, port))
				port_activate(fabric, port);
	fabric_write_end(fabric);
}

/* Readers wait only while a sweep writes, so the slow work is done between its writes. */
static void sweep(struct manager *manager)
{
	struct subnet *subnet = &manager->subnet;
	struct fabric *fabric = subnet->fabric;

	/* The manager need not hear of its own changes. */
	fabric_unobserve(fabric, &manager->observer);
	if (manager->cables_changed) {
		graph_free(&subnet->graph);
		graph_init(&subnet->graph, fabric);
	}
	if (manager->lids_changed) {
		fabric_write_begin(fabric);
		manager->lacks_lids = !lids_assign(&subnet->lids, fabric);
		fabric_write_end(fabric);
		routes_forget(&manager->routes);
	}
	order_free(&subnet->order);
	order_init(&subnet->order, &subnet->graph, true);
	if (manager->needs_routes) {
		activate_trunks(fabric);
		manager->lacks_routes = !routes_update(&manager->routes, subnet);
	}
	islands_free(&subnet->islands);
	islands_find(fabric, &subnet->islands);

	fabric_write_begin(fabric);
	sm_ports_update(manager);
	groups_update(&manager->sa);
	if (fabric_layer(fabric)->configure)
		fabric_layer(fabric)->configure(fabric);
	ports_activate(fabric, fabric_layer(fabric));
	fabric_write_end(fabric);
	manager->cables_changed = manager->lids_changed = manager->needs_routes = false;
	fabric_observe(fabric, &manager->observer);
}

bool manager_is_coping(const struct manager *manager, struct error *error)
{
	if (manager->lacks_lids)
		return error_set(
			error,
			"with their LMC, the ports need more LIDs than those from %#x to %#x",
			manager->subnet.lids.first, manager->subnet.lids.last);
	return !manager->lacks_routes ||
	       error_set(error, "some routes would cross more than %d switches", WALK_MAX_SWITCHES);
}

static void sweep_due(struct timer *timer)
{
	sweep(container_of(timer, struct manager, sweep));
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct manager *manager = container_of(observer, struct manager, observer);

	manager->cables_changed |= event == EVENT_CABLE_CHANGE;
	if (event == EVENT_LID_CHANGE || event == EVENT_CABLE_CHANGE)
		manager->lids_changed = manager->needs_routes = true;
	else if (event != EVENT_LINK_UP && event != EVENT_LINK_DOWN && event != EVENT_POWER)
		return;
	/* A host whose link is down keeps its routes, so its packets are lost at that link. */
	else if (port_is_external(manager->subnet.fabric, port) &&
	         port_is_trunk(manager->subnet.fabric, port))
		manager->needs_routes = true;
	timer_start(&manager->sim->timers, &manager->sweep, 0);
}

struct manager *manager_start(struct sim *sim, uint32_t first_lid, struct error *error)
{
	const struct profile *profile = node_profile(sim->fabric->nodes);
	uint32_t table_size = profile->linear_cap ?: profiles[profile->switch_profile].linear_cap;
	struct manager *manager = NEW(struct manager, 1);

	*manager = (struct manager){
		.sim = sim,
		.subnet = { sim->fabric, .lids = { .first = first_lid, .last = table_size - 1 } },
		.sa.subnet = &manager->subnet,
		.observer.notify = notify,
		.sweep.expired = sweep_due,
		.cables_changed = true,
		.lids_changed = true,
		.needs_routes = true,
	};
	groups_init(&manager->sa);
	sweep(manager);
	if (manager_is_coping(manager, error))
		return manager;
	manager_stop(manager);
	return nullptr;
}

void manager_stop(struct manager *manager)
{
	fabric_unobserve(manager->subnet.fabric, &manager->observer);
	timer_stop(&manager->sim->timers, &manager->sweep);
	fabric_write_begin(manager->subnet.fabric);
	sm_ports_close(manager);
	fabric_write_end(manager->subnet.fabric);
	groups_free(&manager->sa);
	islands_free(&manager->subnet.islands);
	lids_free(&manager->subnet.lids);
	routes_forget(&manager->routes);
	order_free(&manager->subnet.order);
	graph_free(&manager->subnet.graph);
	free(manager);
}

/* Sweeps: noticing what has changed, and putting the fabric right. */
#include "manager/internal.h"
#include "manager/routing/route.h"
#include "model/link.h"
#include "model/query/tiers.h"
#include "model/tables.h"
#include "net/walk.h"

void activate_ports(struct fabric *fabric, bool of_ethernet)
{
	for_each_port(port, fabric) {
		if (port->state == PORT_ACTIVE || port_is_ethernet(fabric, port) != of_ethernet)
			continue;
		if (port->state == PORT_INIT)
			port_advance(fabric, port, PORT_ARMED);
		if (port->state == PORT_ARMED)
			port_advance(fabric, port, PORT_ACTIVE);
	}
	for_each_switch(node, fabric)
		node->port_state_change &= node_is_ethernet(node) != of_ethernet;
}

/*
 * A partition for data; and each switch port is told the LID on it, which the next manager checks.
 */
static void configure_opa_ports(struct fabric *fabric)
{
	for_each_port(port, fabric) {
		struct port *peer = port_peer(fabric, port);

		if (port_is_external(fabric, port))
			continue;
		if (!*pkey_table(fabric, port)) {
			*pkey_table_edit(fabric, port) = PKEY_APPLICATIONS;
			fabric_emit(fabric, port, EVENT_PKEY_CHANGE);
		}
		if (peer && port_is_external(fabric, peer))
			opa_port_edit(fabric, peer)->attached_lid = port_end(fabric, port)->lid;
	}
}

static bool readdress(struct manager *manager)
{
	bool ok = lids_assign(&manager->lids, manager->fabric);

	/* A LID that was given up must not keep its routes. */
	for (uint32_t i = 0; i < manager->graph.count; i++)
		manager->graph.vertices[i].node->linear.size = 0;
	free(manager->is_usual);
	manager->is_usual = NULL;
	return ok;
}

static void sweep(struct manager *manager)
{
	struct fabric *fabric = manager->fabric;

	/* It has no need to hear of its own doings. */
	fabric_unobserve(fabric, &manager->observer);
	fabric_write_begin(fabric);
	if (manager->cables_changed) {
		graph_free(&manager->graph);
		graph_init(&manager->graph, fabric);
	}
	if (manager->lids_changed)
		manager->lacks_lids = !readdress(manager);
	order_free(&manager->order);
	order_init(&manager->order, &manager->graph, true);
	if (manager->needs_routes)
		manager->lacks_routes = !route(&manager->graph, &manager->order, manager->lids.top,
		                               &manager->is_usual);
	islands_free(&manager->islands);
	islands_find(fabric, &manager->islands);
	sm_ports_update(manager);
	groups_update(manager);
	if (fabric_is_opa(fabric))
		configure_opa_ports(fabric);
	activate_ports(fabric, false);
	manager->cables_changed = manager->lids_changed = manager->needs_routes = false;
	fabric_write_end(fabric);
	fabric_observe(fabric, &manager->observer);
}

bool manager_is_coping(const struct manager *manager, struct error *error)
{
	if (manager->lacks_lids)
		return error_set(
			error,
			"with their LMC, the ports need more LIDs than those from %#x to %#x",
			manager->lids.first, manager->lids.last);
	return !manager->lacks_routes ||
	       error_set(error, "some routes would cross more than %d switches", WALK_MAX_SWITCHES);
}

static void sweep_due(struct timer *timer)
{
	sweep(container_of(timer, struct manager, sweep));
}

static void notify(struct observer *observer, struct port *port, enum port_event event)
{
	struct manager *manager = container_of(observer, struct manager, observer);

	manager->cables_changed |= event == EVENT_CABLE_CHANGE;
	if (event == EVENT_LID_CHANGE || event == EVENT_CABLE_CHANGE)
		manager->lids_changed = manager->needs_routes = true;
	else if (event != EVENT_LINK_UP && event != EVENT_LINK_DOWN && event != EVENT_POWER)
		return;
	/*
	 * A host keeps its routes while its link is down, so packets for it are lost right there.
	 */
	else if (port_is_external(manager->fabric, port) && port_is_trunk(manager->fabric, port))
		manager->needs_routes = true;
	timer_start(&manager->service->timers, &manager->sweep, 0);
}

struct manager *manager_start(struct mad_service *service, uint32_t first_lid, struct error *error)
{
	struct manager *manager = NEW(struct manager, 1);

	*manager = (struct manager){
		.fabric = service->fabric,
		.service = service,
		.observer.notify = notify,
		.sweep.expired = sweep_due,
		.lids = { .first = first_lid,
		          .last = fabric_is_opa(service->fabric)
		                          ? profiles[PROFILE_OPA_SWITCH].linear_cap - 1
		                          : LID_UNICAST_MAX },
		.cables_changed = true,
		.lids_changed = true,
		.needs_routes = true,
	};
	groups_init(manager);
	sweep(manager);
	if (manager_is_coping(manager, error))
		return manager;
	manager_stop(manager);
	return NULL;
}

void manager_stop(struct manager *manager)
{
	fabric_unobserve(manager->fabric, &manager->observer);
	timer_stop(&manager->service->timers, &manager->sweep);
	fabric_write_begin(manager->fabric);
	sm_ports_close(manager);
	fabric_write_end(manager->fabric);
	groups_free(manager);
	islands_free(&manager->islands);
	lids_free(&manager->lids);
	free(manager->is_usual);
	order_free(&manager->order);
	graph_free(&manager->graph);
	free(manager);
}

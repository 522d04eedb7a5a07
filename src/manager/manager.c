/* The manager notices what has changed, and puts the fabric right in a sweep. */
#include "manager/internal.h"
#include "model/link.h"
#include "model/query/tiers.h"
#include "net/walk.h"

/* It ends a sweep, once the subnet has its LIDs and routes. */
static void bring_up(struct manager *manager)
{
	struct subnet *subnet = &manager->subnet;
	struct fabric *fabric = subnet->fabric;

	islands_free(&subnet->islands);
	islands_find(fabric, &subnet->islands);

	fabric_write_begin(fabric);
	sm_ports_update(manager);
	groups_update(&manager->sa);
	if (fabric_layer(fabric)->configure)
		fabric_layer(fabric)->configure(fabric);
	ports_activate(fabric, fabric_layer(fabric));
	fabric_write_end(fabric);
	manager->is_sweeping = false;
}

bool manager_is_coping(const struct manager *manager, struct error *error)
{
	if (manager->subnet.lacks_lids)
		return error_set(
			error,
			"with their LMC, the ports need more LIDs than those from %#x to %#x",
			manager->subnet.lids.first, manager->subnet.lids.last);
	return !manager->subnet.lacks_routes ||
	       error_set(error, "some routes would cross more than %d switches", WALK_MAX_SWITCHES);
}

static void sweep(struct timer *timer)
{
	struct manager *manager = container_of(timer, struct manager, sweep);

	manager->is_sweeping = true;
	subnet_update(&manager->subnet);
	bring_up(manager);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct manager *manager = container_of(observer, struct manager, observer);

	/* The manager need not hear of its own changes. */
	if (manager->is_sweeping && !manager->sim->fabric->task.is_yielding)
		return;
	manager->subnet.cables_changed |= event == EVENT_CABLE_CHANGE;
	if (event == EVENT_LID_CHANGE || event == EVENT_CABLE_CHANGE)
		manager->subnet.lids_changed = manager->subnet.needs_routes = true;
	else if (event != EVENT_LINK_UP && event != EVENT_LINK_DOWN && event != EVENT_POWER)
		return;
	/* A host whose link is down keeps its routes, so its packets are lost at that link. */
	else if (port_is_external(manager->subnet.fabric, port) &&
	         port_is_trunk(manager->subnet.fabric, port))
		manager->subnet.needs_routes = true;
	timer_start(&manager->sim->task_timers, &manager->sweep, 0);
}

struct manager *manager_start(struct sim *sim, uint32_t first_lid, struct error *error)
{
	struct manager *manager = NEW(struct manager, 1);

	*manager = (struct manager){
		.sim = sim,
		.sa.subnet = &manager->subnet,
		.observer.notify = notify,
		.sweep.expired = sweep,
		.is_sweeping = true,
	};
	fabric_observe(sim->fabric, &manager->observer);
	subnet_init(&manager->subnet, sim->fabric, first_lid);
	groups_init(&manager->sa);
	bring_up(manager);
	if (manager_is_coping(manager, error))
		return manager;
	manager_stop(manager);
	return nullptr;
}

void manager_stop(struct manager *manager)
{
	fabric_unobserve(manager->subnet.fabric, &manager->observer);
	timer_stop(&manager->sim->task_timers, &manager->sweep);
	fabric_write_begin(manager->subnet.fabric);
	sm_ports_close(manager);
	fabric_image(manager->subnet.fabric)->routing = ROUTING_FOREIGN;
	fabric_write_end(manager->subnet.fabric);
	groups_free(&manager->sa);
	subnet_free(&manager->subnet);
	free(manager);
}

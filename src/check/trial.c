#include "check/trial.h"

#include "manager/routing/ethernet.h"
#include "model/link.h"

void partitions_ignore(struct fabric *fabric)
{
	for_each_port(port, fabric)
		if (port->enforce_inbound || port->enforce_outbound)
			port->enforce_inbound = port->enforce_outbound = false;
}

void trial_begin(struct trial *trial, struct fabric *fabric)
{
	*trial = (struct trial){ fabric };
	if (fabric_layer(fabric)->has_manager)
		subnet_init(&trial->subnet, fabric, 1);
	ports_activate(fabric, fabric_layer(fabric));
}

void trial_end(struct trial *trial)
{
	subnet_free(&trial->subnet);
}

static void take_down(struct fabric *fabric, const struct port *port)
{
	port_edit(fabric, port)->state = PORT_DOWN;
	if (port->peer != NONE)
		port_at(fabric, port->peer)->state = PORT_DOWN;
}

void outage_apply(struct fabric *fabric, struct outage outage)
{
	if (!outage.node) {
		take_down(fabric, outage.port);
		return;
	}
	node_edit(fabric, outage.node)->faults.is_off = true;
	for (unsigned number = node_first_port_number(outage.node);
	     number <= outage.node->port_count; number++)
		take_down(fabric, node_port(fabric, outage.node, number));
}

/* A side network's nodes come last. */
void trial_learn_distances(const struct trial *trial)
{
	if (!node_layer(&trial->fabric->nodes[trial->fabric->size.nodes - 1])->has_manager)
		ethernet_learn_distances(trial->fabric);
}

void trial_reroute(struct trial *trial)
{
	if (trial->subnet.fabric) {
		trial->subnet.needs_routes = true;
		subnet_update(&trial->subnet);
	}
	trial_learn_distances(trial);
}

#include "model/power.h"

#include <string.h>

#include "model/congestion.h"
#include "model/extras.h"
#include "model/link.h"
#include "model/tables.h"

#define ERROR_THRESHOLD_INITIAL 8

void port_reset_settings(const struct fabric *fabric, struct port *port)
{
	const struct node *node = port_node(fabric, port);

	port->widths_enabled = port->widths_supported;
	port->speeds_enabled = port->speeds_supported;
	port->state = PORT_DOWN;
	port->phys_state = port->link_down_default = PHYS_POLLING;
	port->neighbor_mtu = MTU_4096;
	port->operational_vls = port_specs(fabric, port).vl_cap;
	port->phy_error_threshold = port->overrun_threshold = ERROR_THRESHOLD_INITIAL;
	port->vl_high_limit = port->vl_stall_count = port->head_of_queue_life = 0;
	port->fec_disabled = 0;
	port->enforce_inbound = port->enforce_outbound = false;
	port->filter_raw_inbound = port->filter_raw_outbound = false;
	if (!port->number) {
		port->phys_state = PHYS_LINK_UP;
		port->state = node->enhanced_port0 || node_has(node, TRAIT_MANAGED_PORT0)
		                      ? PORT_INIT
		                      : PORT_ACTIVE;
	}
}

void end_port_reset(const struct node *node, struct end_port *end)
{
	*end = (struct end_port){
		.guid = end->guid,
		.guids = end->guids,
		.capabilities2 = end->capabilities2,
		.gid_prefix = GID_PREFIX_DEFAULT,
		.capabilities = node->specs.capabilities,
		.subnet_timeout = node_has(node, TRAIT_HOST_AGENTS) ? 0 : SUBNET_TIMEOUT_USUAL,
	};
}

static void forget_address(struct fabric *fabric, struct port *port)
{
	struct end_port *end = port_end(fabric, port);

	port_set_lid(fabric, port, 0, 0);
	end_port_reset(port_node(fabric, port), end);
	for (unsigned i = 1; end->guids && i < GUID_MAX_ENTRIES; i++)
		guid_table_set(fabric, end, i, 0);
	if (port_extras(fabric, port)->congestion)
		memset(congestion_edit(fabric, port), 0, sizeof(struct congestion));
}

static void boot(struct fabric *fabric, struct node *node)
{
	/* An Ethernet device reads its settings from a file, and learns its routes again. */
	bool forgets = node_layer(node)->has_manager;

	for (unsigned number = node_first_port_number(node); number <= node->port_count; number++) {
		struct port *port = node_port(fabric, node, number);

		port_reset_settings(fabric, port);
		port_clear_all_counters(fabric, port);
		port->fall_cause = FALL_NEVER;
		port_tables_reset(fabric, port);
		if (port_layer(port)->port_booted)
			port_layer(port)->port_booted(fabric, port);
		if (forgets && !port_is_external(fabric, port))
			forget_address(fabric, port);
	}
	hardware_boot(fabric, node);
	if (forgets && node_is_switch(node))
		forwarding_tables_reset(fabric, node);
}

void node_set_power(struct fabric *fabric, struct node *node, bool on)
{
	if (node->faults.is_off != on)
		return;
	node_faults_edit(fabric, node)->is_off = !on;
	if (on)
		boot(fabric, node);
	for_each_port_of(port, fabric, node)
		link_restart(fabric, port, on ? PHYS_POLLING : PHYS_DISABLED);
	if (!on && node_is_switch(node))
		node_port(fabric, node, 0)->state = PORT_DOWN;
	fabric_emit(fabric, node_port(fabric, node, node_first_port_number(node)), EVENT_POWER);
	node_train_links(fabric, node, false);
}

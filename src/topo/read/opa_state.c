/* A snapshot also tells how each port is doing, which goes straight into the image. */
#include "model/opa.h"
#include "model/seats.h"
#include "topo/read/opa_links.h"
#include "topo/sickness.h"

static void store_port(struct fabric *fabric, struct port *port, const struct xml_facts *facts,
                       bool has_active_link)
{
	port->widths_supported |= facts->widths_supported;
	port->widths_enabled =
		facts->widths_enabled & port->widths_supported ?: port->widths_supported;
	port->enforce_inbound = facts->enforces_inbound;
	port->enforce_outbound = facts->enforces_outbound;
	if (port->peer != NONE && facts->widths_working)
		port->rate.width = MIN(port->rate.width, top_bit(facts->widths_working));
	if (port->number && (facts->state == PORT_DOWN || has_active_link))
		port_hold_state(fabric, port, facts->state, facts->phys_state);
}

static void store_ports(const struct opa_xml *xml, struct fabric *fabric)
{
	bool has_active_link = false;

	array_for_each(facts, &xml->ports)
		has_active_link |= facts->number && facts->state == PORT_ACTIVE;
	array_for_each(record, &xml->nodes) {
		const struct node *node = &fabric->nodes[record->drafted->index];

		for (size_t i = 0; i < record->port_count; i++) {
			const struct xml_facts *facts = &xml->ports.items[record->first_port + i];

			if (node_has_port(node, facts->number))
				store_port(fabric, node_port(fabric, node, facts->number), facts,
				           has_active_link);
		}
	}
	for_each_port(port, fabric) {
		const struct port *peer = port_peer(fabric, port);

		if (port_starts_cable(fabric, port))
			link_hold_rate(fabric, port,
			               (struct rate){ MIN(port->rate.width, peer->rate.width),
			                              port->rate.speed });
	}
}

void opa_xml_store_state(const struct opa_xml *xml, const struct draft *draft)
{
	struct fabric *fabric = draft->fabric;

	store_ports(xml, fabric);
	array_for_each(entry, &xml->tables.entries)
		xml_entry_store(fabric,
		                node_at(fabric, xml->nodes.items[entry->node].drafted->index),
		                entry);
	if (xml->seat.node)
		seat_add(fabric, draft_port(draft, &xml->seat), xml->manager.priority, true);
}

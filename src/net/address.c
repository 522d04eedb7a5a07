#include "net/address.h"

int port_gid_index(const struct fabric *fabric, const struct port *port, struct gid gid)
{
	for (int index = 0; gid.guid && index < port_node(fabric, port)->specs.guid_cap; index++) {
		struct gid own = port_gid(fabric, port, index);

		if (own.guid == gid.guid && !port_gid_is_v1_twin(fabric, port, index) &&
		    (gid.prefix == own.prefix || gid.prefix == GID_PREFIX_DEFAULT))
			return index;
	}
	return -1;
}

const struct port *port_with_gid(const struct fabric *fabric, struct gid gid)
{
	for_each_node(node, fabric)
		for_each_end_port_of(port, fabric, node)
			if (!node_is_switch(node) && port_gid_index(fabric, port, gid) >= 0)
				return port;
	return nullptr;
}

const struct port *port_with_lid(const struct fabric *fabric, const struct port *like, uint32_t lid)
{
	for_each_node(node, fabric)
		for_each_end_port_of(port, fabric, node)
			if (port->layer == like->layer &&
			    end_port_has_lid(port_end(fabric, port), lid))
				return port;
	return nullptr;
}

void packet_restore_grh(const struct fabric *fabric, const struct port *at, struct packet *packet)
{
	struct gid own;

	if (packet->has_grh || !packet_is_16b(packet))
		return;
	own = port_gid(fabric, at, 0);
	packet->has_grh = true;
	packet->grh = (struct grh){ .source = { own.prefix, GID_HOLDS_LID | packet->slid },
		                    .destination = own,
		                    .hop_limit = 1 };
}

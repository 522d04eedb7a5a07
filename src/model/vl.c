#include "model/vl.h"

#include <string.h>

static bool inputs_are_alike(const struct fabric *fabric, const struct port *output, unsigned a,
                             unsigned b)
{
	if (!port_layer(output)->has_scs)
		return sl_to_vl_map(fabric, output, a) == sl_to_vl_map(fabric, output, b);
	return !memcmp(sc_to_sc(fabric, output, a), sc_to_sc(fabric, output, b),
	               sizeof(struct sc_map));
}

bool vls_are_alike(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	if (port_data_vls(fabric, a) != port_data_vls(fabric, b))
		return false;
	for (unsigned sl = 0; sl < port_layer(a)->sl_count; sl++) {
		unsigned vl = port_first_vl(fabric, a, sl);

		if (port_tag_for(fabric, a, sl) != port_tag_for(fabric, b, sl) ||
		    vl != port_first_vl(fabric, b, sl) ||
		    port_lacks_credits(fabric, a, vl) != port_lacks_credits(fabric, b, vl) ||
		    port_mtu(fabric, a, vl) != port_mtu(fabric, b, vl))
			return false;
	}
	for_each_port_of(out, fabric, &fabric->nodes[a->peer_node])
		if (!inputs_are_alike(fabric, out, a->peer_number, b->peer_number))
			return false;
	return true;
}

bool port_serves_vl(const struct fabric *fabric, const struct port *port, unsigned vl)
{
	const struct vl_arbitration *tables = vl_arbitration(fabric, port);

	if (!port->vl_arbitration || port->operational_vls == VL_0)
		return true;
	for (unsigned i = 0; i < VL_ARBITRATION_MAX_ENTRIES; i++)
		if ((tables->high[i].vl == vl && tables->high[i].weight) ||
		    (tables->low[i].vl == vl && tables->low[i].weight))
			return true;
	return false;
}

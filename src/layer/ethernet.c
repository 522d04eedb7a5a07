/*
 * On Ethernet each port has a LID that no program sees, and its MAC and IP addresses follow from
 * that. A switch's table holds its distance to each LID.
 */
#include "net/walk.h"

#define IPV4_NETWORK UINT64_C(0xffff0a000000) /* This is ::ffff:10.0.0.0. */
#define HOST_BITS    0xffffff

static struct gid ethernet_gid(uint32_t lid, unsigned index)
{
	uint64_t mac = mac_of(lid);
	uint64_t eui64 = (mac >> 24 ^ 0x020000) << 40 | UINT64_C(0xfffe) << 24 | (mac & HOST_BITS);

	if (index == 0)
		return (struct gid){ GID_PREFIX_DEFAULT, eui64 };
	return (struct gid){ 0, index == 1 ? IPV4_NETWORK | lid : 0 };
}

static uint32_t resolve(struct gid gid)
{
	uint32_t lid = gid.guid & HOST_BITS;

	if (gid_is_multicast(gid))
		return LID_MULTICAST;
	return gid_equal(gid, ethernet_gid(lid, gid_is_ipv4(gid))) ? lid : 0;
}

static struct gid gid(const struct fabric *fabric, const struct port *port, unsigned index)
{
	return ethernet_gid(port_end(fabric, port)->lid,
	                    port_has(fabric, port, TRAIT_MLX5_ROCE) ? index / 2 : index);
}

static bool leads_closer(const struct fabric *fabric, const struct port *port, uint32_t lid,
                         unsigned distance)
{
	const struct node *next = node_at(fabric, port->peer == NONE ? NONE : port->peer_node);

	if (!next || node_is_switch(next))
		return next && port->state == PORT_ACTIVE &&
		       linear_table_get(fabric, next, lid) == distance - 1;
	return distance == 1 && port_end(fabric, port_peer(fabric, port) ?: port)->lid == lid;
}

/* Every port on a shortest path gets an equal share. */
static void equal_cost_route(const struct fabric *fabric, const struct node *node, uint32_t dlid,
                             struct route *route)
{
	unsigned distance = linear_table_get(fabric, node, dlid);

	for_each_port_of(port, fabric, node)
		if (distance != NO_ROUTE && leads_closer(fabric, port, dlid, distance))
			route_add(route, port->number, 1);
}

/* clang-format off */
const struct link_layer ethernet_layer = {
	.name = "Ethernet", .sysfs_name = "Ethernet", .protocol = "roce", .gid_type = "RoCE v2",
	.dialect = DIALECT_IB, .last_lid = LID_UNICAST_MAX,
	.manager_pkey = PKEY_DEFAULT, .agent_pkey = PKEY_DEFAULT, .data_pkey = PKEY_DEFAULT,
	.switch_latency_ns = 500, .bad_blocks = CTR_SYMBOL_ERRORS,
	.word_bytes = 4, .header_bytes = ETHERNET_BYTES + CRC_BYTES + IPV4_BYTES + UDP_BYTES,
	.header_multiple = 1,
	.sl_count = 16, .top_mtu = MTU_4096, .low_speed = SPEED_SDR, .top_speed = SPEED_XDR,
	.down_state = PHYS_DISABLED, .congestion_events = 15,
	.needs_grh = true,
	.gid = gid, .resolve = resolve, .route = equal_cost_route,
};

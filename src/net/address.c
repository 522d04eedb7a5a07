#include "net/address.h"

#include "model/tables.h"

#define IPV4_NETWORK UINT64_C(0xffff0a000000) /* ::ffff:10.0.0.0 */
#define HOST_BITS    0xffffff

static struct gid ethernet_gid(uint32_t lid, unsigned index)
{
	uint64_t mac = mac_of(lid);
	uint64_t eui64 = (mac >> 24 ^ 0x020000) << 40 | UINT64_C(0xfffe) << 24 | (mac & HOST_BITS);

	if (index == 0)
		return (struct gid){ GID_PREFIX_DEFAULT, eui64 };
	return (struct gid){ 0, index == 1 ? IPV4_NETWORK | lid : 0 };
}

struct gid port_gid(const struct fabric *fabric, const struct port *port, unsigned index)
{
	const struct end_port *end = port_end(fabric, port);

	if (port_is_ethernet(fabric, port))
		return ethernet_gid(end->lid, index);
	if (index >= port_profile(fabric, port)->guid_cap)
		return (struct gid){ 0 };
	if (port->is_opa && index == 1 && end->lid)
		return (struct gid){ end->gid_prefix, GID_HOLDS_LID | end->lid };
	return (struct gid){ end->gid_prefix, guid_table_get(fabric, end, index) };
}

uint32_t ethernet_resolve(struct gid gid)
{
	uint32_t lid = gid.guid & HOST_BITS;

	return gid_equal(gid, ethernet_gid(lid, gid_is_ipv4(gid))) ? lid : 0;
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

#include "net/address.h"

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

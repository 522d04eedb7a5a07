/* What a port checks before it passes a packet on, or hands it to a queue pair. */
#include "model/extras.h"
#include "model/tables.h"
#include "net/address.h"
#include "net/walk.h"

bool walk_survives(struct walk *walk)
{
	walk->met_loss = true;
	if (walk->chance &&
	    random_fraction(walk->chance) < port_extras(walk->fabric, walk->ingress)->loss)
		return walk_drop(walk, walk->ingress, DROP_DAMAGED);
	return true;
}

/* A full entry is preferred. */
static bool find_pkey(struct walk *walk, uint16_t pkey)
{
	const uint16_t *table = pkey_table(walk->fabric, walk->port);
	unsigned size = pkey_table_size(walk->fabric, walk->port);
	bool found = false;

	for (unsigned i = 0; pkey_base(pkey) && i < size; i++) {
		if (!pkeys_may_talk(table[i], pkey))
			continue;
		walk->pkey_index = i;
		found = true;
		if (table[i] & PKEY_FULL_MEMBER)
			break;
	}
	return found;
}

static bool find_gid(struct walk *walk, struct gid gid)
{
	unsigned size = port_profile(walk->fabric, walk->port)->guid_cap;

	for (walk->gid_index = 0; gid.guid && walk->gid_index < size; walk->gid_index++) {
		struct gid own = port_gid(walk->fabric, walk->port, walk->gid_index);

		if (own.guid == gid.guid &&
		    (gid.prefix == own.prefix || gid.prefix == GID_PREFIX_DEFAULT))
			return true;
	}
	return false;
}

bool walk_receive(struct walk *walk, const struct packet *packet)
{
	walk->pkey_index = 0;
	walk->gid_index = 0;
	walk->sl = packet_is_smp(packet) ? packet->sl
	                                 : port_sl_for(walk->fabric, walk->port, walk->tag);
	if (packet_is_smp(packet) != (packet->destination_qp == QP_SMI))
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	if (packet_is_smp(packet))
		return !packet->is_opa || walk_receive_opa_mad(walk, packet);
	if (lid_is_multicast(packet->dlid) != (packet->destination_qp == QP_MULTICAST))
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	if (lid_is_multicast(packet->dlid)
	            ? !packet->has_grh || !gid_is_multicast(packet->grh.destination)
	            : packet->has_grh && !find_gid(walk, packet->grh.destination))
		return walk_drop(walk, walk->port, DROP_WRONG_GID);
	if (packet->is_opa && packet->destination_qp == QP_GSI)
		return walk_receive_opa_mad(walk, packet);
	if (packet->is_opa && !walk->looped && packet->slid == LID_PERMISSIVE)
		return walk_drop(walk, walk->port, DROP_PERMISSIVE);
	if (!find_pkey(walk, packet->pkey))
		return walk_drop(walk, walk->port, DROP_BAD_PKEY);
	return true;
}

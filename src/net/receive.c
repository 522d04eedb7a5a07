/* A port makes these checks before it passes a packet on, or hands it to a queue pair. */
#include "net/receive.h"

#include "model/noise.h"
#include "model/opa.h"
#include "model/tables.h"
#include "net/address.h"
#include "net/walk.h"

bool walk_survives(struct walk *walk)
{
	walk->met_loss = true;
	if (walk->chance && random_fraction(walk->chance) < port_loss(walk->fabric, walk->ingress))
		return walk_drop(walk, walk->ingress, DROP_DAMAGED);
	return true;
}

/* An entry with full membership is preferred. */
bool walk_check_pkey(struct walk *walk, const struct packet *packet)
{
	uint16_t pkey = packet->pkey;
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
	return found || walk_drop(walk, walk->port, DROP_BAD_PKEY);
}

/* A driver that has the transports leaves the GID to a connection, and a datagram has none. */
static bool takes_gid(struct walk *walk, const struct packet *packet)
{
	int index = port_gid_index(walk->fabric, walk->port, packet->grh.destination);

	walk->gid_index = index < 0 ? GID_INDEX_NONE : index;
	return index >= 0 || (packet->destination_qp > QP_GSI &&
	                      port_has(walk->fabric, walk->port, TRAIT_HOST_VERBS));
}

static bool is_addressed_here(struct walk *walk, const struct packet *packet)
{
	bool is_multicast = lid_is_multicast(packet->dlid);

	if (is_multicast != (packet->destination_qp == QP_MULTICAST))
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	if (is_multicast ? !packet->has_grh || !gid_is_multicast(packet->grh.destination)
	                 : packet->has_grh && !takes_gid(walk, packet))
		return walk_drop(walk, walk->port, DROP_WRONG_GID);
	return true;
}

bool walk_receive(struct walk *walk, const struct packet *packet)
{
	walk->pkey_index = 0;
	walk->gid_index = 0;
	walk->sl = walk->looped || !port_layer(walk->port)->has_scs
	                   ? packet->sl
	                   : port_sl_for(walk->fabric, walk->port, walk->tag);
	if (!packet_is_smp(packet) && !is_addressed_here(walk, packet))
		return false;
	if (unlikely(port_layer(walk->port)->admits))
		return port_layer(walk->port)->admits(walk, packet);
	if (packet_is_smp(packet) != (packet->destination_qp == QP_SMI))
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	return packet_is_smp(packet) || walk_check_pkey(walk, packet);
}

/*
 * A full manager may speak to a limited member, and of the two management keys neither stands in
 * for the other otherwise. A switch holds the full one alone, and hears both by it.
 */
int mad_pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	const uint16_t *table = pkey_table(fabric, port);
	bool is_management = pkey_base(pkey) == PKEY_LIMITED_MANAGER;
	int size = (int)pkey_table_size(fabric, port), fallback = -1;

	for (int slot = 0; slot < size; slot++) {
		if (pkey_base(table[slot]) != pkey_base(pkey))
			continue;
		if (!is_management || table[slot] == pkey)
			return slot;
		if (pkey == PKEY_FULL_MANAGER || !port->number)
			fallback = slot;
	}
	return fallback;
}

int pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	const uint16_t *table = pkey_table(fabric, port);
	int size = (int)pkey_table_size(fabric, port), limited = -1;

	for (int slot = 0; pkey_base(pkey) && slot < size; slot++) {
		if (table[slot] == (pkey | PKEY_FULL_MEMBER))
			return slot;
		if (table[slot] == pkey_base(pkey))
			limited = slot;
	}
	return limited;
}

bool walk_between(struct walk *walk, const struct fabric *fabric, const struct port *from,
                  const struct port *to, struct packet packet)
{
	packet.slid = port_end(fabric, from)->lid;
	packet.dlid += port_end(fabric, to)->lid;
	/* Any QP will do that is not for management. */
	packet.source_qp = packet.destination_qp = QP_GSI + 1;
	packet.layer = from->layer;
	walk_start(walk, fabric, from);
	if (!packet.pkey)
		return walk_drop(walk, from, DROP_NO_PKEY);
	if (!walk_routed(walk, &packet) || !walk_receive(walk, &packet))
		return false;
	return walk->port == to || walk_drop(walk, walk->port, DROP_SHARED_LID);
}

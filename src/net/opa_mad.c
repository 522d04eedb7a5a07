#include "net/opa_mad.h"

#include "wire/smp.h"

/*
 * A full manager may speak to a limited member, and of the two management keys neither stands in
 * for the other otherwise. A switch holds the full one alone, and hears both by it.
 */
int opa_pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey)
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

static bool smp_is_allowed(struct walk *walk, const struct packet *packet)
{
	uint8_t method = packet->payload[MAD_METHOD];
	bool is_manager = port_end(walk->fabric, walk->port)->capabilities & CAP_IS_SM;
	bool needs_full_key = mad_is_get_or_set(packet->payload) || method == METHOD_REPORT ||
	                      method == METHOD_TRAP_REPRESS;

	if (pkey_base(packet->pkey) != PKEY_LIMITED_MANAGER ||
	    !class_is_smp(packet->payload[MAD_CLASS]))
		return walk_drop(walk, walk->port, DROP_NOT_MANAGER);
	if (method == METHOD_GET_RESPONSE || method == METHOD_REPORT_RESPONSE ||
	    (is_manager && !needs_full_key))
		return true;
	if (method == METHOD_TRAP)
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	return packet->pkey == PKEY_FULL_MANAGER || walk_drop(walk, walk->port, DROP_NOT_MANAGER);
}

bool walk_receive_opa_mad(struct walk *walk, const struct packet *packet)
{
	int slot = opa_pkey_slot(walk->fabric, walk->port, packet->pkey);
	bool is_smp = packet_is_smp(packet);

	walk->pkey_index = MAX(slot, 0);
	if (packet->length > MAD_MAX_SIZE)
		return walk_drop(walk, walk->port, DROP_MALFORMED);
	if (walk->looped)
		return true;
	if (is_smp && !smp_is_allowed(walk, packet))
		return false;
	if ((packet->slid == LID_PERMISSIVE || packet->dlid == LID_PERMISSIVE) &&
	    !(is_smp && mad_is_directed(packet->payload)))
		return walk_drop(walk, walk->port, DROP_PERMISSIVE);
	if (!is_smp && walk->tag == SC_MANAGEMENT)
		return walk_drop(walk, walk->port, DROP_WRONG_SC);
	return (slot >= 0 && pkey_base(packet->pkey)) ||
	       walk_drop(walk, walk->port, DROP_UNKNOWN_PKEY);
}

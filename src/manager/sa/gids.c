/* Most queries name ports by GID, so the SA hashes the GUIDs when the first one asks. */
#include "base/random.h"
#include "manager/sa/sa.h"

/* A slot has an end port's index plus 1, or 0. Half are empty, so each search ends soon. */
static uint32_t slot_count(const struct fabric *fabric)
{
	return 2 * fabric->size.end_ports + 1;
}

static uint32_t first_slot(const struct fabric *fabric, uint64_t guid)
{
	return random_mix(guid) % slot_count(fabric);
}

static uint32_t next_slot(const struct fabric *fabric, uint32_t slot)
{
	return (slot + 1) % slot_count(fabric);
}

static uint32_t *hash_guids(const struct fabric *fabric)
{
	uint32_t *slots = NEW(uint32_t, slot_count(fabric));

	for (uint32_t i = 0; i < fabric->size.end_ports; i++) {
		uint32_t slot = first_slot(fabric, fabric->end_ports[i].guid);

		while (slots[slot])
			slot = next_slot(fabric, slot);
		slots[slot] = i + 1;
	}
	return slots;
}

void gids_forget(struct sa *sa)
{
	free(sa->by_guid);
	sa->by_guid = nullptr;
}

const struct port *query_port_by_gid(const struct query *query, struct gid gid)
{
	const struct fabric *fabric = query->fabric;
	struct sa *sa = query->sa;

	if (port_layer(query->sm_port)->gid_has_lid && gid_holds_lid(gid))
		return query_port_by_lid(query, (uint32_t)gid.guid);
	sa->by_guid = sa->by_guid ?: hash_guids(fabric);
	for (uint32_t slot = first_slot(fabric, gid.guid); sa->by_guid[slot];
	     slot = next_slot(fabric, slot)) {
		const struct end_port *end = &fabric->end_ports[sa->by_guid[slot] - 1];

		if (end->guid == gid.guid &&
		    (gid.prefix == end->gid_prefix || gid.prefix == GID_PREFIX_DEFAULT))
			return query_port_by_lid(query, end->lid);
	}
	return nullptr;
}

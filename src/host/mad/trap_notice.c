#include "host/mad/trap_notice.h"

#include "wire/smp.h"

#define NOTICE_259_VALID_FIELDS 0xfc00 /* It marks both LIDs, the P_Key, the SL and both QPs. */
#define NOTICE_259_VALID_GIDS   0x0300

static bool is_sparse(const struct fabric *fabric, const struct port *port)
{
	return port_has(fabric, port, TRAIT_SPARSE_NOTICES);
}

static bool name_trap(struct notice *notice, enum notice_type type, enum trap_number trap)
{
	notice->type = type;
	notice->trap = trap;
	return true;
}

bool notice_of_event(const struct fabric *fabric, const struct port *port, enum port_event event,
                     struct notice *notice)
{
	const struct end_port *end = port_end(fabric, port);

	*notice = (struct notice){ .lid = end->lid, .port = port->number };
	if (event == EVENT_CAPABILITY_CHANGE || !is_sparse(fabric, port)) {
		notice->capabilities = end->capabilities;
		notice->capabilities2 = end->capabilities2;
	}
	switch (event) {
	case EVENT_LINK_UP:
	case EVENT_LINK_DOWN:
		return port_is_external(fabric, port) &&
		       name_trap(notice, NOTICE_URGENT, TRAP_LINK_STATE);
	case EVENT_LANES_LOST:
		return port_is_external(fabric, port) &&
		       name_trap(notice, NOTICE_URGENT, TRAP_LINK_WIDTH);
	case EVENT_INTEGRITY_THRESHOLD ... EVENT_FLOW_CONTROL_TIMEOUT:
		return !is_sparse(fabric, port) &&
		       name_trap(notice, NOTICE_URGENT,
		                 TRAP_LINK_INTEGRITY + event - EVENT_INTEGRITY_THRESHOLD);
	case EVENT_DESCRIPTION_CHANGE:
		notice->other_changes = true;
		notice->change_flags = NOTICE_DESCRIPTION_CHANGED;
		[[fallthrough]];
	case EVENT_CAPABILITY_CHANGE:
		return name_trap(notice, NOTICE_INFORMATION, TRAP_LOCAL_CHANGE);
	case EVENT_SYSTEM_GUID_CHANGE:
		notice->key = port_node(fabric, port)->system_guid;
		return name_trap(notice, NOTICE_INFORMATION, TRAP_SYSTEM_GUID);
	default:
		return false;
	}
}

/* The drivers name their own port, and leave out the last hop of the way back. */
static bool describe_bad_m_key(const struct packet *packet, bool is_drivers, struct notice *notice)
{
	const uint8_t *mad = packet->payload;

	notice->lid = is_drivers ? notice->switch_lid : packet->slid;
	notice->method = mad[MAD_METHOD];
	notice->attribute = mad_attribute(mad);
	notice->modifier = mad_modifier(mad);
	notice->key = mad_key(mad);
	if (mad_is_directed(mad)) {
		struct directed_route route = smp_route(packet->payload);
		unsigned more = !is_drivers;

		notice->is_directed = true;
		notice->other_lid = route.from_lid;
		notice->hop_count = MIN(route.hop_count, sizeof(notice->return_path) - more);
		notice->path_is_cut = notice->hop_count < route.hop_count;
		memcpy(notice->return_path, route.return_path, notice->hop_count + more);
	}
	return name_trap(notice, NOTICE_SECURITY, TRAP_BAD_M_KEY);
}

static bool describe_bad_key(const struct packet *packet, enum trap_number trap, bool has_gids,
                             struct notice *notice)
{
	notice->lid = packet->slid;
	notice->other_lid = packet->dlid;
	notice->key = trap == TRAP_BAD_QKEY ? packet->qkey : packet->pkey;
	notice->sl = packet->sl;
	notice->source_qp = packet->source_qp;
	notice->destination_qp = packet->destination_qp;
	notice->valid_fields = NOTICE_259_VALID_FIELDS;
	if (has_gids) {
		notice->source = packet->grh.source;
		notice->destination = packet->grh.destination;
		notice->valid_fields |= NOTICE_259_VALID_GIDS;
	}
	return name_trap(notice, NOTICE_SECURITY, trap);
}

bool notice_of_drop(const struct fabric *fabric, struct drop drop, const struct packet *packet,
                    struct notice *notice)
{
	bool has_gids = packet->has_grh && !is_sparse(fabric, drop.port);

	*notice = (struct notice){ .switch_lid = port_end(fabric, drop.port)->lid,
		                   .port = drop.port->number };
	switch (drop.reason) {
	case DROP_BAD_M_KEY:
	case DROP_BAD_M_KEYS:
		return describe_bad_m_key(packet, is_sparse(fabric, drop.port), notice);
	case DROP_BAD_PKEY:
	case DROP_LOOPED_PKEY:
		return describe_bad_key(packet, TRAP_BAD_PKEY, has_gids, notice);
	case DROP_BAD_QKEY:
		return describe_bad_key(packet, TRAP_BAD_QKEY, has_gids, notice);
	case DROP_INBOUND_PKEY:
	case DROP_OUTBOUND_PKEY:
		return describe_bad_key(packet, TRAP_BAD_PKEY_AT_SWITCH, has_gids, notice);
	default:
		return false;
	}
}

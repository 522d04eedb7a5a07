/* Omni-Path decides by P_Keys who may manage a port, and settles a link's CRC as it trains. */
#include "layer/omni_path_errors.h"
#include "model/congestion.h"
#include "model/counters/waiting.h"
#include "model/opa.h"
#include "net/receive.h"
#include "net/walk.h"
#include "wire/smp.h"

static struct gid gid(const struct fabric *fabric, const struct port *port, unsigned index)
{
	const struct end_port *end = port_end(fabric, port);

	if (index == 1 && end->lid && port_node(fabric, port)->specs.guid_cap > 1)
		return (struct gid){ end->gid_prefix, GID_HOLDS_LID | end->lid };
	return infiniband_layer.gid(fabric, port, index);
}

static uint32_t resolve(struct gid gid)
{
	return gid_holds_lid(gid) ? (uint32_t)gid.guid : NONE;
}

static const uint16_t *initial_pkeys(const struct fabric *fabric, const struct port *port)
{
	static const uint16_t managing[PKEY_MAX_ENTRIES] = { 0, PKEY_LIMITED_MANAGER,
		                                             PKEY_FULL_MANAGER };
	static const uint16_t limited[PKEY_MAX_ENTRIES] = { 0, PKEY_LIMITED_MANAGER };

	return node_is_switch(port_node(fabric, port)) || opa_may_manage(fabric, port) ? managing
	                                                                               : limited;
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

static bool mad_is_allowed(struct walk *walk, const struct packet *packet)
{
	int slot = mad_pkey_slot(walk->fabric, walk->port, packet->pkey);
	bool is_smp = packet_is_smp(packet);

	walk->pkey_index = MAX(slot, 0);
	if (is_smp != (packet->destination_qp == QP_SMI))
		return walk_drop(walk, walk->port, DROP_WRONG_QP);
	if (packet->length > MAD_MAX_SIZE)
		return walk_drop(walk, walk->port, DROP_OVERSIZED);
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

/* Any queue pair may take a packet from QP0, which is how a trap gets to SMTrapQP. */
static bool admits(struct walk *walk, const struct packet *packet)
{
	if (packet->destination_qp <= QP_GSI)
		return mad_is_allowed(walk, packet);
	if (!walk->looped && packet->slid == LID_PERMISSIVE)
		return walk_drop(walk, walk->port, DROP_PERMISSIVE);
	return walk_check_pkey(walk, packet) ||
	       walk_drop(walk, walk->port, walk->looped ? DROP_LOOPED_PKEY : DROP_BAD_PKEY);
}

static void port_booted(struct fabric *fabric, const struct port *port)
{
	struct opa_port *opa = opa_port_edit(fabric, port), before = *opa;

	*opa = opa_port_initial;
	opa->is_unmanaged = before.is_unmanaged;
	opa->sc_to_sc = before.sc_to_sc;
	opa->cycles_read = before.cycles_read;
	if (opa->cycles_read)
		*(struct cycles_read *)arena_at(fabric, opa->cycles_read) = (struct cycles_read){};
	for (unsigned input = 0; input <= port_node(fabric, port)->port_count; input++)
		sc_to_sc_set(fabric, port, input, &opa_port_initial.maps[MAP_SL_TO_SC]);
}

static void set_manager_key(struct fabric *fabric, const struct port *port, uint16_t pkey)
{
	pkey_table_edit(fabric, port)[PKEY_MANAGER_SLOT] = pkey;
	fabric_emit(fabric, port, EVENT_PKEY_CHANGE);
}

/* hfi1 cannot know that its next neighbour will let it manage. */
static void port_polls(struct fabric *fabric, const struct port *port)
{
	if (!port_has(fabric, port, TRAIT_HFI1))
		return;
	if (opa_port(fabric, port)->error_actions)
		opa_port_edit(fabric, port)->error_actions = 0;
	if (pkey_table(fabric, port)[PKEY_MANAGER_SLOT])
		set_manager_key(fabric, port, 0);
}

/* hfi1 takes its credits back, and finds no reason worth a note in being disabled. */
static void link_fell(struct fabric *fabric, const struct port *port)
{
	struct opa_port *opa = opa_port_edit(fabric, port);
	bool has_reason = opa->down_reason || opa->neighbor_down_reason;

	opa->is_configured = false;
	opa->lanes_lost = opa->bounce.reason = 0;
	if (port_has(fabric, port, TRAIT_HFI1)) {
		memset(opa->buffers, 0, sizeof(opa->buffers));
		opa->starved_vls = 0;
		if (!has_reason && port->phys_state != PHYS_DISABLED)
			opa->down_reason = DOWN_NEIGHBOR_UNKNOWN;
	} else if (!has_reason) {
		opa->down_reason = DOWN_UNKNOWN;
		opa->neighbor_down_reason = DOWN_NEIGHBOR_UNKNOWN;
	}
}

/* Every port can fall back to 16 bits, whatever it is told. */
static unsigned crc_offer(const struct fabric *fabric, const struct port *port)
{
	return (opa_port(fabric, port)->crc_wanted ?: port_profile(fabric, port)->crc_modes) |
	       CRC_16_BITS;
}

static void settle_crc(struct fabric *fabric, const struct port *port)
{
	unsigned common = crc_offer(fabric, port) & crc_offer(fabric, port_peer(fabric, port));
	unsigned preferred = common & ~CRC_16_BITS;
	struct opa_port *opa = opa_port_edit(fabric, port);

	opa->crc_enabled = crc_offer(fabric, port);
	opa->crc_active = preferred ? preferred & -preferred : CRC_16_BITS;
}

static void link_rose(struct fabric *fabric, const struct port *port)
{
	/* Training leaves errors behind, so the driver starts these afresh. */
	static const uint16_t cleared[] = { CTR_RCV_ERRORS, CTR_LINK_ERROR_RECOVERY,
		                            CTR_LINK_INTEGRITY_ERRORS, CTR_BUFFER_OVERRUNS };
	struct opa_port *opa = opa_port_edit(fabric, port);

	if (opa->init_reason >= INIT_REASON_TRANSIENT || !port_has(fabric, port, TRAIT_HFI1))
		opa->init_reason = INIT_REASON_LINK_UP;
	settle_crc(fabric, port);
	if (port_is_external(fabric, port))
		return;
	opa->trap_qp = opa_port_initial.trap_qp;
	opa->sa_qp = opa_port_initial.sa_qp;
	opa->downgrade_widths = opa_port_initial.downgrade_widths;
	opa->starved_vls = 0;
	memcpy(opa->buffers, opa_port_initial.buffers, sizeof(opa->buffers));
	port_count(fabric, port, CTR_LINK_UPS, 1);
	waiting_follow_width(fabric, port);
	port_set_counters(fabric, port, nullptr, cleared, ARRAY_SIZE(cleared), 0);
	opa->latches[LATCH_RECEIVE].is_set = opa->latches[LATCH_XMIT_CONSTRAINT].is_set = false;
	if (opa_may_manage(fabric, port))
		set_manager_key(fabric, port, PKEY_FULL_MANAGER);
}

/* Each data VL that has an MTU may draw on all that VL 15 leaves. */
static void share_buffers(struct opa_port *opa)
{
	opa->buffers->shared = OPA_BUFFER_SPACE - opa->buffers[1 + VL_MANAGEMENT].dedicated;
	for (unsigned vl = 0; vl < OPA_DATA_VLS; vl++)
		opa->buffers[1 + vl].shared = opa->mtu[vl] ? opa->buffers->shared : 0;
	opa->starved_vls = 0;
}

/* Adapters get credits and a data partition, and switch ports their peers' LIDs. */
static void configure(struct fabric *fabric)
{
	for_each_port(port, fabric) {
		const struct port *peer = port_peer(fabric, port);

		if (port_is_external(fabric, port))
			continue;
		if (port->number && port->state == PORT_INIT &&
		    !opa_vls_with_credits(opa_port(fabric, port)))
			share_buffers(opa_port_edit(fabric, port));
		if (!*pkey_table(fabric, port)) {
			*pkey_table_edit(fabric, port) = PKEY_APPLICATIONS;
			fabric_emit(fabric, port, EVENT_PKEY_CHANGE);
		}
		if (peer && port_is_external(fabric, peer))
			opa_port_edit(fabric, peer)->attached_lid = port_end(fabric, port)->lid;
	}
}

/* clang-format off */
const struct link_layer omni_path_layer = {
	.name = "Omni-Path", .sysfs_name = "InfiniBand", .protocol = "opa", .gid_type = "IB/RoCE v1",
	.dialect = DIALECT_OPA, .last_lid = LID_16B_MAX,
	.manager_pkey = PKEY_FULL_MANAGER, .agent_pkey = PKEY_LIMITED_MANAGER,
	.data_pkey = PKEY_APPLICATIONS,
	.switch_latency_ns = 100, .bad_blocks = CTR_LINK_INTEGRITY_ERRORS,
	.word_bytes = FLIT_BYTES, .header_bytes = LRH_BYTES, .header_multiple = FLIT_BYTES,
	.sl_count = OPA_MAP_SIZE, .top_mtu = MTU_10240, .low_speed = SPEED_12G5, .top_speed = SPEED_25G,
	.uncabled_state = PHYS_OFFLINE, .congestion_events = LOG_MAX_EVENTS,
	.tick_ns = 0.64, /* A flit takes this long at full rate. */
	.has_manager = true, .has_scs = true, .counts_by_vl = true,
	.gid_has_lid = true, .smps_have_pkeys = true, .keeps_speed = true, .has_bubbles = true,
	.gid = gid, .resolve = resolve, .admits = admits, .initial_pkeys = initial_pkeys,
	.port_booted = port_booted, .link_rose = link_rose, .link_fell = link_fell,
	.port_polls = port_polls, .configure = configure,
	.counter_rose = opa_counter_rose, .count_drop = opa_count_drop,
};

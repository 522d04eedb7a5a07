#include "model/opa.h"

#include <string.h>

#include "model/counters/counter.h"
#include "model/tables.h"

#define INTERLEAVE_MODE_1 0x1400 /* supported and enabled, with no nesting */

/* The codes of a relay error. */
enum {
	RELAY_BAD_DLID = 0,
	RELAY_BAD_EGRESS = 2,
	RELAY_BAD_SC = 3
};

/* clang-format off */
#define SAME { {  0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, \
                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } }
#define ONTO_VLS { { 0, 1, 2, 3, 4, 5, 6, 7, [SC_MANAGEMENT] = 15 } }

const struct opa_port opa_port_initial = {
	.maps = { SAME, SAME, ONTO_VLS, ONTO_VLS },
	.mtu = { [0 ... OPA_DATA_VLS - 1] = MTU_10240, [15] = MTU_2048 },
	.data_vls = OPA_DATA_VLS,
	.init_reason = INIT_REASON_LINK_UP,
	.downgrade_widths = BIT(WIDTH_4X + 1) - 1,
	.lanes_at_last_reading = 4,
	.trap_qp = 0,
	.sa_qp = 1,
	.interleave = INTERLEAVE_MODE_1,
	.formats = FORMATS_9B_AND_16B,
	.crc_modes = CRC_14_AND_16_BITS,
};
/* clang-format on */

struct opa_port *opa_port_edit(struct fabric *fabric, struct port *port)
{
	return table_edit(fabric, &port->opa, &opa_port_initial, sizeof(opa_port_initial));
}

void opa_port_reset(struct fabric *fabric, struct port *port)
{
	struct opa_port *opa = opa_port_edit(fabric, port), before = *opa;

	*opa = opa_port_initial;
	opa->is_unmanaged = before.is_unmanaged;
	opa->sc_to_sc = before.sc_to_sc;
	for (unsigned input = 0; input <= port_node(fabric, port)->port_count; input++)
		sc_to_sc_set(fabric, port, input, &opa_port_initial.maps[MAP_SL_TO_SC]);
}

uint64_t opa_port_room(unsigned inputs)
{
	return arena_room(sizeof(struct opa_port)) + arena_room(sizeof(struct sc_map) * inputs);
}

void sc_to_sc_set(struct fabric *fabric, struct port *output, unsigned input,
                  const struct sc_map *map)
{
	unsigned inputs = port_node(fabric, output)->port_count + 1;
	struct table_ref *table;

	if (!memcmp(map, sc_to_sc(fabric, output, input), sizeof(*map)))
		return;
	table = &opa_port_edit(fabric, output)->sc_to_sc;
	if (!table->unit) {
		struct table_ref fresh = arena_take(fabric, sizeof(*map) * inputs);

		for (unsigned i = 0; i < inputs; i++)
			((struct sc_map *)arena_at(fabric, fresh))[i] =
				*sc_to_sc(fabric, output, i);
		*table = fresh;
	}
	((struct sc_map *)arena_at(fabric, *table))[input] = *map;
}

bool opa_may_manage(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	return peer && (!port_is_external(fabric, peer) || !opa_port(fabric, port)->is_unmanaged);
}

void opa_note_down_reason(struct fabric *fabric, struct port *port, enum down_reason reason)
{
	struct opa_port *own, *far;

	if (port->state == PORT_DOWN || port->peer == NONE)
		return;
	own = opa_port_edit(fabric, port);
	far = opa_port_edit(fabric, port_peer(fabric, port));
	if (!own->down_reason && !own->neighbor_down_reason)
		own->down_reason = reason;
	if (!far->down_reason && !far->neighbor_down_reason)
		far->neighbor_down_reason = reason;
}

void opa_link_fell(struct fabric *fabric, struct port *port)
{
	struct opa_port *opa = opa_port_edit(fabric, port);

	opa->is_configured = false;
	opa->lanes_lost = 0;
	if (!opa->down_reason && !opa->neighbor_down_reason) {
		opa->down_reason = DOWN_UNKNOWN;
		opa->neighbor_down_reason = DOWN_NEIGHBOR_UNKNOWN;
	}
}

void opa_link_rose(struct fabric *fabric, struct port *port)
{
	/* Training leaves errors behind, so the driver starts these afresh. */
	static const uint16_t cleared[] = { CTR_RCV_ERRORS, CTR_LINK_ERROR_RECOVERY,
		                            CTR_LINK_INTEGRITY_ERRORS, CTR_BUFFER_OVERRUNS };
	struct opa_port *opa = opa_port_edit(fabric, port);

	opa->init_reason = INIT_REASON_LINK_UP;
	if (port_is_external(fabric, port))
		return;
	port_set_counters(fabric, port, NULL, cleared, ARRAY_SIZE(cleared), 0);
	opa->latches[LATCH_RECEIVE].is_set = opa->latches[LATCH_XMIT_CONSTRAINT].is_set = false;
	pkey_table_edit(fabric, port)[PKEY_MANAGER_SLOT] =
		opa_may_manage(fabric, port) ? PKEY_FULL_MANAGER : 0;
	fabric_emit(fabric, port, EVENT_PKEY_CHANGE);
}

void opa_latch(struct fabric *fabric, struct port *port, enum counter counter,
               struct latched_error error)
{
	static const struct {
		uint16_t counter;
		uint8_t latch, code;
	} kinds[] = {
		{ CTR_RCV_ERRORS, LATCH_RECEIVE },
		{ CTR_BUFFER_OVERRUNS, LATCH_OVERRUN },
		{ CTR_XMIT_CONSTRAINT, LATCH_XMIT_CONSTRAINT },
		{ CTR_RCV_CONSTRAINT, LATCH_RCV_CONSTRAINT },
		{ CTR_DLID_ERRORS, LATCH_RELAY, RELAY_BAD_DLID },
		{ CTR_LOOPING_ERRORS, LATCH_RELAY, RELAY_BAD_EGRESS },
		{ CTR_VL_ERRORS, LATCH_RELAY, RELAY_BAD_SC },
		{ CTR_RCV_RELAY_ERRORS, LATCH_RELAY },
		{ CTR_UNCORRECTABLE_ERRORS, LATCH_UNCORRECTABLE },
		{ CTR_CONFIGURATION_ERRORS, LATCH_CONFIGURATION },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].counter != counter && kinds[i].counter != counter_info[counter].parent)
			continue;
		error.code = kinds[i].code;
		error.is_set = true;
		if (!opa_port(fabric, port)->latches[kinds[i].latch].is_set)
			opa_port_edit(fabric, port)->latches[kinds[i].latch] = error;
		return;
	}
}

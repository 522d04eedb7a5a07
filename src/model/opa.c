#include "model/opa.h"

#include <string.h>

#include "model/counters/waiting.h"
#include "model/link.h"
#include "model/tables.h"

#define INTERLEAVE_MODE_1 0x1400 /* The mode is supported and enabled, with no nesting. */

/* clang-format off */
#define SAME { {  0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, \
                 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } }
#define ONTO_VLS { { 0, 1, 2, 3, 4, 5, 6, 7, [SC_MANAGEMENT] = 15 } }

const struct opa_port opa_port_initial = {
	.maps = { SAME, SAME, ONTO_VLS, ONTO_VLS },
	.mtu = { [0 ... OPA_DATA_VLS - 1] = MTU_10240, [15] = MTU_2048 },
	.data_vls = OPA_DATA_VLS,
	.buffers[1 + 15].dedicated = OPA_VL15_CREDITS,
	.init_reason = INIT_REASON_LINK_UP,
	.downgrade_widths = BIT(WIDTH_4X + 1) - 1,
	.lanes_at_last_reading = 4,
	.trap_qp = 0,
	.sa_qp = 1,
	.interleave = INTERLEAVE_MODE_1,
	.formats = FORMATS_9B_AND_16B,
	.crc_active = CRC_14_BITS,
};
/* clang-format on */

struct opa_port *opa_port_edit(struct fabric *fabric, const struct port *port)
{
	return table_edit(fabric, &port_edit(fabric, port)->opa, &opa_port_initial,
	                  sizeof(opa_port_initial));
}

uint64_t opa_port_room(unsigned inputs)
{
	return arena_room(sizeof(struct opa_port)) + arena_room(sizeof(struct cycles_read)) +
	       arena_room(sizeof(struct sc_map) * inputs);
}

void sc_to_sc_set(struct fabric *fabric, const struct port *output, unsigned input,
                  const struct sc_map *map)
{
	unsigned inputs = port_node(fabric, output)->port_count + 1;
	_Atomic table_ref *table;

	if (!memcmp(map, sc_to_sc(fabric, output, input), sizeof(*map)))
		return;
	table = &opa_port_edit(fabric, output)->sc_to_sc;
	if (!*table) {
		table_ref fresh = arena_take(fabric, sizeof(*map) * inputs);

		for (unsigned i = 0; i < inputs; i++)
			((struct sc_map *)arena_at(fabric, fresh))[i] =
				*sc_to_sc(fabric, output, i);
		*table = fresh;
	}
	((struct sc_map *)arena_at(fabric, *table))[input] = *map;
}

unsigned opa_vls_with_credits(const struct opa_port *opa)
{
	unsigned vls = 0;

	for (unsigned vl = 0; vl < OPA_DATA_VLS; vl++)
		vls |= (opa->buffers[1 + vl].dedicated || opa->buffers[1 + vl].shared) << vl;
	return vls;
}

bool opa_may_manage(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	return peer && (!port_is_external(fabric, peer) || !opa_port(fabric, port)->is_unmanaged);
}

void opa_note_down_reason(struct fabric *fabric, const struct port *port, enum down_reason reason)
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

void opa_bounce(struct fabric *fabric, struct port *port)
{
	struct bounce bounce = opa_port(fabric, port)->bounce;
	uint64_t totals[CTR_COUNT];

	opa_port_edit(fabric, port)->bounce.reason = 0;
	port_read_totals(fabric, port, nullptr, totals);
	if (!bounce.reason || totals[bounce.counter] < bounce.total || port->state == PORT_DOWN)
		return;
	opa_note_down_reason(fabric, port, bounce.reason);
	link_restart(fabric, port, PHYS_POLLING);
}

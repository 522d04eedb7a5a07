/* These records hold what an Omni-Path port has beyond an InfiniBand one. */
#include "model/counters/waiting.h"
#include "model/opa.h"
#include "saved/records.h"

static bool has_scs(const struct fabric *, const struct port *port)
{
	return port_layer(port)->has_scs;
}

static bool has_state(const struct fabric *fabric, const struct port *port)
{
	struct opa_port opa;

	memcpy(&opa, opa_port(fabric, port), sizeof(opa));
	opa.sc_to_sc = opa.cycles_read = 0;
	/* Padding that differs only costs a needless record. */
	return memcmp((const void *)&opa, (const void *)&opa_port_initial, sizeof(opa)) != 0;
}

static void exchange_bytes(struct codec *codec, const char *key, uint8_t *bytes, size_t count,
                           unsigned most)
{
	codec_table(codec, key, bytes, count, 1);
	for (size_t i = 0; !codec->output && i < count; i++)
		codec_require(codec, bytes[i] <= most, "%s has a number above %#x", key, most);
}

static void exchange_tables(struct codec *codec, struct port *port)
{
	static const char *const keys[MAP_COUNT] = { "sl_to_sc", "sc_to_sl", "sc_to_vl",
		                                     "sc_to_neighbor_vl" };
	struct opa_port *opa = opa_port_edit(codec->fabric, port);

	for (unsigned map = 0; map < MAP_COUNT; map++)
		exchange_bytes(codec, keys[map], opa->maps[map].to, OPA_MAP_SIZE, OPA_MAP_SIZE - 1);
	exchange_bytes(codec, "mtu", opa->mtu, ARRAY_SIZE(opa->mtu), 0xf);
	TABLE(opa, remappings);
	TABLE(opa, queue_limits);
	COLUMN("dedicated", opa->buffers, dedicated);
	COLUMN("shared", opa->buffers, shared);
}

static void exchange_settings(struct codec *codec, struct port *port)
{
	struct opa_port *opa = opa_port_edit(codec->fabric, port);

	RANGE(opa, data_vls, 0, OPA_DATA_VLS);
	HEX(opa, starved_vls);
	FLAG(opa, is_configured);
	FLAG(opa, is_beaconing);
	FLAG(opa, is_unmanaged);
	NUMBER(opa, init_reason);
	NUMBER(opa, down_reason);
	NUMBER(opa, neighbor_down_reason);
	SET(opa, downgrade_widths, saved_width_name, WIDTH_COUNT);
	RANGE(opa, lanes_lost, 0, WIDTH_4X);
	RANGE(opa, lanes_at_last_reading, 1, 4);
	HEX(opa, crc_wanted);
	HEX(opa, crc_enabled);
	HEX(opa, crc_active);
	HEX(opa, error_actions);
	NUMBER(opa, trap_qp);
	NUMBER(opa, sa_qp);
	HEX(opa, preemption);
	NUMBER(opa, attached_lid);
	HEX(opa, flow_control_mask);
	HEX(opa, mode);
	HEX(opa, interleave);
	NUMBER(opa, preempting_limit);
	HEX(opa, pkey_8b);
	HEX(opa, pkey_10b);
	HEX(opa, formats);
	NUMBER(opa, credit_rate);
}

static bool has_errors(const struct fabric *fabric, const struct port *port)
{
	const struct opa_port *opa = opa_port(fabric, port);

	return opa->bounce.reason ||
	       memcmp(opa->latches, opa_port_initial.latches, sizeof(opa->latches)) != 0;
}

static void exchange_errors(struct codec *codec, struct port *port)
{
	struct opa_port *opa = opa_port_edit(codec->fabric, port);
	unsigned are_set = 0;

	for (unsigned latch = 0; latch < LATCH_COUNT; latch++)
		are_set |= opa->latches[latch].is_set << latch;
	are_set = codec_hex(codec, "are_set", are_set, UINT8_MAX);
	for (unsigned latch = 0; latch < LATCH_COUNT; latch++)
		opa->latches[latch].is_set = are_set & BIT(latch);
	COLUMN("codes", opa->latches, code);
	COLUMN("slids", opa->latches, slid);
	COLUMN("dlids", opa->latches, dlid);
	COLUMN("pkeys", opa->latches, pkey);
	NUMBER(&opa->bounce, reason);
	CHOICE(&opa->bounce, counter, saved_counter_name, CTR_COUNT);
	NUMBER(&opa->bounce, total);
	NUMBER(&opa->bounce, due_ns);
}

static bool has_read_cycles(const struct fabric *fabric, const struct port *port)
{
	const struct cycles_read *read = arena_find(fabric, opa_port(fabric, port)->cycles_read);

	return read && memcmp(read, &(struct cycles_read){}, sizeof(*read)) != 0;
}

static void exchange_cycles(struct codec *codec, struct port *port)
{
	NAMED_TABLE("read", cycles_read_edit(codec->fabric, port)->of);
}

static bool is_opa_switch(const struct fabric *fabric, const struct port *port)
{
	return has_scs(fabric, port) && node_is_switch(port_node(fabric, port));
}

static bool has_sc_maps(const struct fabric *fabric, const struct port *port)
{
	return opa_port(fabric, port)->sc_to_sc;
}

static void exchange_sc_maps(struct codec *codec, struct port *port)
{
	unsigned inputs = node_input_count(port_node(codec->fabric, port));
	struct sc_map maps[NODE_MAX_PORTS + 1];

	for (unsigned input = 0; input < inputs; input++)
		maps[input] = *sc_to_sc(codec->fabric, port, input);
	exchange_bytes(codec, "maps", (uint8_t *)maps, inputs * sizeof(*maps), OPA_MAP_SIZE - 1);
	for (unsigned input = 0; input < inputs; input++)
		sc_to_sc_set(codec->fabric, port, input, &maps[input]);
}

const struct port_record omni_path_records[] = {
	{ "opa-settings", has_scs, has_state, exchange_settings },
	{ "opa-tables", has_scs, has_state, exchange_tables },
	{ "opa-errors", has_scs, has_errors, exchange_errors },
	{ "opa-cycles", has_scs, has_read_cycles, exchange_cycles },
	{ "sc-to-sc", is_opa_switch, has_sc_maps, exchange_sc_maps },
	{},
};

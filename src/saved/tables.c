/* These records hold the tables that managers write. A table that has none is as at power-on. */
#include "model/tables.h"
#include "saved/records.h"

static void exchange_routes(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);
	uint32_t size = codec_number(codec, "size", node->linear.size, 0, node->specs.sizes.linear);

	RANGE(&node->linear, top, 0, node->specs.sizes.linear - 1);
	codec_table(codec, "ports", linear_table_edit(codec->fabric, node, size), size, 1);
}

static bool has_plan(const struct fabric *fabric, const struct port *)
{
	return fabric->image->routing == ROUTING_ADOPTED;
}

/* Most plans are the same as their table, and then say only that. */
static void exchange_plan(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);
	uint32_t size = codec_number(codec, "size", node->plan.size, 0, node->specs.sizes.linear);
	uint8_t *plan = linear_plan_edit(codec->fabric, node, size);
	bool is_same = size <= node->linear.size &&
	               !memcmp(plan, linear_table_edit(codec->fabric, node, 0), size);

	RANGE(&node->plan, top, 0, node->specs.sizes.linear - 1);
	if (codec_number(codec, "is_as_routes", is_same, 0, 1))
		linear_table_read(codec->fabric, node, 0, plan, size);
	else
		codec_table(codec, "ports", plan, size, 1);
}

static void exchange_multicast(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);

	HEX(&node->multicast, top);
	RANGE(&node->multicast, size, 0, node->specs.sizes.multicast);
	codec_table(codec, "masks", arena_at(codec->fabric, node->multicast.entries),
	            (size_t)node->multicast.size * multicast_words(node->port_count),
	            sizeof(uint16_t));
}

static bool has_pkeys(const struct fabric *, const struct port *port)
{
	return port->pkeys;
}

static void exchange_pkeys(struct codec *codec, struct port *port)
{
	codec_table(codec, "keys", pkey_table_edit(codec->fabric, port),
	            pkey_table_size(codec->fabric, port), sizeof(uint16_t));
}

static bool has_guids(const struct fabric *fabric, const struct port *port)
{
	return port_end(fabric, port)->guids;
}

static void exchange_guids(struct codec *codec, struct port *port)
{
	struct end_port *end = port_end(codec->fabric, port);
	uint64_t others[GUID_MAX_ENTRIES - 1];

	for (unsigned i = 0; i < ARRAY_SIZE(others); i++)
		others[i] = guid_table_get(codec->fabric, end, i + 1);
	NAMED_TABLE("others", others);
	for (unsigned i = 0; i < ARRAY_SIZE(others); i++)
		guid_table_set(codec->fabric, end, i + 1, others[i]);
}

static bool maps_sls_to_vls(const struct fabric *, const struct port *port)
{
	return !port_layer(port)->has_scs;
}

static bool has_sl_maps(const struct fabric *, const struct port *port)
{
	return port->sl_to_vl;
}

static void exchange_sl_maps(struct codec *codec, struct port *port)
{
	unsigned inputs = node_input_count(port_node(codec->fabric, port));
	uint64_t maps[NODE_MAX_PORTS + 1];

	for (unsigned input = 0; input < inputs; input++)
		maps[input] = sl_to_vl_map(codec->fabric, port, input);
	codec_table(codec, "maps", maps, inputs, sizeof(*maps));
	for (unsigned input = 0; input < inputs; input++)
		sl_to_vl_set(codec->fabric, port, input, maps[input]);
}

static bool has_arbitration(const struct fabric *, const struct port *port)
{
	return port->vl_arbitration;
}

static void exchange_arbitration(struct codec *codec, struct port *port)
{
	struct vl_arbitration *tables = vl_arbitration_edit(codec->fabric, port);

	COLUMN("low_vls", tables->low, vl);
	COLUMN("low_weights", tables->low, weight);
	COLUMN("high_vls", tables->high, vl);
	COLUMN("high_weights", tables->high, weight);
}

const struct port_record table_records[] = {
	{ "routes", is_port0, nullptr, exchange_routes },
	{ "plan", is_port0, has_plan, exchange_plan },
	{ "multicast", is_port0, nullptr, exchange_multicast },
	{ "pkeys", nullptr, has_pkeys, exchange_pkeys },
	{ "guids", is_end_port, has_guids, exchange_guids },
	{ "sl-to-vl", maps_sls_to_vls, has_sl_maps, exchange_sl_maps },
	{ "arbitration", nullptr, has_arbitration, exchange_arbitration },
	{},
};

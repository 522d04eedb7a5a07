#include "topo/read/opa_tables.h"

#include "base/text.h"
#include "model/counters/counter.h"
#include "model/vl.h"

enum table {
	/* The first are those of `enum sc_map_id`. */
	TABLE_SC_TO_SC = MAP_COUNT,
	TABLE_COUNTERS,
	TABLE_PKEYS,
	TABLE_ROUTES,
	TABLE_MTUS,
	TABLE_LOW_WEIGHTS,
	TABLE_HIGH_WEIGHTS,
	TABLE_BUFFERS,
	TABLE_COUNT,
};

static const char *const table_names[TABLE_COUNT] = {
	[MAP_SL_TO_SC] = "SLtoSCMap",
	[MAP_SC_TO_SL] = "SCtoSLMap",
	[MAP_SC_TO_VL] = "SCtoVLtMap",
	[MAP_SC_TO_NEIGHBOR_VL] = "SCtoVLntMap",
	[TABLE_SC_TO_SC] = "SCtoSCMap",
	[TABLE_COUNTERS] = "PortStatus",
	[TABLE_PKEYS] = "PKeyTable",
	[TABLE_ROUTES] = "LinearFDB",
	[TABLE_MTUS] = "MTUs",
	[TABLE_LOW_WEIGHTS] = "VLArbitrationLow",
	[TABLE_HIGH_WEIGHTS] = "VLArbitrationHigh",
	[TABLE_BUFFERS] = "BufferControlTable",
};

/* The number in an attribute may start with zeros. */
static uint32_t number_in(const char **text)
{
	uint64_t number = 0;

	take_number(text, &number);
	return MIN(number, UINT32_MAX);
}

static void take_outputs(struct xml_entry *next, const char *range)
{
	next->first_output = next->last_output = number_in(&range);
	if (take_text(&range, "-"))
		next->last_output = number_in(&range);
}

void xml_tables_start(struct xml_tables *tables, unsigned depth, const char *name,
                      const char **attributes)
{
	const char *value = *attributes ? attributes[1] : nullptr;

	if (tables->depth && value && !strcmp(name, "OutputPort"))
		take_outputs(&tables->next, value);
	else if (tables->depth && value)
		tables->label = number_in(&value);
	for (unsigned table = 0; !tables->depth && table < TABLE_COUNT; table++) {
		if (*name == *table_names[table] && !strcmp(name, table_names[table])) {
			tables->next.table = table;
			tables->depth = depth;
			tables->count = tables->label = 0;
		}
	}
}

/* Every port lists the same counters in the same order, which spares a search by name. */
static uint32_t counter_at(struct xml_tables *tables, const char *name)
{
	auto known = &tables->counters[tables->count % ARRAY_SIZE(tables->counters)];

	if (strncmp(known->name, name, sizeof(known->name) - 1) != 0) {
		strncpy(known->name, name, sizeof(known->name) - 1);
		known->counter = counter_by_name(name);
	}
	return known->counter;
}

/* Buffers are a list of pairs, whose first is for all VLs together. */
static uint32_t buffer_index(const struct xml_tables *tables, const char *name)
{
	if (!strcmp(name, "TxOverallSharedLimit"))
		return 1;
	return 2 * (MIN(tables->label, OPA_MAP_SIZE) + 1) + !strcmp(name, "TxSharedLimit");
}

bool xml_tables_end(struct xml_tables *tables, unsigned depth, const char *name, const char *text)
{
	struct xml_entry entry = tables->next;

	if (depth == tables->depth)
		tables->depth = 0;
	if (!tables->depth || !*text)
		return true;
	if (entry.table == TABLE_COUNTERS)
		entry.index = counter_at(tables, name);
	else if (entry.table == TABLE_BUFFERS)
		entry.index = buffer_index(tables, name);
	else if (entry.table == TABLE_PKEYS || entry.table >= TABLE_LOW_WEIGHTS)
		entry.index = tables->count;
	else
		entry.index = tables->label;
	tables->count++;
	if (entry.index == NONE)
		return true;
	if (!parse_number(text, 0, UINT64_MAX, &entry.value))
		return false;
	entry.vl = tables->label;
	*array_push(&tables->entries) = entry;
	return true;
}

static void store_route(struct fabric *fabric, struct node *node, const struct xml_entry *entry)
{
	if (entry->index >= node->specs.sizes.linear)
		return;
	linear_table_edit(fabric, node, entry->index + 1)[entry->index] =
		MIN(entry->value, NO_ROUTE);
	node->linear.top = node->linear.size - 1;
}

static void store_sc_to_sc(struct fabric *fabric, const struct node *node,
                           const struct xml_entry *entry)
{
	for (unsigned output = entry->first_output;
	     node_is_switch(node) && output <= entry->last_output && output <= node->port_count;
	     output++) {
		const struct port *port = node_port(fabric, node, output);
		struct sc_map map = *sc_to_sc(fabric, port, entry->port);

		map.to[entry->index] = entry->value % OPA_MAP_SIZE;
		sc_to_sc_set(fabric, port, entry->port, &map);
	}
}

static void store_weight(struct fabric *fabric, const struct port *port,
                         const struct xml_entry *entry)
{
	struct vl_arbitration *tables = vl_arbitration_edit(fabric, port);
	struct vl_weight *weights = entry->table == TABLE_LOW_WEIGHTS ? tables->low : tables->high;

	if (!entry->index)
		memset(weights, 0, sizeof(tables->low));
	weights[entry->index] = (struct vl_weight){ MIN(entry->vl, VL_MANAGEMENT), entry->value };
}

static void store_buffer(struct opa_port *opa, const struct xml_entry *entry)
{
	struct buffer_limits *limits = &opa->buffers[entry->index / 2];

	*(entry->index % 2 ? &limits->shared : &limits->dedicated) = entry->value;
}

static void store_mtu(struct opa_port *opa, const struct xml_entry *entry)
{
	opa->mtu[entry->index] = 0;
	for (unsigned mtu = MTU_256; mtu <= MTU_10240; mtu++)
		if (mtu_bytes(mtu) == entry->value)
			opa->mtu[entry->index] = mtu;
}

static void store_pkey(struct fabric *fabric, const struct port *port,
                       const struct xml_entry *entry)
{
	uint16_t *table = pkey_table_edit(fabric, port);

	if (!entry->index)
		memset(table, 0, sizeof(*table) * pkey_table_size(fabric, port));
	table[entry->index] = entry->value;
}

void xml_entry_store(struct fabric *fabric, struct node *node, const struct xml_entry *entry)
{
	static const uint64_t totals[CTR_COUNT];
	const struct port *port = node_port(fabric, node, entry->port);
	uint32_t index = entry->index;

	if (entry->table == TABLE_ROUTES)
		store_route(fabric, node, entry);
	else if (!node_has_port(node, entry->port))
		return;
	else if (entry->table < MAP_COUNT && index < OPA_MAP_SIZE)
		opa_port_edit(fabric, port)->maps[entry->table].to[index] =
			entry->value % OPA_MAP_SIZE;
	else if (entry->table == TABLE_SC_TO_SC && index < OPA_MAP_SIZE)
		store_sc_to_sc(fabric, node, entry);
	else if (entry->table == TABLE_COUNTERS && entry->value)
		port_hold_counter(fabric, port, index, entry->value, totals);
	else if (entry->table == TABLE_PKEYS && index < pkey_table_size(fabric, port))
		store_pkey(fabric, port, entry);
	else if (entry->table == TABLE_MTUS && index < ARRAY_SIZE(opa_port_initial.mtu))
		store_mtu(opa_port_edit(fabric, port), entry);
	else if (entry->table == TABLE_BUFFERS && index / 2 < ARRAY_SIZE(opa_port_initial.buffers))
		store_buffer(opa_port_edit(fabric, port), entry);
	else if ((entry->table == TABLE_LOW_WEIGHTS || entry->table == TABLE_HIGH_WEIGHTS) &&
	         index < VL_ARBITRATION_MAX_ENTRIES)
		store_weight(fabric, port, entry);
}

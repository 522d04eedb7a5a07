#include "model/tables.h"

#include <string.h>

#include "model/congestion.h"
#include "model/extras.h"
#include "model/opa.h"

static const uint16_t *initial_pkeys(const struct fabric *fabric, const struct port *port)
{
	static const uint16_t plain[PKEY_MAX_ENTRIES] = { PKEY_DEFAULT };

	return port_layer(port)->initial_pkeys ? port_layer(port)->initial_pkeys(fabric, port)
	                                       : plain;
}

static const struct vl_arbitration default_arbitration = {
	.low = { { 0, 0 }, { 1, 4 }, { 2, 4 }, { 3, 4 }, { 4, 4 }, { 5, 4 }, { 6, 4 }, { 7, 4 } },
	.high = { { 0, 4 }, { 1, 0 }, { 2, 0 }, { 3, 0 }, { 4, 0 }, { 5, 0 }, { 6, 0 }, { 7, 0 } },
};

/* A twin's small table still gets its profile's room, on which the built-in manager counts. */
static size_t linear_bytes(const struct profile *profile, struct table_sizes sizes)
{
	return MAX(sizes.linear, profile->linear_cap);
}

static size_t multicast_bytes(const struct profile *profile, struct table_sizes sizes,
                              unsigned port_count)
{
	return sizeof(uint16_t) * MAX(sizes.multicast, profile->multicast_cap) *
	       multicast_words(port_count);
}

uint64_t tables_room(const struct profile *profile, struct table_sizes sizes, unsigned port_count)
{
	unsigned inputs = profile->traits & TRAIT_SWITCH ? port_count + 1 : 1;
	uint64_t per_port =
		arena_room(sizeof(uint16_t) * MAX(sizes.pkeys, sizes.enforced_pkeys)) +
		arena_room(sizeof(uint64_t) * GUID_MAX_ENTRIES) +
		(link_layer(profile->layer)->has_scs ? opa_port_room(inputs)
	                                             : arena_room(sizeof(uint64_t) * inputs)) +
		arena_room(sizeof(struct vl_arbitration)) + counters_room() +
		arena_room(sizeof(struct port_extras)) + arena_room(sizeof(struct module));

	return per_port * (port_count + !!(profile->traits & TRAIT_SWITCH)) +
	       arena_room(sizeof(struct congestion)) *
	               (profile->traits & TRAIT_SWITCH ? 1 : port_count) +
	       arena_room(sizeof(struct mailbox)) + 2 * arena_room(linear_bytes(profile, sizes)) +
	       arena_room(multicast_bytes(profile, sizes, port_count));
}

void *table_edit(struct fabric *fabric, _Atomic table_ref *table, const void *initial, size_t bytes)
{
	if (!*table) {
		*table = arena_take(fabric, bytes);
		memcpy(arena_at(fabric, *table), initial, bytes);
	}
	return arena_at(fabric, *table);
}

unsigned pkey_table_size(const struct fabric *fabric, const struct port *port)
{
	const struct table_sizes *sizes = &port_node(fabric, port)->specs.sizes;

	return port_is_external(fabric, port) ? sizes->enforced_pkeys : sizes->pkeys;
}

const uint16_t *pkey_table(const struct fabric *fabric, const struct port *port)
{
	return arena_find(fabric, port->pkeys) ?: initial_pkeys(fabric, port);
}

uint16_t *pkey_table_edit(struct fabric *fabric, const struct port *port)
{
	return table_edit(fabric, &port_edit(fabric, port)->pkeys, initial_pkeys(fabric, port),
	                  sizeof(uint16_t) * pkey_table_size(fabric, port));
}

uint64_t guid_table_get(const struct fabric *fabric, const struct end_port *end, unsigned index)
{
	table_ref table = end->guids;

	if (!index)
		return end->guid;
	return table ? ((const uint64_t *)arena_at(fabric, table))[index] : 0;
}

void guid_table_set(struct fabric *fabric, struct end_port *end, unsigned index, uint64_t guid)
{
	((uint64_t *)arena_need(fabric, &end->guids, sizeof(uint64_t) * GUID_MAX_ENTRIES))[index] =
		guid;
}

void sl_to_vl_set(struct fabric *fabric, const struct port *output, unsigned input, uint64_t map)
{
	if (!output->sl_to_vl) {
		const struct node *node = port_node(fabric, output);
		unsigned inputs = node_input_count(node);
		uint64_t initial = sl_to_vl_map(fabric, output, 0);

		port_edit(fabric, output)->sl_to_vl = arena_take(fabric, sizeof(uint64_t) * inputs);
		for (unsigned i = 0; i < inputs; i++)
			((uint64_t *)arena_at(fabric, output->sl_to_vl))[i] = initial;
	}
	((uint64_t *)arena_at(fabric, output->sl_to_vl))[input] = map;
}

const struct vl_arbitration *vl_arbitration(const struct fabric *fabric, const struct port *port)
{
	return arena_find(fabric, port->vl_arbitration) ?: &default_arbitration;
}

struct vl_arbitration *vl_arbitration_edit(struct fabric *fabric, const struct port *port)
{
	return table_edit(fabric, &port_edit(fabric, port)->vl_arbitration, &default_arbitration,
	                  sizeof(default_arbitration));
}

void linear_table_read(const struct fabric *fabric, const struct node *node, uint32_t first,
                       uint8_t *ports, uint32_t count)
{
	uint32_t size = node->linear.size;

	memset(ports, NO_ROUTE, count);
	if (first < size)
		memcpy(ports, (const uint8_t *)arena_at(fabric, node->linear.entries) + first,
		       MIN(count, size - first));
}

static uint8_t *lengthen(struct fabric *fabric, struct forwarding_table *table, uint32_t size)
{
	uint8_t *entries = arena_at(fabric, table->entries);

	if (size > table->size) {
		memset(entries + table->size, NO_ROUTE, size - table->size);
		table->size = size;
	}
	return entries;
}

uint8_t *linear_table_edit(struct fabric *fabric, struct node *node, uint32_t size)
{
	return lengthen(fabric, &node->linear, size);
}

uint8_t *linear_plan_edit(struct fabric *fabric, struct node *node, uint32_t size)
{
	return lengthen(fabric, &node->plan, size);
}

static size_t multicast_index(const struct node *node, uint32_t group, unsigned word)
{
	return (size_t)group * multicast_words(node->port_count) + word;
}

uint16_t multicast_table_get(const struct fabric *fabric, const struct node *node, uint32_t group,
                             unsigned word)
{
	const uint16_t *entries = arena_at(fabric, node->multicast.entries);

	return group < node->multicast.size ? entries[multicast_index(node, group, word)] : 0;
}

void multicast_table_set(struct fabric *fabric, struct node *node, uint32_t group, unsigned word,
                         uint16_t ports)
{
	if (ports == multicast_table_get(fabric, node, group, word))
		return;
	((uint16_t *)arena_at(fabric,
	                      node->multicast.entries))[multicast_index(node, group, word)] = ports;
	node->multicast.size = MAX(node->multicast.size, group + 1);
}

void forwarding_tables_init(struct fabric *fabric, struct node *node)
{
	const struct profile *profile = node_profile(node);

	node->linear.entries = arena_take(fabric, linear_bytes(profile, node->specs.sizes));
	node->plan.entries = arena_take(fabric, linear_bytes(profile, node->specs.sizes));
	node->multicast.entries =
		arena_take(fabric, multicast_bytes(profile, node->specs.sizes, node->port_count));
}

void forwarding_tables_reset(struct fabric *fabric, struct node *node)
{
	memset(arena_at(fabric, node->multicast.entries), 0,
	       sizeof(uint16_t) * multicast_index(node, node->multicast.size, 0));
	node->linear = (struct forwarding_table){ node->linear.entries };
	node->multicast = (struct forwarding_table){ node->multicast.entries };
	node->life_time = node->default_port = 0;
	node->default_multicast_primary = node->default_multicast_other = 0;
	node->port_state_change = true;
}

void port_tables_reset(struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);
	struct port fresh = { .operational_vls = port->operational_vls };

	if (port->pkeys)
		memcpy(pkey_table_edit(fabric, port), initial_pkeys(fabric, port),
		       sizeof(uint16_t) * pkey_table_size(fabric, port));
	if (port->vl_arbitration)
		*vl_arbitration_edit(fabric, port) = default_arbitration;
	if (port_layer(port)->has_scs || !port->sl_to_vl)
		return;
	for (unsigned i = 0; i < node_input_count(node); i++)
		sl_to_vl_set(fabric, port, i, sl_to_vl_map(fabric, &fresh, 0));
}

/* These handlers serve a port's P_Key, SL-to-VL and VL arbitration tables. */
#include "agent/ib/sma.h"
#include "model/extras.h"
#include "model/opa.h"
#include "model/tables.h"
#include "wire/port_info.h"

/* These bits are in the modifier of a Set of a switch's SL-to-VL table. */
#define SL_TO_VL_ALL_OUTPUTS BIT(16)
#define SL_TO_VL_ALL_INPUTS  BIT(17)

enum arbitration_part {
	ARBITRATION_LOW,
	ARBITRATION_HIGH,
	ARBITRATION_PREEMPTION, /* Omni-Path has two more tables, which cannot be set. */
	ARBITRATION_MATRIX,
	ARBITRATION_NONE,
};

struct pkey_block {
	const struct port *port;
	unsigned first, count;
};

static bool pkey_block_find(const struct request *request, struct pkey_block *block)
{
	unsigned size;

	block->port = request_table_port(request, request->modifier >> 16);
	if (!block->port)
		return false;
	size = pkey_table_size(request->fabric, block->port);
	block->first = (request->modifier & 0xffff) * PKEYS_PER_BLOCK;
	block->count = MIN(size - block->first, PKEYS_PER_BLOCK);
	return block->first < size;
}

enum mad_status pkey_block_get(struct request *request, void *value)
{
	struct pkey_block block;
	const uint16_t *table;

	if (!pkey_block_find(request, &block))
		return MAD_INVALID_FIELD;
	table = pkey_table(request->fabric, block.port) + block.first;
	for (unsigned i = 0; i < block.count; i++)
		word_put(value, i, table[i]);
	return MAD_OK;
}

/* The default partition takes no room in qib's chip, so it may have both memberships. */
static bool is_in_chip(uint16_t pkey)
{
	return pkey_base(pkey) && pkey_base(pkey) != pkey_base(PKEY_DEFAULT);
}

static bool is_held_elsewhere(const uint16_t *table, unsigned size, unsigned index, uint16_t pkey)
{
	for (unsigned i = 0; i < size; i++)
		if (i != index && table[i] == pkey)
			return true;
	return false;
}

/* The chip's keys change when an entry is the only one to have its key. */
static bool concerns_chip(const uint16_t *table, unsigned size, unsigned index, uint16_t pkey)
{
	return is_in_chip(pkey) && !is_held_elsewhere(table, size, index, pkey);
}

/* hfi1 needs this key to answer a manager. */
static bool keeps_management_key(const struct pkey_block *block, const uint8_t *keys)
{
	for (unsigned i = 0; i < block->count; i++)
		if (word_get(keys, i) == PKEY_LIMITED_MANAGER)
			return true;
	return false;
}

enum mad_status pkey_block_set(struct request *request, const void *value)
{
	bool one_membership = node_has(request->node, TRAIT_ONE_MEMBERSHIP);
	struct pkey_block block;
	bool changed = false;
	uint16_t *table;

	if (!pkey_block_find(request, &block))
		return MAD_INVALID_FIELD;
	if (node_has(request->node, TRAIT_HFI1) && !keeps_management_key(&block, value))
		return MAD_INVALID_FIELD;
	table = pkey_table_edit(request->writer, block.port) + block.first;
	for (unsigned i = 0; i < block.count; i++) {
		uint16_t pkey = word_get(value, i);

		if (one_membership && is_in_chip(pkey) &&
		    is_held_elsewhere(table, block.count, i, pkey ^ PKEY_FULL_MEMBER))
			pkey = 0;
		changed |= table[i] != pkey && (!node_has(request->node, TRAIT_FEW_EVENTS) ||
		                                concerns_chip(table, block.count, i, table[i]) ||
		                                concerns_chip(table, block.count, i, pkey));
		table[i] = pkey;
	}
	if (changed)
		fabric_emit(request->writer, block.port, EVENT_PKEY_CHANGE);
	return MAD_OK;
}

static const struct port *sl_to_vl_output(const struct request *request, unsigned *input)
{
	*input = node_is_switch(request->node) ? request->modifier >> 8 & 0xff : 0;
	if (*input > request->node->port_count)
		return nullptr;
	return request_table_port(request, request->modifier & 0xff);
}

enum mad_status sl_to_vl_block_get(struct request *request, void *value)
{
	unsigned input;
	const struct port *output = sl_to_vl_output(request, &input);

	if (!output)
		return MAD_INVALID_FIELD;
	bytes_put(value, 8, sl_to_vl_map(request->fabric, output, input));
	return MAD_OK;
}

enum mad_status sl_to_vl_block_set(struct request *request, const void *value)
{
	const struct node *node = request->node;
	unsigned first_input, last_input;
	const struct port *first = sl_to_vl_output(request, &first_input);
	const struct port *last = first;

	if (!first)
		return MAD_INVALID_FIELD;
	last_input = first_input;
	if (node_is_switch(node) && request->modifier & SL_TO_VL_ALL_INPUTS) {
		first_input = 0;
		last_input = node->port_count;
	}
	if (node_is_switch(node) && request->modifier & SL_TO_VL_ALL_OUTPUTS) {
		first = node_port(request->fabric, node, node->enhanced_port0 ? 0 : 1);
		last = node_port(request->fabric, node, node->port_count);
	}
	for (const struct port *output = first; output <= last; output++)
		for (unsigned input = first_input; input <= last_input; input++)
			sl_to_vl_set(request->writer, output, input, bytes_get(value, 8));
	return MAD_OK;
}

static enum mad_status arbitration_find(const struct request *request, const struct port **port,
                                        enum arbitration_part *part)
{
	static const uint8_t parts[DIALECT_COUNT][4] = {
		[DIALECT_IB] = { ARBITRATION_NONE, ARBITRATION_LOW, ARBITRATION_NONE,
		                 ARBITRATION_HIGH },
		[DIALECT_OPA] = { ARBITRATION_LOW, ARBITRATION_HIGH, ARBITRATION_PREEMPTION,
		                  ARBITRATION_MATRIX },
	};
	unsigned block = request->modifier >> 16;

	if (request->node->specs.vl_cap == VL_0)
		return MAD_UNSUPPORTED_METHOD;
	*port = request_table_port(request, request->modifier & 0xffff);
	*part = block < ARRAY_SIZE(*parts) ? parts[request->agent->dialect][block]
	                                   : ARBITRATION_NONE;
	return *port && *part != ARBITRATION_NONE ? MAD_OK : MAD_INVALID_FIELD;
}

static const struct layout *weight_layout(const struct request *request)
{
	return request->agent->dialect == DIALECT_OPA ? &opa_vl_weight : &ib_vl_weight;
}

enum mad_status arbitration_get(struct request *request, void *value)
{
	const struct vl_arbitration *tables;
	enum arbitration_part part;
	const struct port *port;
	enum mad_status status = arbitration_find(request, &port, &part);

	if (status || part == ARBITRATION_MATRIX)
		return status;
	if (part == ARBITRATION_PREEMPTION) {
		for (unsigned i = 0; i < OPA_MAP_SIZE; i++)
			weight_layout(request)->encode(&(struct vl_weight){ VL_MANAGEMENT },
			                               (uint8_t *)value + 2 * i);
		return MAD_OK;
	}
	tables = vl_arbitration(request->fabric, port);
	for (unsigned i = 0; i < port_specs(request->fabric, port).vl_arbitration_cap; i++)
		weight_layout(request)->encode(
			(part == ARBITRATION_HIGH ? tables->high : tables->low) + i,
			(uint8_t *)value + 2 * i);
	return MAD_OK;
}

enum mad_status arbitration_set(struct request *request, const void *value)
{
	struct vl_arbitration *tables;
	enum arbitration_part part;
	const struct port *port;
	enum mad_status status = arbitration_find(request, &port, &part);

	if (status || part >= ARBITRATION_PREEMPTION)
		return status ?: MAD_UNSUPPORTED;
	tables = vl_arbitration_edit(request->writer, port);
	for (unsigned i = 0; i < port_specs(request->fabric, port).vl_arbitration_cap; i++)
		weight_layout(request)->decode(
			(const uint8_t *)value + 2 * i,
			(part == ARBITRATION_HIGH ? tables->high : tables->low) + i);
	return MAD_OK;
}

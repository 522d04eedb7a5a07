/* Congestion control on Omni-Path, where it belongs to the subnet management agent. */
#include "agent/ib/cca.h"
#include "agent/opa/agents.h"

#define SETTINGS_OFFSET 6

static enum mad_status info_get(struct request *request, void *value)
{
	*(struct cc_info *)value = (struct cc_info){
		.table_blocks = node_is_switch(request->node) ? 0 : CCT_MAX_BLOCKS,
		.log_length = LOG_MAX_EVENTS,
	};
	return MAD_OK;
}

const struct attribute opa_sma_congestion_info = {
	.layout = { [DIALECT_OPA] = &opa_cc_info },
	.get = info_get,
};

static enum mad_status log_get(struct request *request, void *value)
{
	return request->modifier ? MAD_INVALID_FIELD : cca_log_get(request, value);
}

const struct attribute opa_sma_switch_log = { .needs_traits = TRAIT_SWITCH, .get = log_get };
const struct attribute opa_sma_adapter_log = { .needs_traits = TRAIT_ADAPTER, .get = log_get };

static enum mad_status port_get(struct request *request, void *value)
{
	cca_port_setting_get(request, request->modifier & 0xff, value);
	return MAD_OK;
}

static enum mad_status port_set(struct request *request, const void *value)
{
	cca_port_setting_set(request, request->modifier & 0xff, value);
	return MAD_OK;
}

const struct attribute opa_sma_port_congestion = {
	.needs_traits = TRAIT_SWITCH,
	.get = port_get,
	.set = port_set,
};

static enum mad_status setting_get(struct request *request, void *value)
{
	const struct reactions *has =
		&congestion_of(request->fabric, request->port)->of_adapter.reactions;

	bits_put(value, 0, 32, has->control_map);
	bits_put(value, 32, 16, has->port_control);
	cca_reactions_encode(has, &opa_cc_sl_setting, OPA_MAP_SIZE,
	                     (uint8_t *)value + SETTINGS_OFFSET);
	return MAD_OK;
}

/* hfi1 takes every SL, whatever the map says, and always works by SL. */
static enum mad_status setting_set(struct request *request, const void *value)
{
	struct reactions *has =
		&congestion_edit(request->fabric, request->port)->of_adapter.reactions;

	has->control_map = bits_get(value, 0, 32);
	has->port_control = PORT_CONTROL_PER_SL;
	cca_reactions_decode(has, &opa_cc_sl_setting, UINT32_MAX,
	                     (const uint8_t *)value + SETTINGS_OFFSET);
	return MAD_OK;
}

const struct attribute opa_sma_adapter_congestion = {
	.needs_traits = TRAIT_ADAPTER,
	.get = setting_get,
	.set = setting_set,
};

static bool table_span(const struct request *request, unsigned *first, unsigned *count)
{
	*first = (request->modifier & 0xff) * CCT_BLOCK_ENTRIES;
	*count = modifier_count(request->modifier) * CCT_BLOCK_ENTRIES;
	return *count && *first + *count <= CCT_MAX_BLOCKS * CCT_BLOCK_ENTRIES;
}

static enum mad_status table_get(struct request *request, void *value)
{
	const struct adapter_congestion *has =
		&congestion_of(request->fabric, request->port)->of_adapter;
	unsigned first, count;

	if (!table_span(request, &first, &count))
		return MAD_INVALID_FIELD;
	bits_put(value, 0, 16, has->limit);
	for (unsigned i = 0; i < count; i++)
		bits_put(value, 16 + 16 * i, 16, has->table[first + i]);
	return MAD_OK;
}

/* The last block ends at the limit, which cannot lie past it. */
static enum mad_status table_set(struct request *request, const void *value)
{
	unsigned limit = bits_get(value, 0, 16), first, count;
	struct adapter_congestion *has;

	if (!table_span(request, &first, &count) || limit >= first + count)
		return MAD_INVALID_FIELD;
	count -= CCT_BLOCK_ENTRIES - 1 - limit % CCT_BLOCK_ENTRIES;
	has = &congestion_edit(request->fabric, request->port)->of_adapter;
	has->limit = limit;
	has->reactions.port_control = PORT_CONTROL_PER_SL;
	for (unsigned i = 0; i < count; i++)
		has->table[first + i] = bits_get(value, 16 + 16 * i, 16);
	return MAD_OK;
}

const struct attribute opa_sma_congestion_table = {
	.needs_traits = TRAIT_ADAPTER,
	.get = table_get,
	.set = table_set,
};

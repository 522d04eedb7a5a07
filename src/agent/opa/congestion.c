/* On Omni-Path, congestion control belongs to the subnet management agent. */
#include "agent/ib/cca.h"
#include "agent/opa/agents.h"

enum mad_status opa_congestion_info_get(struct request *request, void *value)
{
	*(struct cc_info *)value = (struct cc_info){
		.table_blocks = node_is_switch(request->node) ? 0 : CCT_MAX_BLOCKS,
		.log_length = LOG_MAX_EVENTS,
	};
	return MAD_OK;
}

enum mad_status opa_log_get(struct request *request, void *value)
{
	return request->modifier ? MAD_INVALID_FIELD : cca_log_get(request, value);
}

enum mad_status opa_port_congestion_get(struct request *request, void *value)
{
	cca_port_setting_get(request, request->modifier & 0xff, value);
	return MAD_OK;
}

enum mad_status opa_port_congestion_set(struct request *request, const void *value)
{
	cca_port_setting_set(request, request->modifier & 0xff, value);
	return MAD_OK;
}

static bool table_span(const struct request *request, unsigned *first, unsigned *count)
{
	*first = (request->modifier & 0xff) * CCT_BLOCK_ENTRIES;
	*count = modifier_count(request->modifier) * CCT_BLOCK_ENTRIES;
	return *count && *first + *count <= CCT_MAX_BLOCKS * CCT_BLOCK_ENTRIES;
}

enum mad_status opa_congestion_table_get(struct request *request, void *value)
{
	const struct adapter_congestion *has =
		&congestion_of(request->fabric, request->port)->of_adapter;
	unsigned first, count;

	if (!table_span(request, &first, &count))
		return MAD_INVALID_FIELD;
	word_put(value, 0, has->limit);
	for (unsigned i = 0; i < count; i++)
		word_put(value, 1 + i, has->table[first + i]);
	return MAD_OK;
}

/* The last block ends at the limit, which cannot lie past it. */
enum mad_status opa_congestion_table_set(struct request *request, const void *value)
{
	unsigned limit = word_get(value, 0), first, count;
	struct adapter_congestion *has;

	if (!table_span(request, &first, &count) || limit >= first + count)
		return MAD_INVALID_FIELD;
	count -= CCT_BLOCK_ENTRIES - 1 - limit % CCT_BLOCK_ENTRIES;
	has = &congestion_edit(request->writer, request->port)->of_adapter;
	has->limit = limit;
	has->received = limit + 1;
	has->reactions.setting.port_control = PORT_CONTROL_PER_SL;
	for (unsigned i = 0; i < count; i++)
		has->table[first + i] = word_get(value, 1 + i);
	return MAD_OK;
}

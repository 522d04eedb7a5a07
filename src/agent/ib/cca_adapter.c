/* An adapter slows down according to its settings for each SL and its table of delays. */
#include "agent/ib/cca.h"

#define FIRST_ENTRY 2 /* A block of the table starts with its limit and a reserved word. */

/* qib keeps a Set aside until the table comes, and answers both with what it was sent. */
static bool is_staged(const struct request *request)
{
	return node_has(request->node, TRAIT_STAGES_CONGESTION);
}

static enum mad_status echo(const struct request *request, void *value)
{
	memcpy(value, request->mad + CC_DATA_OFFSET, MAD_IB_SIZE - CC_DATA_OFFSET);
	return MAD_OK;
}

static const struct layout *const headers[] = { &ib_cc_adapter_setting, &opa_cc_adapter_setting };
static const struct layout *const items[] = { &ib_cc_sl_setting, &opa_cc_sl_setting };

enum mad_status adapter_congestion_get(struct request *request, void *value)
{
	const struct layout *header = headers[request->agent->dialect],
			    *item = items[request->agent->dialect];
	const struct reactions *has =
		&congestion_of(request->fabric, request->port)->of_adapter.reactions;

	if (request->is_set && is_staged(request))
		return echo(request, value);
	header->encode(&has->setting, value);
	for (unsigned sl = 0; sl < port_layer(request->port)->sl_count; sl++)
		item->encode(&has->by_sl[sl],
		             (uint8_t *)value + header->wire_size + sl * item->wire_size);
	return MAD_OK;
}

/* qib and hfi1 take every SL, whatever the map says. hfi1 always works by SL. */
enum mad_status adapter_congestion_set(struct request *request, const void *value)
{
	const struct layout *header = headers[request->agent->dialect],
			    *item = items[request->agent->dialect];
	struct adapter_congestion *adapter =
		&congestion_edit(request->writer, request->port)->of_adapter;
	struct reactions *has = is_staged(request) ? &adapter->staged : &adapter->reactions;
	bool takes_all = node_has(request->node, TRAIT_STAGES_CONGESTION | TRAIT_HFI1);

	header->decode(value, &has->setting);
	if (node_has(request->node, TRAIT_HFI1))
		has->setting.port_control = PORT_CONTROL_PER_SL;
	for (unsigned sl = 0; sl < port_layer(request->port)->sl_count; sl++)
		if (takes_all || has->setting.control_map & BIT(sl))
			item->decode((const uint8_t *)value + header->wire_size +
			                     sl * item->wire_size,
			             &has->by_sl[sl]);
	return MAD_OK;
}

static enum mad_status refuse_block(struct request *request)
{
	if (is_staged(request))
		request_refuse(request, DROP_REFUSED);
	return MAD_INVALID_FIELD;
}

enum mad_status congestion_table_get(struct request *request, void *value)
{
	const struct adapter_congestion *has =
		&congestion_of(request->fabric, request->port)->of_adapter;
	unsigned blocks =
		is_staged(request) ? MAX(has->received / CCT_BLOCK_ENTRIES, 1) : CCT_MAX_BLOCKS;
	unsigned first = request->modifier * CCT_BLOCK_ENTRIES;

	if (request->is_set && is_staged(request))
		return echo(request, value);
	if (request->modifier >= blocks)
		return refuse_block(request);
	word_put(value, 0, is_staged(request) ? first + CCT_BLOCK_ENTRIES - 1 : has->limit);
	for (unsigned i = 0; i < CCT_BLOCK_ENTRIES; i++)
		word_put(value, FIRST_ENTRY + i, has->table[first + i]);
	return MAD_OK;
}

enum mad_status congestion_table_set(struct request *request, const void *value)
{
	struct adapter_congestion *has =
		&congestion_edit(request->writer, request->port)->of_adapter;
	unsigned limit = word_get(value, 0), first = request->modifier * CCT_BLOCK_ENTRIES;
	/* qib ends each block at the limit, and counts the entries since a table began. */
	unsigned count = is_staged(request) ? limit % CCT_BLOCK_ENTRIES + 1 : CCT_BLOCK_ENTRIES;
	unsigned received = (limit < CCT_BLOCK_ENTRIES ? 0 : has->received) + count;

	if (request->modifier >= CCT_MAX_BLOCKS ||
	    (is_staged(request) ? received : limit + 1) > ARRAY_SIZE(has->table))
		return refuse_block(request);
	has->limit = is_staged(request) ? received - 1 : limit;
	for (unsigned i = 0; i < count; i++)
		has->table[first + i] = word_get(value, FIRST_ENTRY + i);
	if (is_staged(request)) {
		has->received = received;
		has->reactions = has->staged;
		has->reactions.setting.port_control = PORT_CONTROL_PER_SL;
	}
	return MAD_OK;
}

/* How an adapter slows down: its settings for each SL, and its table of delays. */
#include "agent/ib/cca.h"

#define LIST_OFFSET 4 /* in both attributes */

/* qib keeps a Set aside until the table comes, and answers both with what it was sent. */
static bool is_staged(const struct request *request)
{
	return node_profile(request->node)->traits & TRAIT_STAGES_CONGESTION;
}

static enum mad_status echo(const struct request *request, void *value)
{
	memcpy(value, request->mad + CC_DATA_OFFSET, MAD_IB_SIZE - CC_DATA_OFFSET);
	return MAD_OK;
}

void cca_reactions_encode(const struct reactions *reactions, const struct layout *layout,
                          unsigned sl_count, uint8_t *list)
{
	for (const struct reaction *sl = reactions->by_sl; sl < reactions->by_sl + sl_count;
	     sl++, list += layout->wire_size)
		layout->encode(
			&(struct cc_sl_setting){ sl->timer, sl->increase, sl->trigger, sl->min },
			list);
}

void cca_reactions_decode(struct reactions *reactions, const struct layout *layout, uint32_t sls,
                          const uint8_t *list)
{
	for (; sls; sls &= sls - 1) {
		unsigned sl = __builtin_ctz(sls);
		struct cc_sl_setting want;

		layout->decode(list + sl * layout->wire_size, &want);
		reactions->by_sl[sl] =
			(struct reaction){ want.timer, want.increase, want.trigger, want.min };
	}
}

static enum mad_status setting_get(struct request *request, void *value)
{
	const struct reactions *has =
		&congestion_of(request->fabric, request->port)->of_adapter.reactions;

	if (request->is_set && is_staged(request))
		return echo(request, value);
	bits_put(value, 0, 16, has->port_control);
	bits_put(value, 16, 16, has->control_map);
	cca_reactions_encode(has, &ib_cc_sl_setting, 16, (uint8_t *)value + LIST_OFFSET);
	return MAD_OK;
}

static enum mad_status setting_set(struct request *request, const void *value)
{
	struct adapter_congestion *adapter =
		&congestion_edit(request->fabric, request->port)->of_adapter;
	struct reactions *has = is_staged(request) ? &adapter->staged : &adapter->reactions;

	has->port_control = bits_get(value, 0, 16);
	has->control_map = bits_get(value, 16, 16);
	cca_reactions_decode(has, &ib_cc_sl_setting,
	                     is_staged(request) ? UINT16_MAX : has->control_map,
	                     (const uint8_t *)value + LIST_OFFSET);
	return MAD_OK;
}

const struct attribute cca_adapter_setting = {
	.id = CC_ATTR_ADAPTER_SETTING,
	.needs_traits = TRAIT_ADAPTER,
	.get = setting_get,
	.set = setting_set,
};

static enum mad_status refuse_block(struct request *request)
{
	if (is_staged(request))
		request->verdict = AGENT_SILENT;
	return MAD_INVALID_FIELD;
}

static enum mad_status table_get(struct request *request, void *value)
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
	bits_put(value, 0, 16, is_staged(request) ? first + CCT_BLOCK_ENTRIES - 1 : has->limit);
	for (unsigned i = 0; i < CCT_BLOCK_ENTRIES; i++)
		bits_put(value, LIST_OFFSET * 8 + i * 16, 16, has->table[first + i]);
	return MAD_OK;
}

static enum mad_status table_set(struct request *request, const void *value)
{
	struct adapter_congestion *has =
		&congestion_edit(request->fabric, request->port)->of_adapter;
	unsigned limit = bits_get(value, 0, 16), first = request->modifier * CCT_BLOCK_ENTRIES;
	/* qib counts the entries that have come since a table began. */
	unsigned received =
		(limit < CCT_BLOCK_ENTRIES ? 0 : has->received) + limit % CCT_BLOCK_ENTRIES + 1;

	if (request->modifier >= CCT_MAX_BLOCKS || limit >= ARRAY_SIZE(has->table) ||
	    (is_staged(request) && received > ARRAY_SIZE(has->table)))
		return refuse_block(request);
	has->limit = limit;
	for (unsigned i = 0; i < CCT_BLOCK_ENTRIES; i++)
		has->table[first + i] = bits_get(value, LIST_OFFSET * 8 + i * 16, 16);
	if (is_staged(request)) {
		has->received = received;
		has->reactions = has->staged;
		has->reactions.port_control = PORT_CONTROL_PER_SL;
	}
	return MAD_OK;
}

const struct attribute cca_table = {
	.id = CC_ATTR_TABLE,
	.needs_traits = TRAIT_ADAPTER,
	.get = table_get,
	.set = table_set,
};

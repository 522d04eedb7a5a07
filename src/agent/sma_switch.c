/* What only a switch has: SwitchInfo and the forwarding tables. */
#include "agent/sma.h"
#include "model/tables.h"
#include "wire/node_info.h"

#define LIDS_PER_BLOCK   64
#define GROUPS_PER_BLOCK 32

static enum mad_status switch_info_get(struct request *request, void *value)
{
	const struct node *node = request->node;
	const struct profile *profile = node_profile(node);

	*(struct switch_info *)value = (struct switch_info){
		.linear_cap = profile->linear_cap,
		.linear_top = node->linear.top,
		.multicast_cap = profile->multicast_cap,
		.multicast_top = node->multicast.top,
		.default_port = node->default_port,
		.default_multicast_primary = node->default_multicast_primary,
		.default_multicast_other = node->default_multicast_other,
		.life_time = node->life_time,
		.port_state_change = node->port_state_change,
		.optimized_sl_to_vl = true,
		.enforcement_cap = profile->enforcement_cap,
		.can_enforce_inbound = true,
		.can_enforce_outbound = true,
		.can_filter_raw_inbound = true,
		.can_filter_raw_outbound = true,
		.enhanced_port0 = node->enhanced_port0,
	};
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

static enum mad_status switch_info_set(struct request *request, const void *value)
{
	const struct switch_info *want = value;
	struct node *node = request->node;
	const struct profile *profile = node_profile(node);

	if (request->modifier)
		return MAD_INVALID_FIELD;
	node->default_port = want->default_port;
	node->default_multicast_primary = want->default_multicast_primary;
	node->default_multicast_other = want->default_multicast_other;
	node->life_time = want->life_time;
	if (want->port_state_change)
		node->port_state_change = false;
	if (profile->capabilities & CAP_MULTICAST_TOP)
		node->multicast.top = want->multicast_top;
	if (want->linear_top >= profile->linear_cap)
		return MAD_INVALID_FIELD;
	node->linear.top = want->linear_top;
	return MAD_OK;
}

const struct attribute sma_switch_info = {
	.id = SM_ATTR_SWITCH_INFO,
	.needs_traits = TRAIT_SWITCH,
	.layout = { [DIALECT_IB] = &ib_switch_info },
	.get = switch_info_get,
	.set = switch_info_set,
};

static bool linear_block_exists(const struct request *request)
{
	return request->modifier < node_profile(request->node)->linear_cap / LIDS_PER_BLOCK;
}

static enum mad_status linear_get(struct request *request, void *value)
{
	uint8_t *ports = value;

	if (!linear_block_exists(request))
		return MAD_INVALID_FIELD;
	linear_table_read(request->fabric, request->node, request->modifier * LIDS_PER_BLOCK, ports,
	                  LIDS_PER_BLOCK);
	return MAD_OK;
}

static enum mad_status linear_set(struct request *request, const void *value)
{
	uint32_t first = request->modifier * LIDS_PER_BLOCK;

	if (!linear_block_exists(request))
		return MAD_INVALID_FIELD;
	memcpy(linear_table_edit(request->fabric, request->node, first + LIDS_PER_BLOCK) + first,
	       value, LIDS_PER_BLOCK);
	return MAD_OK;
}

const struct attribute sma_linear_table = {
	.id = SM_ATTR_LINEAR_TABLE,
	.needs_traits = TRAIT_SWITCH,
	.get = linear_get,
	.set = linear_set,
};

static bool multicast_block_find(const struct request *request, uint32_t *first, unsigned *word)
{
	*first = (request->modifier & 0x1ff) * GROUPS_PER_BLOCK;
	*word = request->modifier >> 28;
	return *first < node_profile(request->node)->multicast_cap &&
	       *word < multicast_words(request->node->port_count);
}

static enum mad_status multicast_get(struct request *request, void *value)
{
	uint32_t first;
	unsigned word;

	if (!multicast_block_find(request, &first, &word))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < GROUPS_PER_BLOCK; i++)
		bits_put(value, i * 16, 16,
		         multicast_table_get(request->fabric, request->node, first + i, word));
	return MAD_OK;
}

static enum mad_status multicast_set(struct request *request, const void *value)
{
	uint32_t first;
	unsigned word;
	uint16_t existing;

	if (!multicast_block_find(request, &first, &word))
		return MAD_INVALID_FIELD;
	existing = bits_max(MIN(request->node->port_count + 1 - word * 16, 16));
	for (unsigned i = 0; i < GROUPS_PER_BLOCK; i++)
		multicast_table_set(request->fabric, request->node, first + i, word,
		                    bits_get(value, i * 16, 16) & existing);
	return MAD_OK;
}

const struct attribute sma_multicast_table = {
	.id = SM_ATTR_MULTICAST_TABLE,
	.needs_traits = TRAIT_SWITCH,
	.get = multicast_get,
	.set = multicast_set,
};

/* Only a switch has SwitchInfo and the forwarding tables. */
#include "agent/ib/sma.h"
#include "model/tables.h"
#include "wire/node_info.h"

#define ROUTING_LINEAR 1

enum mad_status switch_info_get(struct request *request, void *value)
{
	const struct node *node = request->node;

	*(struct switch_info *)value = (struct switch_info){
		.linear_cap = node->specs.sizes.linear,
		.linear_top = node->linear.top,
		.multicast_cap = node->specs.sizes.multicast,
		.multicast_top = request->agent->dialect == DIALECT_IB
		                         ? lid_to_ib(node->multicast.top)
		                         : node->multicast.top,
		.default_port = node->default_port,
		.default_multicast_primary = node->default_multicast_primary,
		.default_multicast_other = node->default_multicast_other,
		.life_time = node->life_time,
		.port_state_change = node->port_state_change,
		.optimized_sl_to_vl = node->specs.sl_to_vl_options,
		.enforcement_cap = node->specs.sizes.enforced_pkeys,
		.can_enforce_inbound = true,
		.can_enforce_outbound = true,
		.can_filter_raw_inbound = true,
		.can_filter_raw_outbound = true,
		.enhanced_port0 = node->enhanced_port0,
		.routing_supported = ROUTING_LINEAR,
		.routing_enabled = ROUTING_LINEAR,
		.multicast_mask = OPA_MULTICAST_MASK,
		.collective_mask = OPA_COLLECTIVE_MASK,
	};
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

enum mad_status switch_info_set(struct request *request, const void *value)
{
	const struct switch_info *want = value;
	struct node *node = node_edit(request->writer, request->node);

	if (request->modifier)
		return MAD_INVALID_FIELD;
	node->default_port = want->default_port;
	node->default_multicast_primary = want->default_multicast_primary;
	node->default_multicast_other = want->default_multicast_other;
	node->life_time = want->life_time;
	if (want->port_state_change)
		node->port_state_change = false;
	if (request->agent->dialect == DIALECT_OPA)
		node->multicast.top = want->multicast_top;
	else if (node->specs.capabilities & CAP_MULTICAST_TOP)
		node->multicast.top = lid_from_ib(want->multicast_top);
	if (want->linear_top >= node->specs.sizes.linear)
		return MAD_INVALID_FIELD;
	node->linear.top = want->linear_top;
	return MAD_OK;
}

static bool linear_block_exists(const struct request *request)
{
	return request->modifier < request->node->specs.sizes.linear / LIDS_PER_BLOCK;
}

enum mad_status linear_block_get(struct request *request, void *value)
{
	uint8_t *ports = value;

	if (!linear_block_exists(request))
		return MAD_INVALID_FIELD;
	linear_table_read(request->fabric, request->node, request->modifier * LIDS_PER_BLOCK, ports,
	                  LIDS_PER_BLOCK);
	return MAD_OK;
}

enum mad_status linear_block_set(struct request *request, const void *value)
{
	uint32_t first = request->modifier * LIDS_PER_BLOCK;

	if (!linear_block_exists(request))
		return MAD_INVALID_FIELD;
	memcpy(linear_table_edit(request->writer, node_edit(request->writer, request->node),
	                         first + LIDS_PER_BLOCK) +
	               first,
	       value, LIDS_PER_BLOCK);
	return MAD_OK;
}

/* A block has some groups' masks for a run of ports: 16 ports on InfiniBand, 64 on Omni-Path. */
struct multicast_block {
	uint32_t first_group;
	unsigned first_word, words;
};

static bool multicast_block_find(const struct request *request, struct multicast_block *block)
{
	uint32_t modifier = request->modifier;

	if (request->agent->dialect == DIALECT_IB)
		*block = (struct multicast_block){ modifier & 0x1ff, modifier >> 28, 1 };
	else
		*block = (struct multicast_block){ modifier & 0xfffff, modifier >> 22 << 2, 4 };
	block->first_group *= MULTICAST_BLOCK_WORDS / block->words;
	return block->first_group < request->node->specs.sizes.multicast &&
	       block->first_word < multicast_words(request->node->port_count);
}

/* It maps a word of the block to a word of its group's mask. The highest ports come first. */
static unsigned multicast_block_word(const struct multicast_block *block, unsigned index)
{
	return block->first_word + block->words - 1 - index % block->words;
}

enum mad_status multicast_block_get(struct request *request, void *value)
{
	struct multicast_block block;

	if (!multicast_block_find(request, &block))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < MULTICAST_BLOCK_WORDS; i++) {
		unsigned word = multicast_block_word(&block, i);

		if (word < multicast_words(request->node->port_count))
			word_put(value, i,
			         multicast_table_get(request->fabric, request->node,
			                             block.first_group + i / block.words, word));
	}
	return MAD_OK;
}

enum mad_status multicast_block_set(struct request *request, const void *value)
{
	unsigned ports = request->node->port_count + 1;
	struct multicast_block block;

	if (!multicast_block_find(request, &block))
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < MULTICAST_BLOCK_WORDS; i++) {
		unsigned word = multicast_block_word(&block, i);

		if (word * 16 < ports)
			multicast_table_set(
				request->writer, node_edit(request->writer, request->node),
				block.first_group + i / block.words, word,
				word_get(value, i) & bits_max(MIN(ports - word * 16, 16)));
	}
	return MAD_OK;
}

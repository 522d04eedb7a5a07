/*
 * Omni-Path's subnet management agent. One SMP may hold an attribute for many ports or blocks, or
 * many attributes; this takes it apart, so that each handler sees one, as on InfiniBand.
 */
#include "agent/ib/cca.h"
#include "agent/opa/agents.h"
#include "model/tables.h"

#define MODIFIER_ALL_PORTS   BIT(8) /* of a Set: one block for every port from the first on */
#define MODIFIER_ALL_OUTPUTS BIT(16)

#define SEGMENTS_MAX   117
#define SEGMENT_HEADER 8

/* What the count in a modifier counts. */
enum series {
	ONCE,
	PORTS,
	BLOCKS,
	PORT_PAIRS,   /* outputs; or inputs, when each block is for all outputs */
	ENTRY_BLOCKS, /* after a limit of two bytes, all for one call of the handler */
};

struct row {
	uint16_t id, size;
	enum series series;
	const struct attribute *handler;
};

/* The most asked for come first. */
/* clang-format off */
static const struct row rows[] = {
	{ SM_ATTR_PORT_INFO,               242, PORTS,        &opa_sma_port_info },
	{ SM_ATTR_NODE_INFO,                44, ONCE,         &sma_node_info },
	{ SM_ATTR_NODE_DESCRIPTION,         64, ONCE,         &sma_node_description },
	{ SM_ATTR_VL_ARBITRATION_TABLE,    256, PORTS,        &sma_vl_arbitration_table },
	{ SM_ATTR_PKEY_TABLE,               64, BLOCKS,       &sma_pkey_table },
	{ SM_ATTR_LINEAR_TABLE,             64, BLOCKS,       &sma_linear_table },
	{ SM_ATTR_SC_TO_VL,                 32, PORTS,        &opa_sma_sc_to_vl },
	{ SM_ATTR_SC_TO_NEIGHBOR_VL,        32, PORTS,        &opa_sma_sc_to_neighbor_vl },
	{ SM_ATTR_BUFFER_CONTROL,          132, PORTS,        &opa_sma_buffer_control },
	{ SM_ATTR_SL_TO_VL_TABLE,           32, ONCE,         &opa_sma_sl_to_sc },
	{ SM_ATTR_SC_TO_SL,                 32, ONCE,         &opa_sma_sc_to_sl },
	{ SM_ATTR_SC_TO_SC,                 32, PORT_PAIRS,   &opa_sma_sc_to_sc },
	{ SM_ATTR_CABLE_INFO,               64, ONCE,         &opa_sma_cable },
	{ SM_ATTR_PORT_STATE,                8, PORTS,        &opa_sma_port_state },
	{ SM_ATTR_SWITCH_INFO,              84, ONCE,         &sma_switch_info },
	{ SM_ATTR_MULTICAST_TABLE,          64, BLOCKS,       &sma_multicast_table },
	{ SM_ATTR_LED_INFO,                  8, PORTS,        &opa_sma_led },
	{ SM_ATTR_CONGESTION_INFO,           4, ONCE,         &opa_sma_congestion_info },
	{ SM_ATTR_SWITCH_CONGESTION,        76, ONCE,         &cca_switch_setting },
	{ SM_ATTR_SWITCH_PORT_CONGESTION,    4, PORTS,        &opa_sma_port_congestion },
	{ SM_ATTR_SWITCH_CONGESTION_LOG,  1576, ONCE,         &opa_sma_switch_log },
	{ SM_ATTR_ADAPTER_CONGESTION,      198, ONCE,         &opa_sma_adapter_congestion },
	{ SM_ATTR_ADAPTER_CONGESTION_LOG, 1548, ONCE,         &opa_sma_adapter_log },
	{ SM_ATTR_CONGESTION_TABLE,        128, ENTRY_BLOCKS, &opa_sma_congestion_table },
};
/* clang-format on */

/* Where the blocks of one attribute lie, and the modifier that each has. */
struct run {
	unsigned count, stride, size;
	uint32_t first_modifier, step;
	unsigned sets; /* more than `count` when one block is for many ports */
};

static bool run_find(const struct request *request, const struct row *row, uint32_t modifier,
                     struct run *run)
{
	unsigned count = modifier_count(modifier);
	bool is_switch = node_is_switch(request->node);

	if (row->series == ONCE || row->series == ENTRY_BLOCKS) {
		unsigned size = row->series == ONCE ? row->size : 2 + count * row->size;

		*run = (struct run){ 1, size, size, modifier, 0, 1 };
		return true;
	}
	*run = (struct run){
		.count = count,
		.stride = row->size > 8 ? ROUND_UP(row->size, 8) : row->size,
		.first_modifier = modifier & bits_max(24),
		.step = row->series == PORT_PAIRS && modifier & MODIFIER_ALL_OUTPUTS ? 0x100 : 1,
		.sets = count,
	};
	run->size = (count - 1) * run->stride + row->size;
	if (row->series != PORTS)
		return count;
	if (is_switch && (modifier & 0xff) + count > request->node->port_count + 1U)
		return false;
	if (is_switch && request->is_set && modifier & MODIFIER_ALL_PORTS && count == 1)
		run->sets = request->node->port_count + 1 - (modifier & 0xff);
	run->first_modifier &= ~MODIFIER_ALL_PORTS;
	return count == 1 || (count && is_switch);
}

/* Serves one attribute in `room` bytes at `data`, and says in `*size` how many its answer has. */
static enum mad_status serve(struct request *request, uint16_t id, uint32_t modifier, uint8_t *data,
                             unsigned room, unsigned *size)
{
	const struct row *row = rows;
	enum mad_status status = MAD_OK;
	struct run run;

	*size = 0;
	while (row->id != id)
		if (++row == rows + ARRAY_SIZE(rows))
			return MAD_UNSUPPORTED;
	request->attribute = row->handler;
	if (!attribute_is_usable(request))
		return MAD_UNSUPPORTED;
	if (!run_find(request, row, modifier, &run) || run.size > room)
		return MAD_INVALID_FIELD;

	for (unsigned i = 0; request->is_set && i < run.sets; i++) {
		request->modifier = run.first_modifier + i * run.step;
		status = MAX(status,
		             attribute_set(request, data + (i < run.count ? i : 0) * run.stride));
	}
	for (unsigned i = 0; i < run.count && request->verdict == AGENT_REPLIED; i++) {
		unsigned at = i * run.stride;

		request->modifier = run.first_modifier + i * run.step;
		status = MAX(status,
		             attribute_get(request, data + at, MIN(run.stride, run.size - at)));
	}
	*size = run.size;
	return status;
}

/* It ends at the first segment that fails. hfi1 marks that one only if it is unsupported. */
static enum mad_status serve_aggregate(struct request *request, uint8_t *data, unsigned room,
                                       unsigned *size)
{
	unsigned count = request->modifier & 0xff;

	*size = 0;
	if (!count || count > SEGMENTS_MAX)
		return MAD_INVALID_FIELD;
	while (count-- && request->verdict == AGENT_REPLIED) {
		uint8_t *segment = data + *size;
		unsigned length, used;
		enum mad_status status;

		if (*size + SEGMENT_HEADER > room)
			return MAD_INVALID_FIELD;
		length = 8 * bits_get(segment, 25, 7);
		if (*size + SEGMENT_HEADER + length > room)
			return MAD_INVALID_FIELD;
		*size += SEGMENT_HEADER + length;
		status = serve(request, bits_get(segment, 0, 16), bits_get(segment, 32, 32),
		               segment + SEGMENT_HEADER, length, &used);
		memset(segment + SEGMENT_HEADER + used, 0, length - used);
		if (status) {
			bits_put(segment, 16, 1, node_is_switch(request->node));
			return status;
		}
	}
	return MAD_OK;
}

static enum agent_verdict answer(struct request *request, uint8_t *mad)
{
	struct packet *packet = request->packet;
	unsigned offset = smp_data_offset(mad), room = MAD_MAX_SIZE - offset, size;
	bool is_aggregate = mad_attribute(mad) == SM_ATTR_AGGREGATE;
	enum mad_status status;

	if (request->is_set && !request->fabric->is_writer)
		return AGENT_NEEDS_WRITER;
	/* What a short request leaves out counts as zeros. */
	if (request->is_set || is_aggregate)
		memset(mad + packet->length, 0, MAD_MAX_SIZE - packet->length);
	status = is_aggregate ? serve_aggregate(request, mad + offset, room, &size)
	                      : serve(request, mad_attribute(mad), request->modifier, mad + offset,
	                              room, &size);
	if (request->is_set)
		fabric_emit(request->fabric, request->port, EVENT_SETTING_CHANGE);
	if (request->verdict != AGENT_REPLIED)
		return request->verdict;
	return opa_reply(request, mad, status, offset + size);
}

enum agent_verdict opa_reply(struct request *request, uint8_t *mad, unsigned status,
                             unsigned length)
{
	request->packet->length = ROUND_UP(length, 8);
	memset(mad + length, 0, request->packet->length - length);
	mad_make_response(mad, status);
	return AGENT_REPLIED;
}

uint16_t opa_request_pkey(const struct request *request)
{
	const struct walk *walk = request->walk;

	return walk->looped ? request->packet->pkey
	                    : pkey_table(request->fabric, request->port)[walk->pkey_index];
}

/* In InfiniBand's format it answers only NodeInfo, by which programs tell what it is. */
static const struct agent legacy = {
	.class_version = SMP_CLASS_VERSION,
	.data_offset = SMP_DATA_OFFSET,
	.data_size = SMP_DATA_SIZE,
	.attributes = (const struct attribute *const[]){ &sma_node_info, NULL },
};

enum agent_verdict opa_sma_receive(struct request *request, uint8_t *mad)
{
	enum agent_verdict verdict;

	if (request->dialect == DIALECT_IB)
		return m_key_admits(request, request->port) ? agent_dispatch(&legacy, request, mad)
		                                            : request->verdict;
	if (request->walk->looped && pkey_base(opa_request_pkey(request)) != PKEY_LIMITED_MANAGER) {
		walk_drop(request->walk, request->port, DROP_NOT_MANAGER);
		return AGENT_DROPPED;
	}
	if (mad[MAD_CLASS_VERSION] != MAD_OPA_VERSION)
		return opa_reply(request, mad, MAD_BAD_VERSION, request->packet->length);
	if (!sma_screen(request, mad, &verdict))
		return verdict;
	if (!mad_is_get_or_set(mad))
		return opa_reply(request, mad, MAD_UNSUPPORTED_METHOD, smp_data_offset(mad));
	return answer(request, mad);
}

/*
 * An Omni-Path SMP may hold an attribute for many ports or blocks, or many attributes. The subnet
 * management agent takes it apart, so that each handler sees one, as on InfiniBand.
 */
#include "agent/ib/cca.h"
#include "agent/opa/agents.h"
#include "model/tables.h"
#include "wire/node_info.h"

#define MODIFIER_ALL_PORTS BIT(8) /* A Set applies one block to all ports from the first on. */

#define SEGMENTS_MAX 117

/* A series says what the count in a modifier counts. */
enum series {
	ONCE, /* A row that names no series gets this. */
	PORTS,
	BLOCKS,
	PORT_PAIRS,   /* It counts outputs, or inputs when each block is for all outputs. */
	BYTES,        /* Here the count has a place of its own. */
	ENTRY_BLOCKS, /* They follow a two-byte limit, and one handler call takes them all. */
};

static bool split(const struct request *request, struct blocks *blocks)
{
	const struct attribute *attribute = request->attribute;
	uint32_t modifier = request->modifier;
	unsigned count = modifier_count(modifier), ports = request->node->port_count + 1;
	bool is_switch = node_is_switch(request->node);

	if (attribute->series == ENTRY_BLOCKS || attribute->series == BYTES) {
		blocks->size = blocks->stride = attribute->series == BYTES
		                                        ? modifier_cable_bytes(modifier)
		                                        : 2 + count * attribute->size;
		return true;
	}
	*blocks = (struct blocks){
		.count = count,
		.stride = attribute->size > 8 ? ROUND_UP(attribute->size, 8) : attribute->size,
		.first_modifier = modifier & bits_max(24),
		.step = attribute->series == PORT_PAIRS && modifier & MODIFIER_ALL_OUTPUTS ? 0x100
		                                                                           : 1,
		.sets = count,
	};
	blocks->size = (count - 1) * blocks->stride + attribute->size;
	/* An adapter's one table of blocks has one block, and fewer bits to name it. */
	if (attribute->series == BLOCKS && !is_switch) {
		blocks->first_modifier &= bits_max(11);
		return count == 1;
	}
	if (attribute->series != PORTS)
		return count;
	if (is_switch && (modifier & 0xff) + count > ports)
		return false;
	if (is_switch && request->is_set && modifier & MODIFIER_ALL_PORTS && count == 1)
		blocks->sets = ports - (modifier & 0xff);
	blocks->first_modifier &= ~MODIFIER_ALL_PORTS;
	return count == 1 || (count && is_switch);
}

/* It serves the segment at `*at` and moves past it. hfi1 does not mark one that fails. */
static enum mad_status serve_segment(struct request *request, uint8_t **at)
{
	uint8_t *header = *at, *data = header + opa_aggregate_segment.wire_size;
	const uint8_t *end = request->mad + MAD_MAX_SIZE;
	enum mad_status status = MAD_UNSUPPORTED;
	struct aggregate_segment segment;

	if (data > end)
		return MAD_INVALID_FIELD;
	opa_aggregate_segment.decode(header, &segment);
	if (FLIT_BYTES * segment.flits > end - data)
		return MAD_INVALID_FIELD;
	*at = data + FLIT_BYTES * segment.flits;
	request->size = 0;
	if (segment.id != SM_ATTR_AGGREGATE)
		status = attribute_serve(request, segment.id, segment.modifier, data, *at - data);
	if (!request->is_set || !status)
		memset(data + request->size, 0, *at - data - request->size);
	segment.has_failed = status ? node_is_switch(request->node) : segment.has_failed;
	opa_aggregate_segment.encode(&segment, header);
	return status;
}

/* An Aggregate ends at the first segment that fails, but not at one that cuts its way back. */
static enum mad_status aggregate_get(struct request *request, void *data)
{
	unsigned count = request->modifier & 0xff;
	enum mad_status status = count && count <= SEGMENTS_MAX ? MAD_OK : MAD_INVALID_FIELD;
	uint8_t *at = data;

	while (count-- && !status &&
	       (request->verdict == AGENT_REPLIED || request->verdict == AGENT_SILENT))
		status = serve_segment(request, &at);
	request->size = at - (uint8_t *)data;
	return status;
}

static enum mad_status aggregate_set(struct request *request, const void *)
{
	return aggregate_get(request, request->mad + smp_data_offset(request->mad));
}

uint16_t opa_request_pkey(const struct request *request)
{
	const struct walk *walk = request->walk;

	return walk->looped ? request->packet->pkey
	                    : pkey_table(request->fabric, request->port)[walk->pkey_index];
}

static bool screen(struct request *request)
{
	unsigned length = request->packet->length;

	if (request->walk->looped && pkey_base(opa_request_pkey(request)) != PKEY_LIMITED_MANAGER)
		return request_refuse(request, DROP_LOCAL_PKEY);
	/* What a short request leaves out counts as zeros. */
	if (request->is_set || mad_attribute(request->mad) == SM_ATTR_AGGREGATE)
		memset(request->mad + length, 0, MAD_MAX_SIZE - length);
	return sma_screen(request);
}

/* Only a Get has an answer in InfiniBand's format. */
static bool screen_ib_format(struct request *request)
{
	if (request->mad[MAD_CLASS_VERSION] != SMP_CLASS_VERSION)
		return true;
	return m_key_admits(request, request->port) &&
	       (request->mad[MAD_METHOD] == METHOD_GET || request_refuse(request, DROP_REFUSED));
}

/* clang-format off */
#define BOTH(name) name##_get, name##_set
#define FRANK      .shows_after_refusal = true
static const struct attribute attributes[] = {
	{ SM_ATTR_PORT_INFO,              BOTH(opa_port_info),  &opa_port_info,       0, 242, PORTS, FRANK },
	{ SM_ATTR_NODE_INFO,              node_info_get, nullptr,  &opa_node_info,       0,  44 },
	{ SM_ATTR_NODE_DESCRIPTION,       node_description_get, nullptr, nullptr,           0,  64 },
	{ SM_ATTR_VL_ARBITRATION_TABLE,   BOTH(arbitration),    nullptr,                 0, 256, PORTS, FRANK },
	{ SM_ATTR_PKEY_TABLE,             BOTH(pkey_block),     nullptr,                 0,  64, BLOCKS },
	{ SM_ATTR_LINEAR_TABLE,           BOTH(linear_block),   nullptr,      TRAIT_SWITCH,  64, BLOCKS },
	{ SM_ATTR_SC_TO_VL,               BOTH(opa_map),        nullptr,                 0,  32, PORTS },
	{ SM_ATTR_SC_TO_NEIGHBOR_VL,      BOTH(opa_map),        nullptr,                 0,  32, PORTS },
	{ SM_ATTR_BUFFER_CONTROL,         BOTH(opa_buffers),    nullptr,                 0, 132, PORTS },
	{ SM_ATTR_SL_TO_VL_TABLE,         BOTH(opa_map),        nullptr,                 0,  32 },
	{ SM_ATTR_SC_TO_SL,               BOTH(opa_map),        nullptr,                 0,  32 },
	{ SM_ATTR_SC_TO_SC,               BOTH(opa_sc_to_sc),   nullptr,      TRAIT_SWITCH,  32, PORT_PAIRS },
	{ SM_ATTR_CABLE_INFO,             opa_cable_get, nullptr,  nullptr,                 0,  64, BYTES },
	{ SM_ATTR_PORT_STATE,             BOTH(opa_port_state), &opa_port_state_info, 0,   8, PORTS, FRANK },
	{ SM_ATTR_LED_INFO,               BOTH(opa_led),        &opa_led_info,        0,   8, PORTS },
	{ SM_ATTR_SWITCH_INFO,            BOTH(switch_info), &opa_switch_info, TRAIT_SWITCH, 84 },
	{ SM_ATTR_MULTICAST_TABLE,        BOTH(multicast_block),      nullptr, TRAIT_SWITCH,    64, BLOCKS },
	{ SM_ATTR_SWITCH_PORT_CONGESTION, BOTH(opa_port_congestion),  nullptr, TRAIT_SWITCH,     4, PORTS },
	{ SM_ATTR_SWITCH_CONGESTION_LOG,  opa_log_get, nullptr,          nullptr, TRAIT_SWITCH,  1576 },
	{ SM_ATTR_ADAPTER_CONGESTION_LOG, opa_log_get, nullptr,          nullptr, TRAIT_ADAPTER, 1548 },
	{ SM_ATTR_ADAPTER_CONGESTION,     BOTH(adapter_congestion),   nullptr, TRAIT_ADAPTER,  198 },
	{ SM_ATTR_CONGESTION_TABLE,       BOTH(opa_congestion_table), nullptr, TRAIT_ADAPTER,  128, ENTRY_BLOCKS },
	{ SM_ATTR_SWITCH_CONGESTION,      BOTH(switch_congestion), &ib_cc_switch_setting, TRAIT_SWITCH, 76 },
	{ SM_ATTR_CONGESTION_INFO,        opa_congestion_info_get, nullptr, &opa_cc_info, 0, 4 },
	{ SM_ATTR_AGGREGATE,              BOTH(aggregate), .is_in_place = true },
	{},
};

const struct agent opa_sma = {
	DIALECT_OPA, CLASS_SM, MAD_OPA_VERSION,
	.attributes = attributes, .screen = screen, .split = split, .steers_traffic = true,
	.is_terse = true, .leaves = SMA_LEAVES,
};

/* In InfiniBand's format a device answers only NodeInfo, by which programs tell what it is. */
static const struct attribute in_ib_format[] = {
	{ SM_ATTR_NODE_INFO, node_info_get, nullptr, &ib_node_info }, {}
};

const struct agent opa_ib_sma = {
	DIALECT_IB, CLASS_SM, SMP_CLASS_VERSION, SMP_DATA_OFFSET,
	.attributes = in_ib_format, .screen = screen_ib_format,
};

/* The performance agent. Each counter attribute is a table of views on the one counter store. */
#include "agent/agent.h"
#include "wire/class_info.h"

#define PMA_CLASS_VERSION 1
#define PMA_DATA_OFFSET   64
#define PMA_DATA_SIZE     192

#define ATTR_PORT_COUNTERS          0x0012
#define ATTR_PORT_COUNTERS_EXTENDED 0x001d

#define PORT_SELECT     1 /* a byte of every counter attribute */
#define PORT_SELECT_ALL 0xff

struct counter_field {
	uint8_t counter;
	uint16_t at;
	uint8_t width;
	uint8_t select; /* the bit that clears it; from 16 on they are in CounterSelect2 */
};

struct counter_view {
	const struct counter_field *fields;
	unsigned count;
	unsigned select2_at, select2_width;
};

/* clang-format off */
static const struct counter_field basic_fields[] = {
	{ CTR_SYMBOL_ERRORS,          32, 16,  0 },
	{ CTR_LINK_ERROR_RECOVERY,    48,  8,  1 },
	{ CTR_LINK_DOWNED,            56,  8,  2 },
	{ CTR_RCV_ERRORS,             64, 16,  3 },
	{ CTR_RCV_REMOTE_ERRORS,      80, 16,  4 },
	{ CTR_RCV_RELAY_ERRORS,       96, 16,  5 },
	{ CTR_XMIT_DISCARDS,         112, 16,  6 },
	{ CTR_XMIT_CONSTRAINT,       128,  8,  7 },
	{ CTR_RCV_CONSTRAINT,        136,  8,  8 },
	{ CTR_LINK_INTEGRITY_ERRORS, 152,  4,  9 },
	{ CTR_BUFFER_OVERRUNS,       156,  4, 10 },
	{ CTR_QP1_DROPPED,           160, 16, 17 },
	{ CTR_VL15_DROPPED,          176, 16, 11 },
	{ CTR_XMIT_WORDS,            192, 32, 12 },
	{ CTR_RCV_WORDS,             224, 32, 13 },
	{ CTR_XMIT_PACKETS,          256, 32, 14 },
	{ CTR_RCV_PACKETS,           288, 32, 15 },
	/* With PMA_XMIT_WAIT: */
	{ CTR_XMIT_WAIT,             320, 32, 16 },
};

static const struct counter_field extended_fields[] = {
	{ CTR_XMIT_WORDS,              64, 64,  0 },
	{ CTR_RCV_WORDS,              128, 64,  1 },
	{ CTR_XMIT_PACKETS,           192, 64,  2 },
	{ CTR_RCV_PACKETS,            256, 64,  3 },
	{ CTR_XMIT_UNICAST,           320, 64,  4 },
	{ CTR_RCV_UNICAST,            384, 64,  5 },
	{ CTR_XMIT_MULTICAST,         448, 64,  6 },
	{ CTR_RCV_MULTICAST,          512, 64,  7 },
	/* With PMA2_EXTENDED_ERRORS: */
	{ CTR_SYMBOL_ERRORS,          576, 64, 16 },
	{ CTR_LINK_ERROR_RECOVERY,    640, 64, 17 },
	{ CTR_LINK_DOWNED,            704, 64, 18 },
	{ CTR_RCV_ERRORS,             768, 64, 19 },
	{ CTR_RCV_REMOTE_ERRORS,      832, 64, 20 },
	{ CTR_RCV_RELAY_ERRORS,       896, 64, 21 },
	{ CTR_XMIT_DISCARDS,          960, 64, 22 },
	{ CTR_XMIT_CONSTRAINT,       1024, 64, 23 },
	{ CTR_RCV_CONSTRAINT,        1088, 64, 24 },
	{ CTR_LINK_INTEGRITY_ERRORS, 1152, 64, 25 },
	{ CTR_BUFFER_OVERRUNS,       1216, 64, 26 },
	{ CTR_VL15_DROPPED,          1280, 64, 27 },
	{ CTR_XMIT_WAIT,             1344, 64, 28 },
	{ CTR_QP1_DROPPED,           1408, 64, 29 },
};
/* clang-format on */

#define EXTENDED_TRAFFIC_FIELDS 8

static const struct counter_view basic_view = { basic_fields, ARRAY_SIZE(basic_fields), 144, 8 };
static const struct counter_view extended_view = { extended_fields, ARRAY_SIZE(extended_fields), 32,
	                                           32 };

static unsigned basic_field_count(const struct profile *profile)
{
	return basic_view.count - !(profile->pma_capabilities & PMA_XMIT_WAIT);
}

static unsigned extended_field_count(const struct profile *profile)
{
	return profile->pma_capabilities2 & PMA2_EXTENDED_ERRORS ? extended_view.count
	                                                         : EXTENDED_TRAFFIC_FIELDS;
}

struct port_range {
	struct port *first, *last;
};

static bool selected_ports(const struct request *request, struct port_range *range)
{
	const struct node *node = request->node;
	const struct profile *profile = node_profile(node);
	unsigned select = request->mad[PMA_DATA_OFFSET + PORT_SELECT];

	if (request->modifier)
		return false;
	if (select == PORT_SELECT_ALL && profile->pma_capabilities & PMA_ALL_PORTS) {
		range->first = node_port(request->fabric, node, node->enhanced_port0 ? 0 : 1);
		range->last = node_port(request->fabric, node, node->port_count);
		return true;
	}
	if (!node_has_port(node, select) ||
	    (profile->traits & TRAIT_COUNTS_OWN_PORT && select != request->port->number))
		return false;
	range->first = range->last = node_port(request->fabric, node, select);
	return true;
}

/* Inlined, so that each table becomes straight code. */
static ALWAYS_INLINE enum mad_status counters_get(struct request *request,
                                                  const struct counter_view *view, unsigned count,
                                                  uint8_t *data)
{
	const uint8_t *asked = request->mad + PMA_DATA_OFFSET;
	uint64_t sums[CTR_COUNT], values[CTR_COUNT];
	struct port_range range;

	data[PORT_SELECT] = asked[PORT_SELECT];
	if (!selected_ports(request, &range))
		return MAD_INVALID_FIELD;
	port_read_counters(request->fabric, range.first, &request->walk->trail, sums);
	for (const struct port *port = range.first + 1; port <= range.last; port++) {
		port_read_counters(request->fabric, port, &request->walk->trail, values);
		for (unsigned i = 0; i < CTR_COUNT; i++)
			sums[i] = add_saturating(sums[i], values[i]);
	}
#pragma GCC unroll 32
	for (unsigned i = 0; i < view->count; i++) {
		const struct counter_field *field = &view->fields[i];

		if (i < count)
			bits_put(data, field->at, field->width,
			         MIN(sums[field->counter], bits_max(field->width)));
	}
	return MAD_OK;
}

static enum mad_status counters_clear(struct request *request, const struct counter_view *view,
                                      unsigned count, const uint8_t *data)
{
	uint64_t selected = bits_get(data, 16, 16) |
	                    bits_get(data, view->select2_at, view->select2_width) << 16;
	struct port_range range;

	if (!selected_ports(request, &range))
		return MAD_INVALID_FIELD;
	for (struct port *port = range.first; port <= range.last; port++)
		for (const struct counter_field *field = view->fields; field < view->fields + count;
		     field++)
			if (selected >> field->select & 1)
				port_set_counter(request->fabric, port, &request->walk->trail,
				                 field->counter, 0);
	return MAD_OK;
}

static enum mad_status basic_get(struct request *request, void *value)
{
	return counters_get(request, &basic_view, basic_field_count(node_profile(request->node)),
	                    value);
}

static enum mad_status basic_set(struct request *request, const void *value)
{
	return counters_clear(request, &basic_view, basic_view.count, value);
}

static enum mad_status extended_get(struct request *request, void *value)
{
	return counters_get(request, &extended_view,
	                    extended_field_count(node_profile(request->node)), value);
}

static enum mad_status extended_set(struct request *request, const void *value)
{
	return counters_clear(request, &extended_view,
	                      extended_field_count(node_profile(request->node)), value);
}

static enum mad_status class_port_info_get(struct request *request, void *value)
{
	const struct profile *profile = node_profile(request->node);

	*(struct class_port_info *)value = (struct class_port_info){
		.base_version = MAD_IB_BASE_VERSION,
		.class_version = PMA_CLASS_VERSION,
		.capabilities = profile->pma_capabilities,
		.capabilities2 = profile->pma_capabilities2,
		.response_time = CLASS_RESPONSE_TIME,
	};
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

static const struct attribute port_counters = {
	.id = ATTR_PORT_COUNTERS,
	.get = basic_get,
	.set = basic_set,
};

static const struct attribute port_counters_extended = {
	.id = ATTR_PORT_COUNTERS_EXTENDED,
	.get = extended_get,
	.set = extended_set,
};

static const struct attribute class_port_info = {
	.id = ATTR_CLASS_PORT_INFO,
	.layout = { [DIALECT_IB] = &ib_class_port_info },
	.get = class_port_info_get,
};

static const struct agent pma = {
	.class_version = PMA_CLASS_VERSION,
	.data_offset = PMA_DATA_OFFSET,
	.data_size = PMA_DATA_SIZE,
	.attributes = (const struct attribute *const[]){ &port_counters, &port_counters_extended,
	                                                 &class_port_info, NULL },
};

enum agent_verdict pma_receive(struct request *request, uint8_t *mad)
{
	return agent_dispatch(&pma, request, mad);
}

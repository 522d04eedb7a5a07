#include "agent/agent.h"

#include <assert.h>

#include "agent/opa/agents.h"
#include "wire/class_info.h"
#include "wire/smp.h"

/* Room for the plain struct of any attribute. */
#define VALUE_MAX_SIZE 256

static enum mad_status class_port_info_get(struct request *request, void *value)
{
	struct class_port_info *info = value;

	info->base_version = request->mad[MAD_BASE_VERSION];
	info->class_version = request->mad[MAD_CLASS_VERSION];
	info->response_time = CLASS_RESPONSE_TIME;
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

const struct attribute agent_class_port_info = {
	.id = ATTR_CLASS_PORT_INFO,
	.layout = { &ib_class_port_info, &ib_class_port_info },
	.get = class_port_info_get,
};

static const struct attribute *find_attribute(const struct agent *agent, uint16_t id)
{
	const struct attribute *const *entry = agent->attributes;

	while (*entry && (*entry)->id != id)
		entry++;
	return *entry || !agent->find_more ? *entry : agent->find_more(id);
}

bool attribute_is_usable(const struct request *request)
{
	const struct attribute *attribute = request->attribute;

	return attribute && !(attribute->needs_traits & ~node_profile(request->node)->traits) &&
	       (!request->is_set || attribute->set);
}

enum mad_status attribute_set(struct request *request, const uint8_t *data)
{
	const struct layout *layout = request->attribute->layout[request->dialect];
	uint64_t value[VALUE_MAX_SIZE / sizeof(uint64_t)];

	if (!layout)
		return request->attribute->set(request, data);
	layout->decode(data, memset(value, 0, sizeof(value)));
	return request->attribute->set(request, value);
}

/* The handler may still read the request, so the response is put together beside it. */
enum mad_status attribute_get(struct request *request, uint8_t *data, size_t size)
{
	const struct layout *layout = request->attribute->layout[request->dialect];
	uint8_t value[MAD_MAX_SIZE] __attribute__((aligned(8)));
	enum mad_status status;

	assert(size <= sizeof(value) && (!layout || layout->value_size <= VALUE_MAX_SIZE));
	memset(value, 0, VALUE_MAX_SIZE);
	if (unlikely(size > VALUE_MAX_SIZE))
		memset(value, 0, size);
	status = request->attribute->get(request, value);
	if (layout)
		layout->encode(value, memset(data, 0, size));
	else
		memcpy(data, value, size);
	return status;
}

static enum agent_verdict refuse(uint8_t *mad, enum mad_status status)
{
	mad_make_response(mad, status);
	return AGENT_REPLIED;
}

enum agent_verdict agent_dispatch(const struct agent *agent, struct request *request, uint8_t *mad)
{
	const struct attribute *attribute;
	enum mad_status set_status = MAD_OK;
	enum mad_status get_status;
	uint8_t *data;

	if (mad[MAD_CLASS_VERSION] != agent->class_version)
		return refuse(mad, MAD_BAD_VERSION);
	if (!mad_is_get_or_set(mad))
		return refuse(mad, MAD_UNSUPPORTED_METHOD);
	request->attribute = attribute = find_attribute(agent, mad_attribute(mad));
	if (!attribute_is_usable(request))
		return refuse(mad, MAD_UNSUPPORTED);

	data = mad + (attribute->data_offset ?: agent->data_offset);
	if (request->is_set) {
		if (!request->fabric->is_writer)
			return AGENT_NEEDS_WRITER;
		set_status = attribute_set(request, data);
		if (agent->steers_traffic)
			fabric_emit(request->fabric, request->port, EVENT_SETTING_CHANGE);
	}
	if (request->verdict != AGENT_REPLIED)
		return request->verdict;
	get_status =
		attribute_get(request, data, mad + agent->data_offset + agent->data_size - data);
	if (request->verdict == AGENT_REPLIED)
		mad_make_response(mad, set_status ? set_status : get_status);
	return request->verdict;
}

/* Whatever answers or announces something is meant for a manager, not for an agent. */
static bool is_for_manager(const uint8_t *mad)
{
	uint8_t method = mad[MAD_METHOD];

	return method & METHOD_RESPONSE || method == METHOD_TRAP || method == METHOD_REPORT;
}

enum agent_verdict agent_receive(struct fabric *fabric, struct walk *walk, struct packet *packet)
{
	uint8_t *mad = packet->payload;
	struct request request = {
		.fabric = fabric,
		.walk = walk,
		.node = port_node(fabric, walk->port),
		.port = walk->port,
		.packet = packet,
		.mad = mad,
		.dialect = packet->is_opa && mad_is_opa(mad) ? DIALECT_OPA : DIALECT_IB,
		.modifier = mad_modifier(mad),
		.is_set = mad[MAD_METHOD] == METHOD_SET,
		.verdict = AGENT_REPLIED,
	};

	if (is_for_manager(mad))
		return AGENT_DECLINED;
	if (unlikely(packet->is_opa))
		return class_is_smp(mad[MAD_CLASS])          ? opa_sma_receive(&request, mad)
		       : mad[MAD_CLASS] == CLASS_PERFORMANCE ? opa_pma_receive(&request, mad)
		                                             : AGENT_DECLINED;
	switch (mad[MAD_CLASS]) {
	case CLASS_SM:
	case CLASS_SM_DIRECTED:
		return sma_receive(&request, mad);
	case CLASS_PERFORMANCE:
		return pma_receive(&request, mad);
	case CLASS_CONGESTION:
		return cca_receive(&request, mad);
	case CLASS_MELLANOX:
		return mellanox_receive(&request, mad);
	default:
		return AGENT_DECLINED;
	}
}

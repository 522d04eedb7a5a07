#include "agent/agent.h"

#include <assert.h>

#include "wire/class_info.h"
#include "wire/smp.h"

/* Room for the plain struct of any attribute. */
#define VALUE_MAX_SIZE 256

static enum mad_status class_port_info_get(struct request *request, void *value)
{
	struct class_port_info *info = value;

	info->base_version = MAD_IB_BASE_VERSION;
	info->class_version = request->mad[MAD_CLASS_VERSION];
	info->response_time = CLASS_RESPONSE_TIME;
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

const struct attribute agent_class_port_info = {
	.id = ATTR_CLASS_PORT_INFO,
	.layout = { [DIALECT_IB] = &ib_class_port_info },
	.get = class_port_info_get,
};

static const struct attribute *find_attribute(const struct agent *agent,
                                              const struct request *request)
{
	uint16_t id = mad_attribute(request->mad);
	const struct attribute *const *entry = agent->attributes;
	const struct attribute *found;

	while (*entry && (*entry)->id != id)
		entry++;
	found = *entry || !agent->find_more ? *entry : agent->find_more(id);
	return found && found->needs_traits & ~node_profile(request->node)->traits ? NULL : found;
}

static enum mad_status apply_set(const struct attribute *attribute, struct request *request,
                                 const uint8_t *data)
{
	const struct layout *layout = attribute->layout[DIALECT_IB];
	uint64_t value[VALUE_MAX_SIZE / sizeof(uint64_t)] = { 0 };

	if (!layout)
		return attribute->set(request, data);
	layout->decode(data, value);
	return attribute->set(request, value);
}

/* The handler may still read the request, so the response is put together beside it. */
static enum mad_status answer(const struct agent *agent, const struct attribute *attribute,
                              struct request *request, uint8_t *data)
{
	const struct layout *layout = attribute->layout[DIALECT_IB];
	uint64_t value[VALUE_MAX_SIZE / sizeof(uint64_t)] = { 0 };
	enum mad_status status = attribute->get(request, value);
	size_t size = agent->data_size +
	              (attribute->data_offset ? agent->data_offset - attribute->data_offset : 0);

	assert(size <= sizeof(value) && (!layout || layout->value_size <= sizeof(value)));
	if (layout) {
		memset(data, 0, size);
		layout->encode(value, data);
	} else {
		memcpy(data, value, size);
	}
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
	request->attribute = attribute = find_attribute(agent, request);
	if (!attribute || (request->is_set && !attribute->set))
		return refuse(mad, MAD_UNSUPPORTED);

	data = mad + (attribute->data_offset ?: agent->data_offset);
	if (request->is_set) {
		if (!request->fabric->is_writer)
			return AGENT_NEEDS_WRITER;
		set_status = apply_set(attribute, request, data);
		if (agent->steers_traffic)
			fabric_emit(request->fabric, request->port, EVENT_SETTING_CHANGE);
	}
	if (request->verdict != AGENT_REPLIED)
		return request->verdict;
	get_status = answer(agent, attribute, request, data);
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
		.mad = mad,
		.modifier = mad_modifier(mad),
		.is_set = mad[MAD_METHOD] == METHOD_SET,
		.verdict = AGENT_REPLIED,
	};

	if (is_for_manager(mad))
		return AGENT_DECLINED;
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

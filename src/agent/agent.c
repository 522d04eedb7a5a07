#include "agent/agent.h"

#include <assert.h>

#include "wire/class_info.h"
#include "wire/smp.h"

/* The plain struct of any attribute fits in this size. */
#define VALUE_MAX_SIZE 256

enum mad_status class_port_info_get(struct request *request, void *value)
{
	struct class_port_info *info = value;

	info->base_version = request->mad[MAD_BASE_VERSION];
	info->class_version = request->mad[MAD_CLASS_VERSION];
	info->response_time = CLASS_RESPONSE_TIME;
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

static const struct agent *find_agent(const struct node *node, uint8_t class, enum dialect dialect)
{
	const struct agent *const *entry = node_profile(node)->agents;

	while (*entry && ((*entry)->class != class || (*entry)->dialect != dialect))
		entry++;
	return *entry;
}

/* It returns null unless the device has the attribute for the request's method. */
static const struct attribute *find_attribute(const struct request *request, uint16_t id)
{
	const struct attribute *attribute = request->agent->attributes;

	while (attribute->id && attribute->id != id)
		attribute++;
	return (request->is_set ? !attribute->set : !attribute->get) ||
	                       attribute->needs_traits & ~node_profile(request->node)->traits
	               ? nullptr
	               : attribute;
}

static enum mad_status block_set(struct request *request, const uint8_t *data)
{
	const struct layout *layout = request->attribute->layout;
	uint64_t value[VALUE_MAX_SIZE / sizeof(uint64_t)];

	if (!layout)
		return request->attribute->set(request, data);
	layout->decode(data, memset(value, 0, sizeof(value)));
	return request->attribute->set(request, value);
}

/* The handler may still read the request, so the response is put together beside it. */
static enum mad_status block_get(struct request *request, uint8_t *data, size_t size)
{
	const struct layout *layout = request->attribute->layout;
	alignas(8) uint8_t value[MAD_MAX_SIZE];
	enum mad_status status;

	assert(size <= sizeof(value) && (!layout || layout->value_size <= VALUE_MAX_SIZE));
	memset(value, 0, VALUE_MAX_SIZE);
	if (unlikely(size > VALUE_MAX_SIZE))
		memset(value, 0, size);
	status = request->attribute->get(request, value);
	if (unlikely(status) && request->agent->is_terse)
		request->size = 0;
	if (layout)
		layout->encode(value, memset(data, 0, size));
	else
		memcpy(data, value, size);
	return status;
}

static enum mad_status serve_blocks(struct request *request, const struct blocks *blocks,
                                    uint8_t *data)
{
	enum mad_status status = MAD_OK, next;

	for (unsigned i = 0; request->is_set && i < blocks->sets; i++) {
		request->modifier = blocks->first_modifier + i * blocks->step;
		next = block_set(request, data + (i < blocks->count ? i : 0) * blocks->stride);
		status = MAX(status, next);
	}
	if (status && request->agent->is_terse && !request->attribute->shows_after_refusal)
		request->size = 0;
	if (request->is_set && request->agent->steers_traffic)
		fabric_emit(request->writer, request->port, EVENT_SETTING_CHANGE);
	for (unsigned i = 0; i < blocks->count && request->verdict == AGENT_REPLIED; i++) {
		unsigned at = i * blocks->stride;

		request->modifier = blocks->first_modifier + i * blocks->step;
		next = block_get(request, data + at, MIN(blocks->stride, blocks->size - at));
		status = MAX(status, next);
	}
	return status;
}

enum mad_status attribute_serve(struct request *request, uint16_t id, uint32_t modifier,
                                uint8_t *data, unsigned room)
{
	const struct attribute *attribute = request->attribute = find_attribute(request, id);
	struct blocks blocks;

	request->modifier = modifier;
	request->size = 0;
	if (!attribute)
		return MAD_UNSUPPORTED;
	if (request->is_set && !request_may_write(request))
		return MAD_OK;
	if (attribute->is_in_place)
		return request->is_set ? attribute->set(request, data)
		                       : attribute->get(request, data);
	room += attribute->lead;
	data -= attribute->lead;
	blocks = (struct blocks){ 1, attribute->size ?: room, attribute->size ?: room, modifier, 0,
		                  1 };
	if ((attribute->series && !request->agent->split(request, &blocks)) || blocks.size > room)
		return MAD_INVALID_FIELD;
	request->size = blocks.size;
	return likely(!request->is_set && !attribute->series)
	               ? block_get(request, data, blocks.size)
	               : serve_blocks(request, &blocks, data);
}

static void dispatch(struct request *request)
{
	const struct agent *agent = request->agent;
	uint8_t *mad = request->mad;
	unsigned offset = agent->data_offset ?: smp_data_offset(mad);
	/* InfiniBand's SMPs have their route behind the data. */
	unsigned end = agent->class == CLASS_SM && agent->data_offset
	                       ? offset + SMP_DATA_SIZE
	                       : dialects[agent->dialect].mad_size;
	enum mad_status status = MAD_UNSUPPORTED_METHOD;

	if (agent->screen && !agent->screen(request))
		return;
	if (mad[MAD_CLASS_VERSION] != agent->class_version)
		status = MAD_BAD_VERSION;
	else if (mad_is_get_or_set(mad))
		status = attribute_serve(request, mad_attribute(mad), mad_modifier(mad),
		                         mad + offset, end - offset);
	if (request->verdict != AGENT_REPLIED)
		return;
	if (dialects[agent->dialect].is_trimmed) {
		end = status == MAD_BAD_VERSION ? request->packet->length : offset + request->size;
		request->packet->length = ROUND_UP(end, FLIT_BYTES);
		memset(mad + end, 0, request->packet->length - end);
	}
	mad_make_response(mad, status);
}

static struct request request_at(struct walk *walk, uint8_t class, enum dialect dialect)
{
	const struct node *node = port_node(walk->fabric, walk->port);

	return (struct request){ walk->fabric,
		                 walk->fabric->writer,
		                 walk,
		                 node,
		                 walk->port,
		                 .agent = find_agent(node, class, dialect),
		                 .verdict = AGENT_REPLIED };
}

/* Responses, traps and reports are meant for a manager, but a driver lets only some of them by. */
static bool is_left_to_programs(const struct request *request, uint8_t method)
{
	if (likely(method == METHOD_GET || method == METHOD_SET))
		return false;
	if (!node_has(request->node, TRAIT_HOST_AGENTS))
		return method & METHOD_RESPONSE || method == METHOD_TRAP || method == METHOD_REPORT;
	return method == METHOD_GET_RESPONSE ||
	       (method && memchr(request->agent->leaves, method, sizeof(request->agent->leaves)));
}

enum agent_verdict agent_receive(struct walk *walk, struct packet *packet)
{
	uint8_t *mad = packet->payload, method = mad[MAD_METHOD];
	struct request request = request_at(walk, mad_is_directed(mad) ? CLASS_SM : mad[MAD_CLASS],
	                                    layer_dialect(port_layer(walk->port), mad));

	if (!request.agent || is_left_to_programs(&request, method))
		return AGENT_DECLINED;
	request.packet = packet;
	request.mad = mad;
	request.is_set = method == METHOD_SET;
	dispatch(&request);
	return request.verdict;
}

void agent_ask(const struct fabric *fabric, const struct port *port, enum dialect dialect,
               uint16_t id, uint32_t modifier, uint8_t *wire)
{
	struct request request;
	struct walk walk;

	walk_start(&walk, fabric, port_addressed(fabric, port));
	request = request_at(&walk, CLASS_SM, dialect);
	request.attribute = request.agent ? find_attribute(&request, id) : nullptr;
	request.modifier = modifier;
	assert(request.attribute);
	block_get(&request, wire,
	          request.attribute->layout ? request.attribute->layout->wire_size : SMP_DATA_SIZE);
}

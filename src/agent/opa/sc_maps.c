/* These handlers serve Omni-Path's maps between SLs, SCs and VLs, and the buffers of each VL. */
#include "agent/opa/agents.h"
#include "wire/smp.h"

#define MODIFIER_ASYNCHRONOUS BIT(12)
#define MODIFIER_ALL_INPUTS   BIT(17)

static struct sc_map map_decode(const uint8_t *wire)
{
	struct sc_map map;

	for (unsigned i = 0; i < OPA_MAP_SIZE; i++)
		map.to[i] = wire[i] % OPA_MAP_SIZE;
	return map;
}

static enum sc_map_id requested_map(const struct request *request)
{
	if (request->attribute->id == SM_ATTR_SL_TO_VL_TABLE)
		return MAP_SL_TO_SC;
	if (request->attribute->id == SM_ATTR_SC_TO_SL)
		return MAP_SC_TO_SL;
	return request->attribute->id == SM_ATTR_SC_TO_VL ? MAP_SC_TO_VL : MAP_SC_TO_NEIGHBOR_VL;
}

/* The maps to and from SLs belong to the end port, and take no modifier. */
static const struct port *map_port(const struct request *request)
{
	if (requested_map(request) >= MAP_SC_TO_VL)
		return opa_request_port(request);
	return request->modifier ? nullptr : request->port;
}

enum mad_status opa_map_get(struct request *request, void *value)
{
	const struct port *port = map_port(request);

	if (!port)
		return MAD_INVALID_FIELD;
	*(struct sc_map *)value = opa_port(request->fabric, port)->maps[requested_map(request)];
	return MAD_OK;
}

enum mad_status opa_map_set(struct request *request, const void *value)
{
	enum sc_map_id id = requested_map(request);
	const struct port *port = map_port(request);

	if (!port || (id == MAP_SC_TO_VL && request->modifier & MODIFIER_ASYNCHRONOUS))
		return MAD_INVALID_FIELD;
	/* An adapter cannot move packets that may be in flight to other VLs. */
	if (id >= MAP_SC_TO_VL && port->state > PORT_INIT && !node_is_switch(request->node))
		return MAD_INVALID_FIELD;
	opa_port_edit(request->writer, port)->maps[id] = map_decode(value);
	return MAD_OK;
}

static const struct port *port_pair(const struct request *request, unsigned *input)
{
	*input = request->modifier >> 8 & 0xff;
	return *input > request->node->port_count ? nullptr : opa_request_port(request);
}

enum mad_status opa_sc_to_sc_get(struct request *request, void *value)
{
	unsigned input;
	const struct port *output = port_pair(request, &input);

	if (!output)
		return MAD_INVALID_FIELD;
	*(struct sc_map *)value = *sc_to_sc(request->fabric, output, input);
	return MAD_OK;
}

enum mad_status opa_sc_to_sc_set(struct request *request, const void *value)
{
	const struct node *node = request->node;
	struct sc_map map = map_decode(value);
	unsigned first_input, last_input;
	const struct port *first = port_pair(request, &first_input), *last = first;

	if (!first)
		return MAD_INVALID_FIELD;
	last_input = request->modifier & MODIFIER_ALL_INPUTS ? node->port_count : first_input;
	if (request->modifier & MODIFIER_ALL_OUTPUTS)
		last = node_port(request->fabric, node, node->port_count);
	for (const struct port *output = first; output <= last; output++)
		for (unsigned input = first_input; input <= last_input; input++)
			sc_to_sc_set(request->writer, output, input, &map);
	return MAD_OK;
}

enum mad_status opa_buffers_get(struct request *request, void *value)
{
	const struct opa_port *opa = opa_port(request->fabric, opa_request_port(request));

	for (unsigned i = 0; i < ARRAY_SIZE(opa->buffers); i++)
		opa_buffer_limits.encode(&opa->buffers[i], (uint8_t *)value + 4 * i);
	return MAD_OK;
}

/* VLs that the chip lacks get nothing, and the rest no more than the far end has. */
enum mad_status opa_buffers_set(struct request *request, const void *value)
{
	struct buffer_limits want[ARRAY_SIZE(opa_port_initial.buffers)] = {};
	unsigned total;

	opa_buffer_limits.decode(value, want);
	want->dedicated = 0;
	total = want->shared;
	for (unsigned vl = 0; vl <= VL_MANAGEMENT; vl++) {
		if (vl < OPA_DATA_VLS || vl == VL_MANAGEMENT)
			opa_buffer_limits.decode((const uint8_t *)value + 4 * (1 + vl),
			                         &want[1 + vl]);
		total += want[1 + vl].dedicated;
	}
	if (total > OPA_BUFFER_SPACE)
		return MAD_INVALID_FIELD;
	memcpy(opa_port_edit(request->writer, opa_request_port(request))->buffers, want,
	       sizeof(want));
	return MAD_OK;
}

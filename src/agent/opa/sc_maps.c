/* Omni-Path's maps between SLs, SCs and VLs, and the buffers of each VL. */
#include "agent/opa/agents.h"

#define MODIFIER_ASYNCHRONOUS BIT(12)
#define MODIFIER_ALL_OUTPUTS  BIT(16)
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
	if (request->attribute == &opa_sma_sl_to_sc)
		return MAP_SL_TO_SC;
	if (request->attribute == &opa_sma_sc_to_sl)
		return MAP_SC_TO_SL;
	return request->attribute == &opa_sma_sc_to_vl ? MAP_SC_TO_VL : MAP_SC_TO_NEIGHBOR_VL;
}

/* Those of SLs belong to the end port, and take no modifier. */
static struct port *map_port(const struct request *request)
{
	if (requested_map(request) >= MAP_SC_TO_VL)
		return opa_request_port(request);
	return request->modifier ? NULL : request->port;
}

static enum mad_status map_get(struct request *request, void *value)
{
	const struct port *port = map_port(request);

	if (!port)
		return MAD_INVALID_FIELD;
	*(struct sc_map *)value = opa_port(request->fabric, port)->maps[requested_map(request)];
	return MAD_OK;
}

static enum mad_status map_set(struct request *request, const void *value)
{
	enum sc_map_id id = requested_map(request);
	struct port *port = map_port(request);

	if (!port || (id == MAP_SC_TO_VL && request->modifier & MODIFIER_ASYNCHRONOUS))
		return MAD_INVALID_FIELD;
	/* An adapter cannot move packets that may be in flight to other lanes. */
	if (id >= MAP_SC_TO_VL && port->state > PORT_INIT && !node_is_switch(request->node))
		return MAD_INVALID_FIELD;
	opa_port_edit(request->fabric, port)->maps[id] = map_decode(value);
	return MAD_OK;
}

const struct attribute opa_sma_sl_to_sc = { .get = map_get, .set = map_set };
const struct attribute opa_sma_sc_to_sl = { .get = map_get, .set = map_set };
const struct attribute opa_sma_sc_to_vl = { .get = map_get, .set = map_set };
const struct attribute opa_sma_sc_to_neighbor_vl = { .get = map_get, .set = map_set };

static struct port *port_pair(const struct request *request, unsigned *input)
{
	*input = request->modifier >> 8 & 0xff;
	return *input > request->node->port_count ? NULL : opa_request_port(request);
}

static enum mad_status sc_to_sc_get(struct request *request, void *value)
{
	unsigned input;
	const struct port *output = port_pair(request, &input);

	if (!output)
		return MAD_INVALID_FIELD;
	*(struct sc_map *)value = *sc_to_sc(request->fabric, output, input);
	return MAD_OK;
}

static enum mad_status sc_to_sc_write(struct request *request, const void *value)
{
	const struct node *node = request->node;
	struct sc_map map = map_decode(value);
	unsigned first_input, last_input;
	struct port *first = port_pair(request, &first_input), *last = first;

	if (!first)
		return MAD_INVALID_FIELD;
	last_input = request->modifier & MODIFIER_ALL_INPUTS ? node->port_count : first_input;
	if (request->modifier & MODIFIER_ALL_OUTPUTS)
		last = node_port(request->fabric, node, node->port_count);
	for (struct port *output = first; output <= last; output++)
		for (unsigned input = first_input; input <= last_input; input++)
			sc_to_sc_set(request->fabric, output, input, &map);
	return MAD_OK;
}

const struct attribute opa_sma_sc_to_sc = {
	.needs_traits = TRAIT_SWITCH,
	.get = sc_to_sc_get,
	.set = sc_to_sc_write,
};

static enum mad_status buffers_get(struct request *request, void *value)
{
	const struct buffer_control *has =
		&opa_port(request->fabric, opa_request_port(request))->buffers;

	bits_put(value, 16, 16, has->shared_by_all);
	for (unsigned vl = 0; vl < ARRAY_SIZE(has->of_vl); vl++) {
		bits_put(value, 32 + 32 * vl, 16, has->of_vl[vl].dedicated);
		bits_put(value, 48 + 32 * vl, 16, has->of_vl[vl].shared);
	}
	return MAD_OK;
}

/* VLs that the chip lacks get nothing, and the rest no more than the far end has. */
static enum mad_status buffers_set(struct request *request, const void *value)
{
	struct buffer_control want = { .shared_by_all = bits_get(value, 16, 16) };
	unsigned total = want.shared_by_all;

	for (unsigned vl = 0; vl < ARRAY_SIZE(want.of_vl); vl++) {
		if (vl >= OPA_DATA_VLS && vl != VL_MANAGEMENT)
			continue;
		want.of_vl[vl].dedicated = bits_get(value, 32 + 32 * vl, 16);
		want.of_vl[vl].shared = bits_get(value, 48 + 32 * vl, 16);
		total += want.of_vl[vl].dedicated;
	}
	if (total > OPA_BUFFER_SPACE)
		return MAD_INVALID_FIELD;
	opa_port_edit(request->fabric, opa_request_port(request))->buffers = want;
	return MAD_OK;
}

const struct attribute opa_sma_buffer_control = { .get = buffers_get, .set = buffers_set };

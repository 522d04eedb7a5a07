/* These handlers serve Omni-Path's maps between SLs, SCs and VLs, and the buffers of each VL. */
#include "agent/opa/agents.h"
#include "wire/smp.h"

#define MODIFIER_ASYNCHRONOUS BIT(12)
#define MODIFIER_ALL_INPUTS   BIT(17)

/* hfi1 stores this in place of VL 15, to keep data off that, and reads it back as 15. */
#define VL_UNUSED 12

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

static void rename_vl(struct sc_map *map, uint8_t from, uint8_t to)
{
	for (unsigned sc = 0; sc < OPA_MAP_SIZE; sc++)
		if (sc != SC_MANAGEMENT && map->to[sc] == from)
			map->to[sc] = to;
}

enum mad_status opa_map_get(struct request *request, void *value)
{
	const struct port *port = map_port(request);
	enum sc_map_id id = requested_map(request);

	if (!port)
		return MAD_INVALID_FIELD;
	*(struct sc_map *)value = opa_port(request->fabric, port)->maps[id];
	if (id == MAP_SC_TO_VL && node_has(request->node, TRAIT_HFI1))
		rename_vl(value, VL_UNUSED, VL_MANAGEMENT);
	return MAD_OK;
}

/* The driver holds the maps to and from SLs as bytes, and the chip those to VLs. */
static struct sc_map as_hfi1_keeps(enum sc_map_id id, const uint8_t *wire)
{
	struct sc_map map = id < MAP_SC_TO_VL ? *(const struct sc_map *)wire : map_decode(wire);

	if (id == MAP_SC_TO_VL)
		rename_vl(&map, VL_MANAGEMENT, VL_UNUSED);
	for (unsigned sc = 0; id == MAP_SC_TO_NEIGHBOR_VL && sc < OPA_MAP_SIZE; sc++)
		map.to[sc] &= 0xf;
	return map;
}

/* The connections on an SL cannot go on once it has another SC. */
static void note_remappings(struct fabric *fabric, const struct port *port,
                            const struct sc_map *map)
{
	struct opa_port *opa = opa_port_edit(fabric, port);

	if (!memcmp(map, &opa->maps[MAP_SL_TO_SC], sizeof(*map)))
		return;
	for (unsigned sl = 0; sl < OPA_MAP_SIZE; sl++)
		opa->remappings[sl] += map->to[sl] != opa->maps[MAP_SL_TO_SC].to[sl];
	fabric_emit(fabric, port, EVENT_SL_REMAPPED);
}

enum mad_status opa_map_set(struct request *request, const void *value)
{
	enum sc_map_id id = requested_map(request);
	const struct port *port = map_port(request);
	struct sc_map map =
		node_has(request->node, TRAIT_HFI1) ? as_hfi1_keeps(id, value) : map_decode(value);

	if (!port || (id == MAP_SC_TO_VL && request->modifier & MODIFIER_ASYNCHRONOUS))
		return MAD_INVALID_FIELD;
	/* An adapter cannot move packets that may be in flight to other VLs. */
	if (id >= MAP_SC_TO_VL && port->state > PORT_INIT && !node_is_switch(request->node))
		return MAD_INVALID_FIELD;
	if (id == MAP_SL_TO_SC)
		note_remappings(request->writer, port, &map);
	opa_port_edit(request->writer, port)->maps[id] = map;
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

/* VLs that the chip lacks get nothing. A switch gives out no more than the far end has. */
enum mad_status opa_buffers_set(struct request *request, const void *value)
{
	struct buffer_limits want[ARRAY_SIZE(opa_port_initial.buffers)] = {};
	struct opa_port *opa;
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
	if (total > OPA_BUFFER_SPACE && !node_has(request->node, TRAIT_HFI1))
		return MAD_INVALID_FIELD;
	opa = opa_port_edit(request->writer, opa_request_port(request));
	memcpy(opa->buffers, want, sizeof(want));
	opa->starved_vls = 0;
	for (unsigned vl = 0; vl < OPA_DATA_VLS; vl++)
		if (!want[1 + vl].dedicated && (!want[1 + vl].shared || !want->shared))
			opa->starved_vls |= BIT(vl);
	return MAD_OK;
}

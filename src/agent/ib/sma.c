/* The subnet management agent checks its key and methods here, and serves node-wide attributes. */
#include "agent/ib/sma.h"

#include <assert.h>

#include "agent/vendor/mellanox.h"
#include "model/link.h"
#include "model/tables.h"
#include "wire/node_info.h"
#include "wire/port_info.h"

#define M_KEY_HIDES_GETS 2 /* From this protection level on, a Get needs the key too. */

#define GUIDS_PER_BLOCK 8

bool m_key_admits(struct request *request, const struct port *port)
{
	const struct key_guard *guard = &port_end(request->fabric, port)->m_key;

	return likely(!guard->key && !guard->lease_end_ns) ||
	       key_admits(request, guard, M_KEY_HIDES_GETS, (struct drop){ DROP_BAD_M_KEY, port });
}

enum mad_status node_description_get(struct request *request, void *value)
{
	memcpy(value, request->node->description, DESCRIPTION_SIZE);
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

static enum mad_status node_description_set(struct request *request, const void *value)
{
	if (!(port_end(request->fabric, request->port)->capabilities2 & CAP2_SET_DESCRIPTION))
		return MAD_UNSUPPORTED;
	if (!request->modifier)
		node_set_description(request->writer, node_edit(request->writer, request->node),
		                     value, strnlen(value, DESCRIPTION_SIZE));
	return MAD_OK;
}

enum mad_status node_info_get(struct request *request, void *value)
{
	const struct dialect_info *dialect = &dialects[port_layer(request->port)->dialect];
	const struct node *node = request->node;

	*(struct node_info *)value = (struct node_info){
		.base_version = dialect->base_version,
		.class_version = dialect->smp_version,
		.type = node->type,
		.port_count = node->port_count,
		.system_guid = node->system_guid,
		.node_guid = node->guid,
		.port_guid = port_end(request->fabric, request->port)->guid,
		.partition_cap = node->specs.sizes.pkeys,
		.device_id = node->device_id,
		.revision = node->specs.revision,
		.local_port = request->walk->ingress->number,
		.vendor_id = node->vendor_id,
	};
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

static_assert(GUID_MAX_ENTRIES <= GUIDS_PER_BLOCK, "GUIDInfo has one block");

static enum mad_status guid_info_get(struct request *request, void *value)
{
	const struct end_port *end = port_end(request->fabric, request->port);

	if (request->modifier)
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < request->node->specs.guid_cap; i++)
		bytes_put((uint8_t *)value + 8 * i, 8, guid_table_get(request->fabric, end, i));
	return MAD_OK;
}

static enum mad_status guid_info_set(struct request *request, const void *value)
{
	struct end_port *end = port_end(request->writer, request->port);
	bool changed = false;

	if (request->modifier)
		return MAD_INVALID_FIELD;
	for (unsigned i = 1; i < request->node->specs.guid_cap; i++) {
		uint64_t guid = bytes_get((const uint8_t *)value + 8 * i, 8);

		if (guid != guid_table_get(request->fabric, end, i)) {
			guid_table_set(request->writer, end, i, guid);
			changed = true;
		}
	}
	if (changed && !node_has(request->node, TRAIT_FEW_EVENTS))
		fabric_emit(request->writer, request->port, EVENT_GID_CHANGE);
	return MAD_OK;
}

static bool take_send(struct request *request)
{
	if (!node_has(request->node, TRAIT_PACKET_GAP) ||
	    mad_attribute(request->mad) != SM_ATTR_QIB_PACKET_GAP ||
	    !(mad_status(request->mad) & SMP_RETURNING))
		return request_end(request, AGENT_DECLINED);
	if (!request_may_write(request))
		return false;
	port_end(request->writer, request->port)->switch_port_number =
		request->mad[SMP_DATA_OFFSET];
	return request_end(request, AGENT_SILENT);
}

/* The receiving port has refused the key, and qib tries it on the port that was asked about too. */
static void try_other_port(struct request *request)
{
	const struct port *other = request_port(request, mad_modifier(request->mad));

	if (request->verdict == AGENT_DROPPED && node_has(request->node, TRAIT_TRIES_BOTH_M_KEYS) &&
	    mad_attribute(request->mad) == SM_ATTR_PORT_INFO && mad_is_get_or_set(request->mad) &&
	    other && other != request->port && !m_key_admits(request, other))
		request_refuse(request, DROP_BAD_M_KEYS);
}

bool sma_screen(struct request *request)
{
	uint32_t capabilities = port_end(request->fabric, request->port)->capabilities;
	uint8_t *mad = request->mad;

	if (mad[MAD_CLASS_VERSION] != request->agent->class_version)
		return true;
	if (!m_key_admits(request, request->port)) {
		try_other_port(request);
		return false;
	}
	/* The port's traps are kept elsewhere. hfi1 answers no TrapRepress, whatever it is for. */
	if (mad[MAD_METHOD] == METHOD_TRAP_REPRESS &&
	    (mad_attribute(mad) == ATTR_NOTICE || request->agent != &ib_sma))
		return request_end(request, AGENT_DECLINED);
	if (mad[MAD_METHOD] == METHOD_TRAP_REPRESS) {
		mad_make_response(mad, MAD_UNSUPPORTED);
		return false;
	}
	if (mad_attribute(mad) == SM_ATTR_SM_INFO && mad_is_get_or_set(mad) &&
	    capabilities & (CAP_SM_DISABLED | CAP_IS_SM))
		return request_end(request,
		                   capabilities & CAP_SM_DISABLED ? AGENT_SILENT : AGENT_DECLINED);
	return mad[MAD_METHOD] != METHOD_SEND || request->agent != &ib_sma || take_send(request);
}

/* clang-format off */
static const struct attribute attributes[] = {
	{ SM_ATTR_PORT_INFO,            port_info_get,        port_info_set,       &ib_port_info },
	{ SM_ATTR_NODE_INFO,            node_info_get,        nullptr,                &ib_node_info },
	{ SM_ATTR_NODE_DESCRIPTION,     node_description_get, node_description_set },
	{ SM_ATTR_LINEAR_TABLE,         linear_block_get,     linear_block_set,    nullptr, TRAIT_SWITCH },
	{ SM_ATTR_PKEY_TABLE,           pkey_block_get,       pkey_block_set },
	{ SM_ATTR_SWITCH_INFO,          switch_info_get,      switch_info_set,     &ib_switch_info, TRAIT_SWITCH },
	{ SM_ATTR_SL_TO_VL_TABLE,       sl_to_vl_block_get,   sl_to_vl_block_set },
	{ SM_ATTR_VL_ARBITRATION_TABLE, arbitration_get,      arbitration_set },
	{ SM_ATTR_MULTICAST_TABLE,      multicast_block_get,  multicast_block_set, nullptr, TRAIT_SWITCH },
	{ SM_ATTR_GUID_INFO,            guid_info_get,        guid_info_set },
	{ SM_ATTR_MELLANOX_PORT_INFO,   mellanox_port_info_get, mellanox_port_info_set,
	  &ib_mellanox_port_info, TRAIT_MELLANOX },
	{ SM_ATTR_PORT_INFO_EXTENDED,   port_info_extended_get, port_info_extended_set,
	  &ib_port_info_extended, TRAIT_MELLANOX },
	{ SM_ATTR_CABLE_INFO,           cable_info_get,       nullptr, nullptr, TRAIT_MELLANOX, .is_in_place = true },
	{ SM_ATTR_MELLANOX_CABLE_INFO,  cable_info_get,       nullptr, nullptr, TRAIT_MELLANOX, .is_in_place = true },
	{ SM_ATTR_MELLANOX_SPACE,       mellanox_space_get,   mellanox_space_set, nullptr, TRAIT_MELLANOX,
	  .is_in_place = true },
	{ SM_ATTR_MELLANOX_REGISTER,    nullptr,              mellanox_register_set, nullptr, TRAIT_MELLANOX,
	  .is_in_place = true },
	{},
};

const struct agent ib_sma = {
	DIALECT_IB, CLASS_SM, SMP_CLASS_VERSION, SMP_DATA_OFFSET,
	.attributes = attributes, .screen = sma_screen, .steers_traffic = true,
	.leaves = SMA_LEAVES,
};

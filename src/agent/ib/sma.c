/* The subnet management agent: its key, its methods, and the attributes of a whole node. */
#include "agent/ib/sma.h"

#include <assert.h>

#include "model/tables.h"
#include "wire/node_info.h"

#define M_KEY_HIDES_GETS 2 /* the protection level from which a Get needs the key too */

#define GUIDS_PER_BLOCK 8

bool m_key_admits(struct request *request, struct port *port)
{
	struct key_guard *guard = &port_end(request->fabric, port)->m_key;

	return likely(!guard->key && !guard->lease_end_ns) ||
	       key_admits(request, guard, M_KEY_HIDES_GETS, (struct drop){ DROP_BAD_M_KEY, port });
}

static enum mad_status node_description_get(struct request *request, void *value)
{
	memcpy(value, request->node->description, DESCRIPTION_SIZE);
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

const struct attribute sma_node_description = {
	.id = SM_ATTR_NODE_DESCRIPTION,
	.get = node_description_get,
};

static enum mad_status node_info_get(struct request *request, void *value)
{
	const struct node *node = request->node;

	*(struct node_info *)value = (struct node_info){
		.base_version = request->port->is_opa ? MAD_OPA_VERSION : MAD_IB_BASE_VERSION,
		.class_version = request->port->is_opa ? MAD_OPA_VERSION : SMP_CLASS_VERSION,
		.type = node->type,
		.port_count = node->port_count,
		.system_guid = node->system_guid,
		.node_guid = node->guid,
		.port_guid = port_end(request->fabric, request->port)->guid,
		.partition_cap = node_profile(node)->pkey_cap,
		.device_id = node->device_id,
		.revision = node_profile(node)->revision,
		.local_port = request->walk->ingress->number,
		.vendor_id = node->vendor_id,
	};
	return request->modifier ? MAD_INVALID_FIELD : MAD_OK;
}

const struct attribute sma_node_info = {
	.id = SM_ATTR_NODE_INFO,
	.layout = { &ib_node_info, &opa_node_info },
	.get = node_info_get,
};

static_assert(GUID_MAX_ENTRIES <= GUIDS_PER_BLOCK, "GUIDInfo has one block");

static enum mad_status guid_info_get(struct request *request, void *value)
{
	const struct end_port *end = port_end(request->fabric, request->port);

	if (request->modifier)
		return MAD_INVALID_FIELD;
	for (unsigned i = 0; i < node_profile(request->node)->guid_cap; i++)
		bits_put(value, i * 64, 64, guid_table_get(request->fabric, end, i));
	return MAD_OK;
}

static enum mad_status guid_info_set(struct request *request, const void *value)
{
	struct end_port *end = port_end(request->fabric, request->port);
	bool changed = false;

	if (request->modifier)
		return MAD_INVALID_FIELD;
	for (unsigned i = 1; i < node_profile(request->node)->guid_cap; i++) {
		uint64_t guid = bits_get(value, i * 64, 64);

		if (guid != guid_table_get(request->fabric, end, i)) {
			guid_table_set(request->fabric, end, i, guid);
			changed = true;
		}
	}
	if (changed)
		fabric_emit(request->fabric, request->port, EVENT_GID_CHANGE);
	return MAD_OK;
}

const struct attribute sma_guid_info = {
	.id = SM_ATTR_GUID_INFO,
	.get = guid_info_get,
	.set = guid_info_set,
};

static const struct agent sma = {
	.class_version = SMP_CLASS_VERSION,
	.data_offset = SMP_DATA_OFFSET,
	.data_size = SMP_DATA_SIZE,
	/* The most asked for come first. */
	.attributes =
		(const struct attribute *const[]){
			&sma_port_info, &sma_node_info, &sma_node_description, &sma_linear_table,
			&sma_pkey_table, &sma_switch_info, &sma_sl_to_vl_table,
			&sma_vl_arbitration_table, &sma_multicast_table, &sma_guid_info,
			&sma_mellanox_port_info, &sma_port_info_extended, NULL },
	.steers_traffic = true,
};

static enum agent_verdict receive_send(struct request *request)
{
	if (!(node_profile(request->node)->traits & TRAIT_PACKET_GAP) ||
	    mad_attribute(request->mad) != SM_ATTR_QIB_PACKET_GAP ||
	    !(mad_status(request->mad) & SMP_RETURNING))
		return AGENT_DECLINED;
	if (!request->fabric->is_writer)
		return AGENT_NEEDS_WRITER;
	port_end(request->fabric, request->port)->switch_port_number =
		request->mad[SMP_DATA_OFFSET];
	return AGENT_SILENT;
}

static enum agent_verdict receive_trap_repress(struct request *request, uint8_t *mad)
{
	if (mad_attribute(mad) == ATTR_NOTICE)
		return AGENT_DECLINED; /* to whoever keeps the port's traps */
	mad_make_response(mad, MAD_UNSUPPORTED);
	return request->verdict;
}

bool sma_screen(struct request *request, uint8_t *mad, enum agent_verdict *verdict)
{
	uint32_t capabilities = port_end(request->fabric, request->port)->capabilities;

	if (!m_key_admits(request, request->port))
		*verdict = request->verdict;
	else if (mad[MAD_METHOD] == METHOD_TRAP_REPRESS)
		*verdict = receive_trap_repress(request, mad);
	else if (mad_attribute(mad) == SM_ATTR_SM_INFO && mad_is_get_or_set(mad) &&
	         capabilities & (CAP_SM_DISABLED | CAP_IS_SM))
		*verdict = capabilities & CAP_SM_DISABLED ? AGENT_SILENT : AGENT_DECLINED;
	else
		return true;
	return false;
}

enum agent_verdict sma_receive(struct request *request, uint8_t *mad)
{
	enum agent_verdict verdict;

	if (mad[MAD_CLASS_VERSION] != SMP_CLASS_VERSION)
		return agent_dispatch(&sma, request, mad);
	if (!sma_screen(request, mad, &verdict))
		return verdict;
	return mad[MAD_METHOD] == METHOD_SEND ? receive_send(request)
	                                      : agent_dispatch(&sma, request, mad);
}

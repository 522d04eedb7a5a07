/* An address, which a handle or a QP holds, gives a packet its headers. */
#include "net/address.h"

#include <errno.h>

#include "model/vl.h"
#include "verbs/command.h"

int address_check(const struct context *context, const struct ib_uverbs_qp_dest *address)
{
	struct gid source, destination = gid_get(address->dgid);
	const struct port *port;

	if (!node_has_port(context->node, address->port_num) ||
	    address->sl >= node_layer(context->node)->sl_count)
		return -EINVAL;
	port = node_port(context->fabric, context->node, address->port_num);
	source = port_gid(context->fabric, port, address->sgid_index);
	if (address->is_global && !source.guid)
		return -EINVAL;
	if (!port_layer(port)->needs_grh)
		return 0;
	if (!address->is_global || gid_is_ipv4(source) != gid_is_ipv4(destination))
		return -EINVAL;
	/* The kernel looks for the neighbour at this point. */
	return gid_is_multicast(destination) || port_layer(port)->resolve(destination) - 1 <
	                                                context->fabric->size.end_ports
	               ? 0
	               : -EHOSTUNREACH;
}

/* hfi1 goes by the MTU of the SL's VL, as far as that is a power of two. */
enum mtu address_mtu(const struct context *context, const struct ib_uverbs_qp_dest *address)
{
	const struct fabric *fabric = context->fabric;
	const struct port *port = node_port(fabric, context->node, address->port_num);
	enum mtu mtu;

	if (!port_layer(port)->has_scs)
		return MTU_4096;
	mtu = port_mtu(fabric, port, port_first_vl(fabric, port, address->sl));
	return mtu ? MIN(mtu, MTU_8192) : MTU_8192;
}

void address_apply(const struct context *context, const struct ib_uverbs_qp_dest *address,
                   const struct port *port, struct packet *packet)
{
	packet->slid = port_source_lid(port_end(context->fabric, port), address->src_path_bits);
	packet->sl = address->sl;
	packet->has_grh = address->is_global;
	if (packet->has_grh)
		packet->grh = (struct grh){
			.source = port_gid(context->fabric, port, address->sgid_index),
			.destination = gid_get(address->dgid),
			.flow_label = address->flow_label,
			.traffic_class = address->traffic_class,
			.hop_limit = address->hop_limit,
		};
	packet_address(port, address->dlid, packet);
}

int verbs_create_ah(struct context *context, const struct ib_uverbs_create_ah *request,
                    struct ib_uverbs_create_ah_resp *response)
{
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	const struct ib_uverbs_ah_attr *wanted = &request->attr;
	struct ib_uverbs_qp_dest address = {
		.flow_label = wanted->grh.flow_label,
		.dlid = wanted->dlid,
		.sgid_index = wanted->grh.sgid_index,
		.hop_limit = wanted->grh.hop_limit,
		.traffic_class = wanted->grh.traffic_class,
		.sl = wanted->sl,
		.src_path_bits = wanted->src_path_bits,
		.static_rate = wanted->static_rate,
		.is_global = wanted->is_global,
		.port_num = wanted->port_num,
	};
	struct ah *ah;
	int failure;

	memcpy(address.dgid, wanted->grh.dgid, sizeof(address.dgid));
	failure = pd ? address_check(context, &address) : -EINVAL;
	if (failure)
		return failure;
	ah = object_new(context, OBJECT_AH, sizeof(*ah), pd);
	if (!ah)
		return -ENOMEM;
	ah->address = address;
	ah->max_length = mtu_bytes(address_mtu(context, &address));
	response->ah_handle = ah->object.handle;
	DRIVER_DATA(struct ah_driver_response, response)->number = ah->object.handle;
	return 0;
}

int verbs_destroy_ah(struct context *context, const struct ib_uverbs_destroy_ah *request)
{
	return object_destroy(context, object_find(context, OBJECT_AH, request->ah_handle));
}

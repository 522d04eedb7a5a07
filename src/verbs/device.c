/* These commands describe the adapter and its ports. */
#include <errno.h>

#include "agent/ib/rate_codes.h"
#include "model/extras.h"
#include "model/hardware.h"
#include "model/link.h"
#include "net/address.h"
#include "verbs/command.h"

/* Headers before Linux 6.2 lack these. */
#define CAN_FLUSH_GLOBALLY   (UINT64_C(1) << 38)
#define CAN_WRITE_ATOMICALLY (UINT64_C(1) << 40)

int verbs_query_device(struct context *context, const struct ib_uverbs_query_device *,
                       struct ib_uverbs_query_device_resp *response)
{
	const struct node *node = context->node;
	const uint16_t *firmware = node_firmware(context->fabric, node);

	*response = (struct ib_uverbs_query_device_resp){
		.fw_ver = (uint64_t)firmware[0] << 32 | (uint64_t)firmware[1] << 16 | firmware[2],
		.node_guid = htobe64(node->guid),
		.sys_image_guid = htobe64(node->system_guid),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = ~UINT64_C(0xfff),
		.vendor_id = node->vendor_id,
		.vendor_part_id = node->device_id,
		.hw_ver = node_revision(node),
		.device_cap_flags = DEVICE_CAPABILITIES,
		.max_qp = LIMIT_QPS,
		.max_qp_wr = LIMIT_REQUESTS,
		.max_sge = LIMIT_SEGMENTS,
		.max_sge_rd = LIMIT_SEGMENTS,
		.max_cq = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_cqe = LIMIT_COMPLETIONS,
		.max_mr = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_mw = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_pd = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_ah = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_qp_rd_atom = LIMIT_FETCHES,
		.max_qp_init_rd_atom = LIMIT_FETCHES,
		.max_res_rd_atom = LIMIT_FETCHES * LIMIT_QPS,
		.atomic_cap = IBV_ATOMIC_HCA,
		.max_srq = LIMIT_OBJECTS / OBJECT_KINDS,
		.max_srq_wr = LIMIT_REQUESTS,
		.max_srq_sge = LIMIT_SEGMENTS,
		.max_mcast_grp = LIMIT_GROUPS,
		.max_mcast_qp_attach = LIMIT_QPS,
		.max_total_mcast_qp_attach = LIMIT_GROUPS * LIMIT_QPS,
		.max_pkeys = node->specs.sizes.pkeys,
		.local_ca_ack_delay = ADAPTER_ACK_DELAY,
		.phys_port_cnt = node->port_count,
	};
	return 0;
}

void device_describe_further(struct ib_uverbs_ex_query_device_resp *response)
{
	uint32_t messages = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV;

	response->device_cap_flags_ex =
		DEVICE_CAPABILITIES | CAN_FLUSH_GLOBALLY | CAN_WRITE_ATOMICALLY;
	response->odp_caps = (struct ib_uverbs_odp_caps){
		IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
		{ .rc_odp_caps = messages | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ |
		                 IBV_ODP_SUPPORT_ATOMIC,
		  .uc_odp_caps = messages | IBV_ODP_SUPPORT_WRITE,
		  .ud_odp_caps = messages },
	};
}

int verbs_query_port(struct context *context, const struct ib_uverbs_query_port *request,
                     struct ib_uverbs_query_port_resp *response)
{
	const struct fabric *fabric = context->fabric;
	const struct node_specs *specs = &context->node->specs;
	const struct end_port *end;
	const struct port *port;

	if (!node_has_port(context->node, request->port_num))
		return -EINVAL;
	port = node_port(fabric, context->node, request->port_num);
	end = port_end(fabric, port);
	*response = (struct ib_uverbs_query_port_resp){
		.port_cap_flags = end->capabilities,
		.max_msg_sz = LIMIT_MESSAGE,
		.bad_pkey_cntr = MIN(port_counter(fabric, port, CTR_PKEY_VIOLATIONS), UINT16_MAX),
		.qkey_viol_cntr = MIN(port_counter(fabric, port, CTR_QKEY_VIOLATIONS), UINT16_MAX),
		.gid_tbl_len = specs->guid_cap,
		.pkey_tbl_len = specs->sizes.pkeys,
		.lid = lid_is_extended(end->lid) ? 0 : port_visible_lid(fabric, port),
		.sm_lid = lid_is_extended(end->sm_lid) ? 0 : end->sm_lid,
		.state = port->state,
		.max_mtu = MIN(port_specs(fabric, port).mtu_cap, MTU_4096),
		.active_mtu = port->neighbor_mtu,
		.lmc = end->lmc,
		.max_vl_num = port_specs(fabric, port).vl_cap,
		.sm_sl = end->sm_sl,
		.subnet_timeout = end->subnet_timeout,
		.active_width = widths_encode(BIT(rate_as_ib(port->rate).width)),
		.active_speed = BIT(MIN(rate_as_ib(port->rate).speed,
		                        SPEED_NDR)), /* The field has no room for XDR. */

		.phys_state = port_visible_phys_state(fabric, port),
		.link_layer = IBV_LINK_LAYER_INFINIBAND,
	};
	if (port_layer(port)->needs_grh) {
		response->link_layer = IBV_LINK_LAYER_ETHERNET;
		response->flags = IBV_QPF_GRH_REQUIRED;
		/* The driver fills in nothing that is a manager's business. */
		response->bad_pkey_cntr = response->qkey_viol_cntr = 0;
		response->max_vl_num = response->subnet_timeout = 0;
	}
	return 0;
}

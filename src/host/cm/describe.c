/* These answer questions about an id. The program's library moves the queue pair by the answers. */
#include "host/cm/internal.h"
#include "model/query/hosts.h"

#define ADAPTER_OF(id, response)                                                                   \
	do {                                                                                       \
		const struct node *node = port_node(id_fabric(id), (id)->port);                    \
                                                                                                   \
		(response)->node_guid = htobe64(node->guid);                                       \
		(response)->ibdev_index = adapter_ordinal(id_fabric(id), node);                    \
		(response)->port_num = (id)->port->number;                                         \
	} while (0)

/* On Ethernet the GIDs are the addresses, whatever has been resolved. */
static struct gid end_gid(const struct cm_id *id, const union cm_address *address)
{
	if (!id->port)
		return (struct gid){};
	if (port_layer(id->port)->needs_grh)
		return cm_address_gid(address);
	return address == &id->source ? id->path.source : id->path.destination;
}

static struct ib_user_path_rec path_for_program(const struct path_record *path)
{
	return (struct ib_user_path_rec){
		.dlid = htobe16(path->dlid),
		.slid = htobe16(path->slid),
		.flow_label = htobe32(path->flow_label),
		.reversible = path->reversible,
		.mtu = path->mtu.code,
		.hop_limit = path->hop_limit,
		.traffic_class = path->traffic_class,
		.numb_path = path->path_count,
		.sl = path->sl,
		.mtu_selector = path->mtu.selector,
		.rate_selector = path->rate.selector,
		.rate = path->rate.code,
		.packet_life_time_selector = path->life.selector,
		.packet_life_time = path->life.code,
		.preference = path->preference,
	};
}

void id_describe_route(const struct cm_id *id, struct rdma_ucm_query_route_resp *route)
{
	memcpy(&route->src_addr, &id->source, sizeof(route->src_addr));
	memcpy(&route->dst_addr, &id->destination, sizeof(route->dst_addr));
	if (!id->port)
		return;
	ADAPTER_OF(id, route);
	route->num_paths = id->has_route;
	*route->ib_route = path_for_program(&id->path);
	route->ib_route->pkey = htobe16(id->path.pkey);
	gid_put(route->ib_route->sgid, end_gid(id, &id->source));
	gid_put(route->ib_route->dgid, end_gid(id, &id->destination));
}

static uint16_t put_address(const struct cm_id *id, const union cm_address *own, bool as_gid,
                            uint16_t pkey, struct __kernel_sockaddr_storage *room)
{
	union cm_address address = *own;

	if (as_gid && own->family != AF_IB) {
		address = cm_address_make(AF_IB, end_gid(id, own));
		address.ib.pkey = pkey;
		address.ib.service_id = htobe64(id_service_id(id, own));
	}
	memcpy(room, &address, cm_address_size(&address));
	return cm_address_size(&address);
}

void id_describe_addresses(const struct cm_id *id, bool as_gids,
                           struct rdma_ucm_query_addr_resp *addresses)
{
	if (id->port) {
		ADAPTER_OF(id, addresses);
		/* Linux reads the key from IPoIB's broadcast address; Ethernet's has none. */
		if (port_layer(id->port)->has_manager || !id->has_interface)
			addresses->pkey = htobe16(id->path.pkey);
	}
	addresses->src_size =
		put_address(id, &id->source, as_gids, addresses->pkey, &addresses->src_addr);
	addresses->dst_size =
		put_address(id, &id->destination, as_gids, addresses->pkey, &addresses->dst_addr);
}

static int describe_place(struct cm_id *id, struct ib_uverbs_qp_attr *qp)
{
	int slot = pkey_slot(id_fabric(id), id->port, id->path.pkey);

	qp->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT |
	                    (id->qp_type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	qp->pkey_index = slot;
	qp->port_num = id->port->number;
	if (id->qp_type == IBV_QPT_UD)
		qp->qkey = id_qkey(id);
	else if (id->exchange.step != STEP_NONE)
		qp->qp_access_flags = IBV_ACCESS_REMOTE_WRITE |
		                      (id->exchange.responder_resources
		                               ? IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC
		                               : 0);
	return slot < 0 ? -ENOENT : 0;
}

/* The RNR timer stays 0, which is its longest. */
static void describe_receiving(const struct cm_id *id, struct ib_uverbs_qp_attr *qp)
{
	qp->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	qp->ah_attr = path_address(id, &id->path);
	qp->path_mtu = id->path.mtu.code;
	qp->dest_qp_num = id->exchange.remote_qp;
	if (id->qp_type != IBV_QPT_RC)
		return;
	qp->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	qp->max_dest_rd_atomic = id->exchange.responder_resources;
}

static void describe_sending(const struct cm_id *id, struct ib_uverbs_qp_attr *qp)
{
	const struct exchange *exchange = &id->exchange;

	qp->qp_attr_mask |= IBV_QP_SQ_PSN;
	qp->sq_psn = exchange->remote_psn;
	if (id->qp_type != IBV_QPT_RC)
		return;
	qp->qp_attr_mask |=
		IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT;
	qp->retry_cnt = exchange->retry_count;
	qp->rnr_retry = exchange->rnr_retry_count;
	qp->max_rd_atomic = exchange->initiator_depth;
	qp->timeout = id->ack_timeout < 0 ? exchange->ack_timeout : id->ack_timeout;
}

int id_describe_qp(struct cm_id *id, uint32_t state, struct ib_uverbs_qp_attr *qp)
{
	enum cm_step step = id->exchange.step;

	if (state > IBV_QPS_ERR)
		return -EINVAL;
	qp->qp_attr_mask = IBV_QP_STATE;
	qp->qp_state = state;
	if (state == IBV_QPS_RTR)
		qp->rq_psn = id->exchange.own_psn;
	if (id->qp_type == IBV_QPT_UD || step == STEP_NONE ||
	    (state == IBV_QPS_INIT && step <= STEP_ESTABLISHED))
		return describe_place(id, qp);
	if (step < STEP_REQ_RECEIVED || step > STEP_ESTABLISHED ||
	    (state != IBV_QPS_RTR && state != IBV_QPS_RTS))
		return -EINVAL;
	(state == IBV_QPS_RTR ? describe_receiving : describe_sending)(id, qp);
	return 0;
}

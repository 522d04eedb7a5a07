/* A program's calls take these steps of an exchange. arrival.c has the peer's. */
#include "host/cm/internal.h"
#include "model/tables.h"
#include "net/address.h"

#define RESPONSE_TIMEOUT 20 /* This code means four seconds. */
#define MAX_RETRIES      15
#define QKEY_OF_UDP      0x01234567

uint32_t id_qkey(struct cm_id *id)
{
	return id->qkey = id->qkey ?: id->space == RDMA_PS_IPOIB ? QKEY_OF_IPOIB : QKEY_OF_UDP;
}

static struct cm_message message_of(const struct cm_id *id, enum cm_attribute attribute,
                                    const struct rdma_ucm_conn_param *given,
                                    struct rdma_ucm_ece ece)
{
	struct cm_message message = {
		.attribute = attribute,
		.vendor_options = ece.attr_mod,
		.guid = port_node(id_fabric(id), id->port)->guid,
		.qp = given->qp_num & PSN_MASK,
		.psn = id->exchange.own_psn,
		.responder_resources = given->responder_resources,
		.initiator_depth = given->initiator_depth,
		.retry_count = MIN(given->retry_count, 7),
		.rnr_retry_count = MIN(given->rnr_retry_count, 7),
		.has_flow_control = given->flow_control & 1,
		.has_srq = !!given->srq,
		.ack_delay = ADAPTER_ACK_DELAY,
	};

	bytes_put(message.vendor, sizeof(message.vendor), ece.vendor_id & bits_max(24));
	return message;
}

static bool add_data(struct cm_message *message, unsigned at, const uint8_t *data, size_t size)
{
	if (at + size > cm_data_size(message->attribute))
		return false;
	if (size)
		memcpy(message->data + at, data, size);
	return true;
}

static void take_own_side(struct exchange *exchange, const struct cm_message *message)
{
	exchange->own_qp = message->qp;
	exchange->responder_resources = message->responder_resources;
	exchange->initiator_depth = message->initiator_depth;
}

static struct gid ip_bits(const union cm_address *address)
{
	struct gid gid = cm_address_gid(address);

	return address->family == AF_INET ? (struct gid){ 0, (uint32_t)gid.guid } : gid;
}

/* A program with InfiniBand's addresses has all of the data, but Linux clears its first byte. */
static bool add_request_data(const struct cm_id *id, struct cm_message *message,
                             const struct rdma_ucm_conn_param *given)
{
	bool has_header = id->source.family != AF_IB;

	if (!add_data(message, has_header ? cm_ip_header.wire_size : 0, given->private_data,
	              given->private_data_len))
		return false;
	*message->data = 0;
	if (has_header)
		cm_ip_header.encode(
			&(struct cm_ip_header){ .ip_version = id->source.family == AF_INET ? 4 : 6,
		                                .source_port = cm_address_port(&id->source),
		                                .source = ip_bits(&id->source),
		                                .destination = ip_bits(&id->destination) },
			message->data);
	return true;
}

static void add_path(const struct cm_id *id, struct cm_message *message)
{
	message->service_id = id_service_id(id, &id->destination);
	message->transport = id->qp_type == IBV_QPT_UC ? TRANSPORT_UC : TRANSPORT_RC;
	message->sender_timeout = message->receiver_timeout = RESPONSE_TIMEOUT;
	message->max_retries = MAX_RETRIES;
	message->ack_timeout = cm_ack_timeout(id->path.life.code, ADAPTER_ACK_DELAY);
	message->path = id->path;
	message->is_subnet_local = id->path.hop_limit <= 1;
	if (!message->is_subnet_local)
		message->path.slid = message->path.dlid = lid_to_ib(LID_PERMISSIVE);
}

static int aim(struct cm_id *id)
{
	struct ib_uverbs_ah_attr address = path_address(id, &id->path);
	int slot = pkey_slot(id_fabric(id), id->port, id->path.pkey);

	if (slot < 0) {
		id_explain(id, "wrong key, since its own port is not in the partition", false);
		return -ENOENT;
	}
	id->exchange.to = (struct ib_user_mad_hdr){
		.qpn = htobe32(QP_GSI),
		.lid = htobe16(address.dlid),
		.sl = address.sl,
		.path_bits = address.src_path_bits,
		.grh_present = address.is_global,
		.gid_index = address.grh.sgid_index,
		.hop_limit = address.grh.hop_limit,
		.traffic_class = address.grh.traffic_class,
		.flow_label = htobe32(address.grh.flow_label),
		.pkey_index = slot,
	};
	memcpy(id->exchange.to.gid, address.grh.dgid, sizeof(address.grh.dgid));
	return 0;
}

int id_connect(struct cm_id *id, const struct rdma_ucm_conn_param *given, struct rdma_ucm_ece ece)
{
	bool is_datagram = id->qp_type == IBV_QPT_UD;
	struct cm_message message = message_of(id, is_datagram ? CM_SIDR_REQ : CM_REQ, given, ece);
	struct exchange *exchange = &id->exchange;
	int failure;

	if (id->stage != STAGE_ROUTE_RESOLVED || !given->valid || id->qp_type < IBV_QPT_RC ||
	    id->qp_type > IBV_QPT_UD || !add_request_data(id, &message, given))
		return -EINVAL;
	failure = aim(id);
	if (failure)
		return failure;
	add_path(id, &message);
	exchange_begin(id);
	take_own_side(exchange, &message);
	exchange->tid = exchange->own_id;
	exchange->retry_count = message.retry_count;
	exchange->ack_timeout = id->path.life.code + 1;
	exchange->max_retries = MAX_RETRIES;
	exchange->wait_ns = cm_time_ns(RESPONSE_TIMEOUT) +
	                    (is_datagram ? 0 : 2 * cm_time_ns(id->path.life.code));
	exchange_ask(id, &message, is_datagram ? STEP_SIDR_SENT : STEP_REQ_SENT);
	return 0;
}

static void send_last(struct cm_id *id, struct cm_message *message, enum cm_step step)
{
	exchange_send(id, message);
	exchange_move(id, step);
}

static bool name_service(struct cm_id *id, struct cm_message *message, uint32_t qkey)
{
	if (id->exchange.step != STEP_SIDR_RECEIVED)
		return false;
	if (id->source.family == AF_IB && qkey)
		id->qkey = qkey;
	message->service_id = id_service_id(id, &id->source);
	message->qkey = message->reason ? 0 : id_qkey(id);
	send_last(id, message, STEP_OVER);
	return true;
}

static bool try_to_accept(struct cm_id *id, const struct rdma_ucm_conn_param *given,
                          struct rdma_ucm_ece ece)
{
	bool is_datagram = id->qp_type == IBV_QPT_UD;
	struct cm_message message = message_of(id, is_datagram ? CM_SIDR_REP : CM_REP, given, ece);

	if (!given->valid && id->exchange.step == STEP_REP_RECEIVED) {
		send_last(id, &(struct cm_message){ CM_RTU }, STEP_ESTABLISHED);
		return true;
	}
	if (!add_data(&message, 0, given->private_data, given->private_data_len))
		return false;
	if (is_datagram)
		return name_service(id, &message, given->qkey);
	if (!given->valid || id->exchange.step != STEP_REQ_RECEIVED)
		return false;
	take_own_side(&id->exchange, &message);
	exchange_ask(id, &message, STEP_REP_SENT);
	return true;
}

int id_accept(struct cm_id *id, const struct rdma_ucm_conn_param *given, struct rdma_ucm_ece ece)
{
	if (id->stage != STAGE_CONNECT)
		return -EINVAL;
	if (try_to_accept(id, given, ece))
		return 0;
	id_reject(id, REJECT_BY_PROGRAM, nullptr, 0);
	return -EINVAL;
}

int id_reject(struct cm_id *id, uint16_t reason, const uint8_t *data, size_t size)
{
	enum cm_step step = id->exchange.step;
	struct cm_message message = {
		.attribute = id->qp_type == IBV_QPT_UD ? CM_SIDR_REP : CM_REJ,
		.reason = id->qp_type == IBV_QPT_UD ? SIDR_REJECTED : reason,
		.subject = step == STEP_REQ_RECEIVED   ? SUBJECT_REQ
		           : step == STEP_REP_RECEIVED ? SUBJECT_REP
		                                       : SUBJECT_OTHER,
	};

	if (!add_data(&message, 0, data, size))
		return -EINVAL;
	if (id->qp_type == IBV_QPT_UD)
		return name_service(id, &message, 0) ? 0 : -EINVAL;
	if (step < STEP_REQ_SENT || step > STEP_REP_RECEIVED)
		return -EINVAL;
	/* One that has had no answer knows no id of the peer's, which must find it by the GUID. */
	if (reason == REJECT_TIMEOUT) {
		message.guid = port_node(id_fabric(id), id->port)->guid;
		message.guid_bytes = sizeof(message.guid);
	}
	send_last(id, &message, step == STEP_REP_SENT ? STEP_TIMEWAIT : STEP_OVER);
	return 0;
}

int id_disconnect(struct cm_id *id)
{
	struct exchange *exchange = &id->exchange;

	if (exchange->step == STEP_ESTABLISHED)
		exchange_ask(id,
		             &(struct cm_message){ CM_DREQ, .tid = cm_next_serial(id_service(id)),
		                                   .qp = exchange->remote_qp },
		             STEP_DREQ_SENT);
	else if (exchange->step == STEP_DREQ_RECEIVED)
		send_last(id, &(struct cm_message){ CM_DREP }, STEP_TIMEWAIT);
	return exchange->step == STEP_NONE && id->stage != STAGE_LISTEN ? -EINVAL : 0;
}

int id_establish(struct cm_id *id)
{
	if (id->exchange.step != STEP_REP_SENT)
		return id->exchange.step == STEP_ESTABLISHED ? -EISCONN : -EINVAL;
	exchange_move(id, STEP_ESTABLISHED);
	ID_TELL(id, CM_ESTABLISHED);
	return 0;
}

/* At most one of these has anything to send. As in Linux, that is not sent again if it is lost. */
void id_abandon(struct cm_id *id)
{
	id_reject(id, id->exchange.step == STEP_REQ_SENT ? REJECT_TIMEOUT : REJECT_BY_PROGRAM,
	          nullptr, 0);
	id_disconnect(id);
}

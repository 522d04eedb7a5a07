/* A peer's messages take these steps of an exchange. request.c has those that begin one. */
#include "host/cm/internal.h"

#define PROGRAM_TIMEOUT 24 /* An MRA asks for this time, which is about a minute. */

void arrival_answer(const struct cm_arrival *arrival, struct cm_message answer)
{
	answer.tid = arrival->message.tid;
	answer.sender_id = arrival->message.receiver_id;
	answer.receiver_id = arrival->message.sender_id;
	cm_transmit(arrival->host->service, arrival->port, &arrival->from, &answer);
}

bool arrival_is_stale(const struct cm_arrival *arrival)
{
	const struct cm_message *message = &arrival->message;
	struct cm_id *old = id_by_peer_qp(arrival->host, message->guid, message->qp);

	if (!old)
		return false;
	arrival_answer(arrival, (struct cm_message){ CM_REJ, .reason = REJECT_STALE,
	                                             .subject = message->attribute == CM_REQ
	                                                                ? SUBJECT_REQ
	                                                                : SUBJECT_REP });
	if (old->exchange.step == STEP_ESTABLISHED)
		id_disconnect(old);
	return true;
}

/* The sender's depth of reads is what the receiver must have resources for, and the reverse. */
struct rdma_ucm_event_resp message_event(const struct cm_message *message, enum cm_event_type type,
                                         unsigned skipped)
{
	struct rdma_ucm_event_resp event = { .event = type, .status = message->reason };
	unsigned size = cm_data_size(message->attribute) - skipped;

	if (message->attribute >= CM_SIDR_REQ) {
		memcpy(event.param.ud.private_data, message->data + skipped, size);
		event.param.ud.private_data_len = size;
		return event;
	}
	event.param.conn = (struct rdma_ucm_conn_param){
		.qp_num = message->qp,
		.private_data_len = size,
		.srq = message->has_srq,
		.responder_resources = message->initiator_depth,
		.initiator_depth = message->responder_resources,
		.flow_control = message->has_flow_control,
		.retry_count = message->retry_count,
		.rnr_retry_count = message->rnr_retry_count,
	};
	memcpy(event.param.conn.private_data, message->data + skipped, size);
	event.ece = (struct rdma_ucm_ece){ bytes_get(message->vendor, sizeof(message->vendor)),
		                           message->vendor_options };
	return event;
}

static void tell(struct cm_id *id, const struct cm_message *message, enum cm_event_type type)
{
	struct rdma_ucm_event_resp event = message_event(message, type, 0);

	if (id->stage == STAGE_CONNECT)
		id_tell(id, &event);
}

/* The peer has asked again for what this id's program has not yet answered. */
static void ask_for_time(struct cm_id *id, enum cm_subject subject)
{
	exchange_send(id, &(struct cm_message){ CM_MRA, .subject = subject,
	                                        .sender_timeout = PROGRAM_TIMEOUT });
}

static void take_rep(struct cm_id *id, const struct cm_arrival *arrival)
{
	const struct cm_message *reply = &arrival->message;
	struct exchange *exchange = &id->exchange;

	if (exchange->step == STEP_ESTABLISHED)
		exchange_send(id, &(struct cm_message){ CM_RTU });
	if (exchange->step == STEP_REP_RECEIVED)
		ask_for_time(id, SUBJECT_REP);
	if (exchange->step != STEP_REQ_SENT ||
	    id_by_peer_id(arrival->host, reply->guid, reply->sender_id) ||
	    arrival_is_stale(arrival))
		return;
	exchange_meet(id, reply->guid, reply->sender_id, reply->qp);
	exchange->remote_psn = reply->psn;
	exchange->responder_resources = reply->initiator_depth;
	exchange->initiator_depth = reply->responder_resources;
	exchange->rnr_retry_count = reply->rnr_retry_count;
	exchange->ack_timeout = cm_ack_timeout(id->path.life.code, reply->ack_delay);
	exchange_move(id, STEP_REP_RECEIVED);
	tell(id, reply, CM_CONNECT_RESPONSE);
}

static void take_rej(struct cm_id *id, const struct cm_message *rejection)
{
	enum cm_step step = id->exchange.step;

	if (step > STEP_DREQ_SENT)
		return;
	if (step == STEP_REQ_SENT)
		id_explain(id,
		           rejection->reason == REJECT_NO_SERVICE ? "nobody is listening"
		           : rejection->reason == REJECT_STALE
		                   ? "its queue pair is connected there already"
		                   : "the other side has refused",
		           false);
	exchange_move(id, step >= STEP_REP_RECEIVED || rejection->reason == REJECT_STALE
	                          ? STEP_TIMEWAIT
	                          : STEP_OVER);
	tell(id, rejection, CM_REJECTED);
}

static void take_dreq(struct cm_id *id, const struct cm_arrival *arrival)
{
	enum cm_step step = id ? id->exchange.step : STEP_NONE;

	if (id && id->exchange.own_qp != arrival->message.qp)
		return;
	if (!id || step == STEP_TIMEWAIT) {
		arrival_answer(arrival, (struct cm_message){ CM_DREP });
	} else if (step == STEP_REP_SENT || step == STEP_ESTABLISHED || step == STEP_DREQ_SENT) {
		id->exchange.tid = arrival->message.tid;
		exchange_move(id, STEP_DREQ_RECEIVED);
		id_disconnected(id, 0);
	}
}

static void take_sidr_rep(struct cm_id *id, const struct cm_message *reply)
{
	struct rdma_ucm_event_resp event = message_event(reply, CM_UNREACHABLE, 0);

	exchange_move(id, STEP_OVER);
	if (reply->reason) {
		id_explain(id,
		           reply->reason == SIDR_NO_SERVICE ? "nobody is listening"
		                                            : "the other side has refused",
		           false);
	} else if (!reply->qkey || (id->qkey && id->qkey != reply->qkey)) {
		id_explain(id, "wrong key, since the service has another Q_Key", false);
		event.event = CM_ADDR_ERROR;
		event.status = -EINVAL;
	} else {
		event.event = CM_ESTABLISHED;
		event.param.ud.qp_num = reply->qp;
		event.param.ud.qkey = id->qkey = reply->qkey;
		event.param.ud.ah_attr = path_address(id, &id->path);
	}
	id_tell(id, &event);
}

static struct cm_id *find_receiver(const struct cm_arrival *arrival)
{
	const struct cm_message *message = &arrival->message;
	struct cm_id *id;

	if (message->attribute == CM_REJ && message->reason == REJECT_TIMEOUT)
		return id_by_peer_id(arrival->host, message->guid, message->sender_id);
	id = id_by_own_id(arrival->host, message->receiver_id);
	/* Until the REP has come, any sender is taken for the peer. */
	return id && (!id->exchange.peer_id || id->exchange.peer_id == message->sender_id)
	               ? id
	               : nullptr;
}

static void take_answer(struct cm_id *id, const struct cm_arrival *arrival)
{
	const struct cm_message *message = &arrival->message;
	enum cm_step step = id->exchange.step;

	switch (message->attribute) {
	case CM_MRA:
		if (step == (message->subject == SUBJECT_REQ ? STEP_REQ_SENT : STEP_REP_SENT))
			exchange_put_off(id, message->sender_timeout);
		break;
	case CM_REJ:
		take_rej(id, message);
		break;
	case CM_REP:
		take_rep(id, arrival);
		break;
	case CM_RTU:
		id_establish(id);
		break;
	case CM_DREP:
		if (step == STEP_DREQ_SENT || step == STEP_DREQ_RECEIVED) {
			exchange_move(id, STEP_TIMEWAIT);
			id_disconnected(id, 0);
		}
		break;
	default:
		if (step == STEP_SIDR_SENT)
			take_sidr_rep(id, message);
	}
}

/* A SIDR_REQ has no GUID, so its sender goes by its address. */
void request_arrives(struct cm_arrival *arrival)
{
	struct cm_message *request = &arrival->message;
	struct cm_id *earlier;

	if (request->attribute == CM_SIDR_REQ)
		request->guid = gid_get(arrival->from.gid).guid ^ arrival->from.lid;
	earlier = id_by_peer_id(arrival->host, request->guid, request->sender_id);
	if (!earlier && !request_is_early(arrival))
		request_take(arrival);
	else if (earlier && earlier->exchange.step == STEP_REQ_RECEIVED)
		ask_for_time(earlier, SUBJECT_REQ);
}

void cm_take(struct mad_taker *taker, const struct port *port, const struct ib_user_mad_hdr *from,
             const uint8_t *mad)
{
	struct cm_service *service = container_of(taker, struct cm_service, taker);
	const struct node *node = port_node(service->fabric, port);
	struct cm_arrival arrival = { .port = port, .from = *from };
	struct cm_id *id;

	if (node_is_switch(node) || !cm_decode(mad, &arrival.message))
		return;
	arrival.host = cm_host_of(service, &service->fabric->hosts[node->host]);
	arrival.from.qpn = htobe32(QP_GSI);
	if (port_layer(port)->needs_grh)
		arrival.from.hop_limit = ROCE_HOP_LIMIT;
	id = find_receiver(&arrival);
	if (arrival.message.attribute == CM_REQ || arrival.message.attribute == CM_SIDR_REQ)
		request_arrives(&arrival);
	else if (arrival.message.attribute == CM_DREQ)
		take_dreq(id, &arrival);
	else if (id)
		take_answer(id, &arrival);
}

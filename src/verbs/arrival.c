/* An arriving packet finds its QP and has its keys checked. Datagrams are received here too. */
#include <utlist.h>

#include "net/address.h"
#include "net/receive.h"
#include "verbs/peer.h"

static void take_datagram(struct context *context, struct qp *qp, const struct frame *frame)
{
	const struct packet *packet = &frame->packet;
	struct ib_uverbs_wc completion = { .byte_len = GRH_BYTES + packet->length };

	if (!receive_hold(context, qp)) {
		qp_count(context, qp, CTR_OUT_OF_BUFFER);
		return;
	}
	/* A datagram that is too long is dropped, and leaves the request for the next. */
	if (completion.byte_len > qp->responder.receive.room) {
		qp_count(context, qp, CTR_RESPONDER_LENGTH);
		qp_count(context, qp, CTR_HNS_RCV_ERRORS);
		return;
	}
	if (packet->has_grh) {
		uint8_t header[GRH_BYTES];

		frame_encode_network(frame, header);
		completion.status = receive_write(context, qp, 0, header, sizeof(header));
		completion.wc_flags = IBV_WC_GRH;
	}
	if (!completion.status)
		completion.status =
			receive_write(context, qp, GRH_BYTES, packet->payload, packet->length);
	receive_complete(context, qp, completion.status ? nullptr : frame, completion);
	if (completion.status)
		qp_fail(context, qp);
}

/* A connection listens to its peer alone. */
static bool is_from_peer(const struct port *port, const struct qp *qp, const struct packet *packet)
{
	const struct ib_uverbs_qp_dest *peer = &qp->settings.dest;
	struct gid gid = gid_get(peer->dgid);

	if (port_layer(port)->needs_grh)
		return gid_equal(packet->grh.source, gid);
	return packet->slid == address_lid(port, peer->dlid, peer->is_global ? &gid : nullptr);
}

static void take(struct context *context, struct qp *qp, const struct delivery *delivery)
{
	const struct frame *frame = &delivery->frame;
	bool is_datagram = frame->transport == TRANSPORT_UD;
	enum drop_reason reason;

	if (!qp || !qp_receives(qp) || qp->settings.port_num != delivery->port_number ||
	    (frame->transport != qp->transport && frame->transport != TRANSPORT_CNP) ||
	    (qp->transport != TRANSPORT_UD &&
	     !is_from_peer(qp_port(context, qp), qp, &frame->packet))) {
		adapter_count(context->fabric,
		              node_port(context->fabric, context->node, delivery->port_number),
		              CTR_HNS_RCV_ERRORS);
		return;
	}
	if (!keys_admit(&frame->packet, qp_pkey(context, qp),
	                is_datagram ? qp->settings.qkey : frame->packet.qkey, &reason)) {
		qp_count(context, qp, CTR_HNS_RCV_ERRORS);
		report_drop(context, (struct drop){ reason, qp_port(context, qp) }, frame);
		return;
	}
	if (unlikely(frame->is_marked))
		throttle_notify(context, qp, delivery);
	if (frame->transport == TRANSPORT_CNP)
		throttle_slow_down(context, qp, frame);
	else if (is_datagram)
		take_datagram(context, qp, frame);
	else if (!(frame->kind & FRAME_RESPONSE))
		responder_take(context, qp, frame);
	else if (qp->transport == TRANSPORT_RC)
		acknowledge_take(context, qp, frame);
}

static bool is_member(const struct qp *qp, const struct packet *packet)
{
	for (unsigned i = 0; i < qp->group_count; i++)
		if (gid_equal(qp->groups[i].gid, packet->grh.destination))
			return true;
	return false;
}

void arrival_take(struct context *context, const void *bytes, size_t size)
{
	struct delivery delivery;
	struct packet *packet = &delivery.frame.packet;
	struct qp *qp;

	if (size - sizeof(delivery) > FRAME_MAX_PAYLOAD)
		return;
	memcpy(&delivery, bytes, sizeof(delivery));
	packet->payload = (uint8_t *)bytes + sizeof(delivery);
	packet->length = size - sizeof(delivery);
	frame_tidy(&delivery.frame, context->node);
	if (!node_has_port(context->node, delivery.port_number))
		return;
	if (unlikely(link_layer(packet->layer)->gid_has_lid))
		packet_restore_grh(context->fabric,
		                   node_port(context->fabric, context->node, delivery.port_number),
		                   packet);
	if (packet->destination_qp != QP_MULTICAST) {
		take(context, context->qp_by_index[packet->destination_qp % LIMIT_QPS], &delivery);
		return;
	}
	DL_FOREACH(context->qps, qp)
		if (is_member(qp, packet))
			take(context, qp, &delivery);
}

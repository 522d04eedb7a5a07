/* An arriving packet finds its QP and has its keys checked. Datagrams are received here too. */
#include <utlist.h>

#include "net/address.h"
#include "net/receive.h"
#include "verbs/peer.h"

static void take_datagram(struct context *context, struct qp *qp, const struct delivery *delivery)
{
	const struct frame *frame = &delivery->frame;
	const struct packet *packet = &frame->packet;
	struct ib_uverbs_wc completion = { .byte_len = GRH_BYTES + packet->length };

	if (!receive_hold(context, qp)) {
		qp_count(context, qp, CTR_OUT_OF_BUFFER);
		return;
	}
	/* A datagram that is too long is dropped, and leaves the request for the next. */
	if (completion.byte_len > qp->responder.receive.room) {
		qp_count(context, qp, CTR_RESPONDER_LENGTH);
		count_refusal(context->fabric, qp_port(context, qp));
		return;
	}
	if (delivery->flags & DELIVERY_LOOPED)
		qp_count(context, qp, CTR_LOOPBACKS);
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

static bool has_keys(struct context *context, const struct qp *qp, const struct frame *frame)
{
	const struct packet *packet = &frame->packet;
	uint16_t pkey = node_has(context->node, TRAIT_PORT_WIDE_PKEYS)
	                        ? packet->pkey | PKEY_FULL_MEMBER
	                        : qp_pkey(context, qp);
	enum drop_reason reason;

	if (keys_admit(packet, pkey,
	               frame->transport == TRANSPORT_UD ? qp->settings.qkey : packet->qkey,
	               &reason))
		return true;
	qp_count(context, qp, CTR_HNS_RCV_ERRORS);
	report_drop(context, (struct drop){ reason, qp_port(context, qp) }, frame);
	return false;
}

/* A driver that has the transports copies a message to its own port at once, with no answer. */
static void count_connected(const struct context *context, const struct qp *qp,
                            const struct delivery *delivery)
{
	const struct frame *frame = &delivery->frame;

	if (!(delivery->flags & DELIVERY_LOOPED)) {
		if (frame->kind & FRAME_ACK && frame->syndrome <= SYNDROME_ACK)
			qp_count(context, qp, CTR_ACKS);
	} else if (frame->kind & FRAME_LAST && !(frame->kind & FRAME_RESPONSE)) {
		qp_count(context, qp, CTR_LOOPBACKS);
	}
}

static void take(struct context *context, struct qp *qp, const struct delivery *delivery)
{
	const struct frame *frame = &delivery->frame;
	bool is_refused = delivery->flags & DELIVERY_REFUSED;

	if (!qp || !qp_receives(qp) || qp->settings.port_num != delivery->port_number ||
	    (frame->transport != qp->transport && frame->transport != TRANSPORT_CNP) ||
	    (qp->transport != TRANSPORT_UD &&
	     (delivery->gid_index == GID_INDEX_NONE ||
	      !is_from_peer(qp_port(context, qp), qp, &frame->packet)))) {
		if (!is_refused)
			count_refusal(context->fabric, node_port(context->fabric, context->node,
			                                         delivery->port_number));
		return;
	}
	is_refused = is_refused || !has_keys(context, qp, frame);
	if (is_refused && !node_has(context->node, TRAIT_MARKS_BEFORE_KEYS))
		return;
	if (unlikely(frame->is_marked))
		throttle_notify(context, qp, delivery);
	if (frame->transport == TRANSPORT_CNP)
		throttle_slow_down(context, qp, frame);
	if (is_refused || frame->transport == TRANSPORT_CNP)
		return;
	if (frame->transport == TRANSPORT_UD) {
		take_datagram(context, qp, delivery);
		return;
	}
	count_connected(context, qp, delivery);
	if (!(frame->kind & FRAME_RESPONSE))
		responder_take(context, qp, frame);
	else if (qp->transport == TRANSPORT_RC)
		acknowledge_take(context, qp, frame);
}

/* A chip finds a group by its GID, and rdmavt compares its LID too. */
static bool is_member(const struct context *context, const struct qp *qp,
                      const struct packet *packet)
{
	for (unsigned i = 0; i < qp->group_count; i++)
		if (gid_equal(qp->groups[i].gid, packet->grh.destination) &&
		    (lid_from_ib(qp->groups[i].lid) == packet->dlid ||
		     !node_has(context->node, TRAIT_HOST_VERBS)))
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
		if (is_member(context, qp, packet))
			take(context, qp, &delivery);
}

#include "net/address.h"
#include "verbs/qp.h"

bool receive_hold(struct context *context, struct qp *qp)
{
	struct queue *queue = qp->srq ? &qp->srq->queue : &qp->receives;
	struct receive *receive = &qp->responder.receive;
	const struct rxe_recv_wqe *request = receive->is_held ? nullptr : queue_oldest(queue);
	unsigned most = qp->srq ? qp->srq->max_segments : qp->settings.max_recv_sge;

	if (!request)
		return receive->is_held;
	receive->is_held = true;
	receive->id = request->wr_id;
	receive->count = MIN(request->dma.num_sge, most);
	memcpy(receive->list, request->dma.sge, receive->count * sizeof(*receive->list));
	receive->room = list_length(receive->list, receive->count);
	queue_pop(queue);
	if (qp->srq && queue_count(queue) < qp->srq->limit) {
		qp->srq->limit = 0;
		event_post(context, &qp->srq->object, IBV_EVENT_SRQ_LIMIT_REACHED);
	}
	return true;
}

enum ibv_wc_status receive_write(struct context *context, struct qp *qp, uint32_t offset,
                                 const uint8_t *bytes, uint32_t length)
{
	const struct receive *receive = &qp->responder.receive;
	struct span span;

	if ((uint64_t)offset + length > receive->room)
		return IBV_WC_LOC_LEN_ERR;
	if (!span_of_list(context,
	                  (struct claim){ qp->srq ? qp->srq->object.pd : qp->object.pd,
	                                  IBV_ACCESS_LOCAL_WRITE },
	                  receive->list, receive->count, offset, length, &span))
		return IBV_WC_LOC_PROT_ERR;
	span_write(&span, bytes);
	return IBV_WC_SUCCESS;
}

void receive_complete(struct context *context, struct qp *qp, const struct frame *frame,
                      struct ib_uverbs_wc completion)
{
	const struct end_port *end = port_end(context->fabric, qp_port(context, qp));

	completion.wr_id = qp->responder.receive.id;
	completion.qp_num = qp->number;
	completion.port_num = qp->settings.port_num;
	completion.opcode = IBV_WC_RECV;
	qp->responder.receive.is_held = false;
	if (!frame) {
		qp_count(context, qp, CTR_RESPONDER_ERRORS);
		if (completion.status == IBV_WC_WR_FLUSH_ERR)
			qp_count(context, qp, CTR_RESPONDER_FLUSHES);
		if (completion.status == IBV_WC_LOC_LEN_ERR)
			qp_count(context, qp, CTR_RESPONDER_LENGTH);
		cq_post(context, qp->receive_cq, &completion, false);
		return;
	}
	completion.src_qp = frame->packet.source_qp;
	completion.sl = frame->packet.sl;
	completion.pkey_index =
		node_has(context->node, TRAIT_HOST_VERBS) ? 0 : qp->settings.pkey_index;
	completion.slid = packet_visible_slid(&frame->packet);
	if (!lid_is_multicast(frame->packet.dlid))
		completion.dlid_path_bits = frame->packet.dlid & (BIT(end->lmc) - 1);
	if (frame->kind & FRAME_WRITE)
		completion.opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	if (frame->kind & FRAME_IMMEDIATE) {
		completion.ex.imm_data = frame->immediate;
		completion.wc_flags |= IBV_WC_WITH_IMM;
	}
	if (frame->kind & FRAME_INVALIDATE) {
		completion.ex.invalidate_rkey = frame->rkey;
		completion.wc_flags |= IBV_WC_WITH_INV;
	}
	/* UCX 1.13 learns the IP version from this, as NVIDIA's adapters give it. */
	if (frame->transport == TRANSPORT_UD && frame->packet.layer == LINK_ETHERNET)
		completion.sl = gid_is_ipv4(frame->packet.grh.source) ? 2 : 1;
	cq_post(context, qp->receive_cq, &completion, frame->is_solicited);
}

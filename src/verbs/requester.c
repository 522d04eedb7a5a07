/* The requester turns send requests into packets, and then into completions. */
#include <errno.h>

#include "base/clock.h"
#include "model/vl.h"
#include "verbs/peer.h"
#include "verbs/region.h"

#define QKEY_USE_OWN 0x80000000

/* Headers before rdma-core 45 lack these. */
#define WR_FLUSH        14
#define WC_FLUSH        8
#define WR_ATOMIC_WRITE 15
#define WC_ATOMIC_WRITE 9

/* PSNs that are half the circle apart cannot be told from old ones. */
#define WINDOW_PACKETS (1 << 22)
/* A long message asks for acknowledgements on the way, to show progress before it times out. */
#define PACKETS_PER_ACK 64

static const struct operation {
	uint16_t kind;
	uint8_t completion;
} operations[] = {
	[IBV_WR_RDMA_WRITE] = { FRAME_WRITE, IBV_WC_RDMA_WRITE },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { FRAME_WRITE | FRAME_IMMEDIATE, IBV_WC_RDMA_WRITE },
	[IBV_WR_SEND] = { FRAME_SEND, IBV_WC_SEND },
	[IBV_WR_SEND_WITH_IMM] = { FRAME_SEND | FRAME_IMMEDIATE, IBV_WC_SEND },
	[IBV_WR_RDMA_READ] = { FRAME_READ, IBV_WC_RDMA_READ },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { FRAME_SWAP, IBV_WC_COMP_SWAP },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { FRAME_ADD, IBV_WC_FETCH_ADD },
	[IBV_WR_LOCAL_INV] = { 0, IBV_WC_LOCAL_INV },
	[IBV_WR_BIND_MW] = { 0, IBV_WC_BIND_MW },
	[IBV_WR_SEND_WITH_INV] = { FRAME_SEND | FRAME_INVALIDATE, IBV_WC_SEND },
	[WR_FLUSH] = { FRAME_FLUSH, WC_FLUSH },
	[WR_ATOMIC_WRITE] = { FRAME_WRITE | FRAME_INDIVISIBLE, WC_ATOMIC_WRITE },
};

#define SENDS (FRAME_SEND | FRAME_IMMEDIATE)

static const uint16_t kinds_of[] = {
	[TRANSPORT_RC] = UINT16_MAX,
	[TRANSPORT_UC] = SENDS | FRAME_INVALIDATE | FRAME_WRITE | FRAME_INDIVISIBLE,
	[TRANSPORT_UD] = SENDS,
};

static struct operation operation_of(const struct rxe_send_wqe *request)
{
	return request->wr.opcode < ARRAY_SIZE(operations) ? operations[request->wr.opcode]
	                                                   : (struct operation){};
}

unsigned request_kind(const struct rxe_send_wqe *request)
{
	return operation_of(request).kind;
}

void requester_complete(struct context *context, struct qp *qp, enum ibv_wc_status status)
{
	const struct rxe_send_wqe *request = queue_oldest(&qp->sends);
	bool is_wanted =
		status || qp->settings.sq_sig_all || request->wr.send_flags & IBV_SEND_SIGNALED;
	struct ib_uverbs_wc completion = {
		.wr_id = request->wr.wr_id,
		.status = status,
		.opcode = operation_of(request).completion,
		.byte_len = request->dma.length,
		.qp_num = qp->number,
	};

	/* This comes first, since a program that sees the completion may post again at once. */
	queue_pop(&qp->sends);
	if (status)
		qp_count(context, qp, CTR_REQUESTER_ERRORS);
	if (status == IBV_WC_WR_FLUSH_ERR)
		qp_count(context, qp, CTR_REQUESTER_FLUSHES);
	if (is_wanted)
		cq_post(context, qp->send_cq, &completion, false);
}

void requester_rewind(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	requester->next = requester->fresh = requester->dated = requester->screened =
		queue_tail(&qp->sends);
}

static void flush(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	while (queue_count(&qp->sends))
		requester_complete(context, qp, IBV_WC_WR_FLUSH_ERR);
	requester_rewind(qp);
	requester->unacked_psn = requester->next_psn = requester->fresh_psn;
	requester->timeout_ns = 0;
}

void requester_fail(struct context *context, struct qp *qp, enum ibv_wc_status status)
{
	struct frame frame;

	if (qp->transport != TRANSPORT_UD) {
		qp_start_frame(context, qp, nullptr, &frame);
		frame.syndrome = status;
		report(context, REPORT_FAILURE, qp_port(context, qp), &frame);
	}
	requester_complete(context, qp, status);
	if (qp->transport == TRANSPORT_RC)
		qp_fail(context, qp);
	else
		qp->settings.qp_state = IBV_QPS_SQE;
	flush(context, qp);
}

/* The provider's newer calls for inline data do not set the flag. */
static bool is_inline(const struct rxe_send_wqe *request)
{
	return (request->wr.send_flags & IBV_SEND_INLINE || !request->dma.num_sge) &&
	       !(request_kind(request) & FRAME_FETCH);
}

static const struct ah *handle_of(const struct context *context, const struct rxe_send_wqe *request)
{
	return object_find(context, OBJECT_AH, request_ah_number(request));
}

/* A datagram must have been found to have a handle. */
static const struct ib_uverbs_qp_dest *
address_of(const struct context *context, const struct qp *qp, const struct rxe_send_wqe *request)
{
	return qp->transport == TRANSPORT_UD ? &handle_of(context, request)->address
	                                     : &qp->settings.dest;
}

static unsigned packet_bytes(const struct qp *qp)
{
	return qp->transport == TRANSPORT_UD ? FRAME_MAX_PAYLOAD : mtu_bytes(qp->settings.path_mtu);
}

/* It also works out the request's length, which some releases of the provider get wrong. */
static enum ibv_wc_status judge(const struct qp *qp, struct rxe_send_wqe *request)
{
	struct rxe_dma_info *data = &request->dma;
	uint64_t length, most = qp->transport == TRANSPORT_UD ? FRAME_MAX_PAYLOAD : LIMIT_MESSAGE;

	if (!request_kind(request) || request_kind(request) & ~kinds_of[qp->transport] ||
	    data->num_sge > qp->settings.max_send_sge)
		return IBV_WC_LOC_QP_OP_ERR;
	length = is_inline(request) ? data->length : list_length(data->sge, data->num_sge);
	if (length > (is_inline(request) ? qp->settings.max_inline_data : most) ||
	    (request_kind(request) & FRAME_ATOMIC && length < sizeof(uint64_t)))
		return IBV_WC_LOC_LEN_ERR;
	data->length = request_kind(request) & FRAME_ATOMIC ? sizeof(uint64_t) : length;
	return IBV_WC_SUCCESS;
}

static bool is_screened(const struct context *context, const struct qp *qp)
{
	return qp->transport == TRANSPORT_UD && node_has(context->node, TRAIT_HOST_VERBS);
}

int requester_screen(const struct context *context, struct qp *qp)
{
	uint32_t *at = &qp->requester.screened;

	for (; is_screened(context, qp) && *at != queue_head(&qp->sends);
	     *at = queue_after(&qp->sends, *at)) {
		struct rxe_send_wqe *request = queue_at(&qp->sends, *at);
		const struct ah *ah = handle_of(context, request);

		if (!ah || judge(qp, request) || request->dma.length > ah->max_length ||
		    sl_is_for_smps(context->fabric, qp_port(context, qp), ah->address.sl)) {
			queue_withdraw(&qp->sends, *at);
			return -EINVAL;
		}
	}
	return 0;
}

static bool must_wait(const struct qp *qp, const struct rxe_send_wqe *request)
{
	const struct requester *requester = &qp->requester;

	return qp->settings.qp_state == IBV_QPS_SQD ||
	       requester->fresh_psn - requester->unacked_psn >= WINDOW_PACKETS ||
	       (request->wr.send_flags & IBV_SEND_FENCE && requester->fetches) ||
	       (request_kind(request) & FRAME_FETCH &&
	        requester->fetches >= MAX(qp->settings.max_rd_atomic, 1));
}

static void number(struct qp *qp, struct rxe_send_wqe *request)
{
	struct requester *requester = &qp->requester;

	request->first_psn = requester->fresh_psn;
	requester->fresh_psn += DIV_ROUND_UP(request->dma.length, packet_bytes(qp)) ?: 1;
	request->last_psn = requester->fresh_psn - 1;
	requester->fetches += !!(request_kind(request) & FRAME_FETCH);
	requester->fresh = queue_after(&qp->sends, requester->fresh);
}

static void describe_target(const struct qp *qp, const struct rxe_send_wqe *request,
                            uint32_t offset, struct frame *frame)
{
	const struct rxe_send_wr *work = &request->wr;

	if (qp->transport == TRANSPORT_UD) {
		uint32_t qkey = work->wr.ud.remote_qkey;

		frame->packet.destination_qp = work->wr.ud.remote_qpn & PSN_MASK;
		frame->packet.qkey = qkey & QKEY_USE_OWN ? qp->settings.qkey : qkey;
	} else if (frame->kind & FRAME_ATOMIC) {
		bool swaps = frame->kind & FRAME_SWAP;

		frame->address = work->wr.atomic.remote_addr;
		frame->rkey = work->wr.atomic.rkey;
		frame->operand = swaps ? work->wr.atomic.swap : work->wr.atomic.compare_add;
		frame->compare = swaps ? work->wr.atomic.compare_add : 0;
	} else if (unlikely(frame->kind & FRAME_FLUSH)) {
		struct flush_request range;

		memcpy(&range, &work->wr, sizeof(range));
		frame->address = range.address;
		frame->rkey = range.rkey;
		frame->dma_length = request->dma.resid;
		frame->operand = range.level << 4 | (range.types & 0xf);
	} else if (frame->kind & FRAME_SEND) {
		frame->rkey = work->ex.invalidate_rkey;
	} else {
		frame->address = work->wr.rdma.remote_addr + offset;
		frame->rkey = work->wr.rdma.rkey;
		frame->dma_length = request->dma.length - offset;
	}
}

/* It builds the packet with the next PSN. A repeated read asks only for what it lacks. */
static enum ibv_wc_status build(const struct context *context, const struct qp *qp,
                                struct rxe_send_wqe *request, struct frame *frame,
                                struct span *span)
{
	const struct ah *ah = qp->transport == TRANSPORT_UD ? handle_of(context, request) : nullptr;
	uint32_t psn = qp->requester.next_psn;
	uint32_t offset = (psn - request->first_psn) * packet_bytes(qp);
	unsigned kind = request_kind(request);

	if (qp->transport == TRANSPORT_UD && (!ah || ah->object.pd != qp->object.pd))
		return IBV_WC_LOC_QP_OP_ERR;
	if (ah && request->dma.length > ah->max_length)
		return IBV_WC_LOC_LEN_ERR;
	qp_start_frame(context, qp, ah ? &ah->address : nullptr, frame);
	if (kind & FRAME_FETCH) {
		kind |= FRAME_ONLY;
	} else {
		frame->packet.length = MIN(request->dma.length - offset, packet_bytes(qp));
		kind = (psn == request->last_psn ? kind | FRAME_LAST
		                                 : kind & ~(FRAME_IMMEDIATE | FRAME_INVALIDATE)) |
		       (offset ? 0 : FRAME_FIRST);
	}
	frame->kind = kind;
	frame->psn = psn;
	frame->immediate = request->wr.ex.imm_data;
	frame->is_solicited = kind & FRAME_LAST && request->wr.send_flags & IBV_SEND_SOLICITED;
	frame->wants_ack =
		qp->transport == TRANSPORT_RC &&
		(kind & FRAME_LAST || qp->throttle.index || !((psn + 1) % PACKETS_PER_ACK));
	describe_target(qp, request, offset, frame);

	if (!is_inline(request))
		return span_of_list(context, (struct claim){ qp->object.pd }, request->dma.sge,
		                    request->dma.num_sge, offset, frame->packet.length, span)
		               ? IBV_WC_SUCCESS
		               : IBV_WC_LOC_PROT_ERR;
	span->count = 1;
	span->parts[0] = (struct part){ request->dma.inline_data + offset, frame->packet.length };
	return IBV_WC_SUCCESS;
}

static void advance(struct context *context, struct qp *qp, const struct rxe_send_wqe *request,
                    const struct frame *frame)
{
	struct requester *requester = &qp->requester;
	bool is_last = frame->kind & FRAME_LAST;

	requester->next_psn = (is_last ? request->last_psn : requester->next_psn) + 1;
	if (is_last)
		requester->next = queue_after(&qp->sends, requester->next);
	if (qp->transport == TRANSPORT_RC) {
		if (frame->wants_ack)
			requester->asked_psn = requester->next_psn;
		if (frame->wants_ack && !requester->timeout_ns)
			acknowledge_await(context, qp);
	} else if (is_last) {
		requester->unacked_psn = requester->next_psn;
		requester_complete(context, qp, IBV_WC_SUCCESS);
	}
}

/* A request keeps the time of its posting in a member that the provider never reads. */
static void date_new_requests(struct context *context, struct qp *qp)
{
	uint32_t end = is_screened(context, qp) ? qp->requester.screened : queue_head(&qp->sends);
	uint32_t *at = &qp->requester.dated;

	if (*at != end)
		context_read_clock(context);
	for (; *at != end; *at = queue_after(&qp->sends, *at))
		((struct rxe_send_wqe *)queue_at(&qp->sends, *at))->iova = context->now_ns;
}

static bool is_local(const struct qp *qp, const struct rxe_send_wqe *request)
{
	return (request->wr.opcode == IBV_WR_BIND_MW || request->wr.opcode == IBV_WR_LOCAL_INV) &&
	       qp->transport != TRANSPORT_UD;
}

/* It sends no packet, so it has no PSN by which to complete, and is done once it is the oldest. */
static enum send_result do_locally(struct context *context, struct qp *qp,
                                   const struct rxe_send_wr *request)
{
	if (qp->requester.next != queue_tail(&qp->sends))
		return SEND_DONE;
	if (request->opcode == IBV_WR_BIND_MW
	            ? window_bind(context, qp, request)
	            : window_invalidate(context, qp, request->ex.invalidate_rkey))
		requester_complete(context, qp, IBV_WC_SUCCESS);
	else
		requester_fail(context, qp, IBV_WC_MW_BIND_ERR);
	requester_rewind(qp);
	return SEND_MORE;
}

enum send_result requester_send(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	if (qp->settings.qp_state >= IBV_QPS_SQE)
		flush(context, qp);
	if (requester->is_draining && queue_tail(&qp->sends) == requester->fresh) {
		requester->is_draining = false;
		event_post(context, &qp->object, IBV_EVENT_SQ_DRAINED);
	}
	if (qp->settings.qp_state != IBV_QPS_RTS && qp->settings.qp_state != IBV_QPS_SQD)
		return SEND_DONE;
	date_new_requests(context, qp);
	for (unsigned sent = 0; requester->next != requester->dated; sent++) {
		struct rxe_send_wqe *request = queue_at(&qp->sends, requester->next);
		bool is_fresh = requester->next == requester->fresh;
		enum ibv_wc_status status;
		struct frame frame;
		struct span span;

		if (sent >= packets_per_turn(context))
			return SEND_MORE;
		if (pace_holds(context, MAX(requester->resume_ns, requester->booking.release_ns)))
			return SEND_BLOCKED;
		if (is_fresh && must_wait(qp, request))
			break;
		if (unlikely(is_fresh && is_local(qp, request)))
			return do_locally(context, qp, &request->wr);
		status = is_fresh ? judge(qp, request) : IBV_WC_SUCCESS;
		if (!status && is_fresh)
			number(qp, request);
		status = status ?: build(context, qp, request, &frame, &span);
		if (status) {
			/* Completions keep their order, so a fault waits until it is the oldest. */
			if (requester->next != queue_tail(&qp->sends))
				break;
			qp_count(context, qp, CTR_HNS_XMIT_ERRORS);
			requester_fail(context, qp, status);
			return SEND_MORE;
		}
		requester->booking.posted_ns = MAX(request->iova, requester->resume_ns);
		requester->booking.static_rate = address_of(context, qp, request)->static_rate;
		if (!peer_send(context, qp, &frame, &span, &requester->booking))
			return SEND_BLOCKED;
		advance(context, qp, request, &frame);
	}
	return SEND_DONE;
}

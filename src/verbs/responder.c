/* The responder is the receiving half of a connection. It carries out and answers requests. */
#include "base/clock.h"
#include "verbs/peer.h"
#include "verbs/region.h"

/* Posting a receive rings no bell, so a QP in error has to look. */
#define FLUSH_INTERVAL_NS (2 * NS_PER_MS)

static bool is_reliable(const struct qp *qp)
{
	return qp->transport == TRANSPORT_RC;
}

static bool deny(const struct context *context, const struct qp *qp)
{
	qp_count(context, qp, CTR_RESPONDER_ACCESS);
	qp_count(context, qp, CTR_HNS_KEY_ERRORS);
	return false;
}

static bool may_access(const struct context *context, const struct qp *qp, unsigned access,
                       const struct rxe_sge *memory, uint32_t offset, uint32_t length,
                       struct span *span)
{
	return (qp->settings.qp_access_flags & access &&
	        span_of_list(context, (struct claim){ qp->object.pd, access, qp->number }, memory,
	                     1, offset, length, span)) ||
	       deny(context, qp);
}

/* All earlier writes are in memory already, so only the right to ask is in question. */
static bool may_flush(const struct context *context, const struct qp *qp, const struct frame *frame)
{
	unsigned access = (frame->operand & 0xf) * ACCESS_FLUSH_GLOBAL;
	bool is_of_range = !(frame->operand >> 4);
	const struct region *region = region_granting(
		context, (struct claim){ qp->object.pd, access, qp->number }, frame->rkey);

	return (region && !(access & ~qp->settings.qp_access_flags) &&
	        (!is_of_range || region_holds(region, frame->address, frame->dma_length))) ||
	       deny(context, qp);
}

static unsigned not_ready(const struct context *context, const struct qp *qp)
{
	qp_count(context, qp, CTR_OUT_OF_BUFFER);
	return SYNDROME_NOT_READY | qp->settings.min_rnr_timer;
}

static bool is_in_order(const struct qp *qp, const struct frame *frame)
{
	unsigned mtu = mtu_bytes(qp->settings.path_mtu);

	return (frame->kind & FRAME_FIRST ? !qp->responder.message
	                                  : frame->kind & qp->responder.message) &&
	       (frame->kind & FRAME_LAST ? frame->packet.length <= mtu
	                                 : frame->packet.length == mtu);
}

/* take_send(), take_write(), take_message() and take_fetch() return a syndrome. */

static unsigned take_send(struct context *context, struct qp *qp, const struct frame *frame)
{
	enum ibv_wc_status status;

	if (!receive_hold(context, qp))
		return not_ready(context, qp);
	status = receive_write(context, qp, qp->responder.received, frame->packet.payload,
	                       frame->packet.length);
	if (!status && unlikely(frame->kind & FRAME_INVALIDATE) &&
	    !window_invalidate(context, qp, frame->rkey))
		status = IBV_WC_MW_BIND_ERR;
	if (!status)
		return SYNDROME_ACK;
	receive_complete(context, qp, nullptr, (struct ib_uverbs_wc){ .status = status });
	qp_fail(context, qp);
	return status == IBV_WC_LOC_LEN_ERR ? SYNDROME_INVALID_REQUEST : SYNDROME_OPERATION;
}

static unsigned take_write(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;
	uint64_t end = (uint64_t)responder->received + frame->packet.length;
	struct span span;

	if (frame->kind & FRAME_FIRST)
		responder->target =
			(struct rxe_sge){ frame->address, frame->dma_length, frame->rkey };
	if (frame->kind & FRAME_LAST ? end != responder->target.length
	                             : end >= responder->target.length)
		return SYNDROME_INVALID_REQUEST;
	if (frame->kind & FRAME_INDIVISIBLE && (end != sizeof(uint64_t) || frame->address % end))
		return SYNDROME_INVALID_REQUEST;
	if (!may_access(context, qp, IBV_ACCESS_REMOTE_WRITE, &responder->target,
	                responder->received, frame->packet.length, &span))
		return SYNDROME_ACCESS;
	if (frame->kind & FRAME_IMMEDIATE && !receive_hold(context, qp))
		return not_ready(context, qp);
	if (frame->kind & FRAME_FIRST)
		qp_count(context, qp, CTR_WRITE_REQUESTS);
	span_write(&span, frame->packet.payload);
	context->attention.writes += (frame->kind & (FRAME_LAST | FRAME_IMMEDIATE)) == FRAME_LAST;
	return SYNDROME_ACK;
}

static unsigned take_message(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;
	unsigned syndrome;

	if (frame->kind & FRAME_FIRST)
		responder->received = 0;
	syndrome = (frame->kind & FRAME_SEND ? take_send : take_write)(context, qp, frame);
	if (syndrome != SYNDROME_ACK)
		return syndrome;
	responder->received += frame->packet.length;
	responder->expected_psn++;
	responder->message =
		frame->kind & FRAME_LAST ? 0 : frame->kind & (FRAME_SEND | FRAME_WRITE);
	responder->msn += !responder->message;
	if (!responder->message && frame->kind & (FRAME_SEND | FRAME_IMMEDIATE))
		receive_complete(context, qp, frame,
		                 (struct ib_uverbs_wc){ .byte_len = responder->received });
	return SYNDROME_ACK;
}

static uint32_t reply_packets(const struct qp *qp, const struct reply *reply)
{
	return DIV_ROUND_UP((uint64_t)reply->memory.length, mtu_bytes(qp->settings.path_mtu)) ?: 1;
}

static struct reply reply_to(struct context *context, const struct frame *frame)
{
	bool is_atomic = frame->kind & FRAME_ATOMIC;

	return (struct reply){
		.asked_ns = context_read_clock(context),
		.memory = { frame->address,
		            is_atomic                  ? sizeof(uint64_t)
		            : frame->kind & FRAME_READ ? frame->dma_length
		                                       : 0,
		            frame->rkey },
		.psn = frame->psn,
		.is_atomic = is_atomic,
	};
}

static void drop_oldest_reply(struct responder *responder)
{
	memmove(responder->replies, responder->replies + 1,
	        --responder->reply_count * sizeof(*responder->replies));
}

static unsigned take_fetch(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;
	struct reply reply = reply_to(context, frame);
	struct span span;

	/* A requester that timed out too soon may have had the first answer since, and gone on. */
	while (responder->reply_count && responder->replies->is_repeat &&
	       responder->reply_count >= qp->settings.max_dest_rd_atomic)
		drop_oldest_reply(responder);
	if (responder->reply_count >= qp->settings.max_dest_rd_atomic) {
		qp_count(context, qp, CTR_HNS_FETCH_ERRORS);
		return SYNDROME_INVALID_REQUEST;
	}
	if (reply.memory.length > LIMIT_MESSAGE || (reply.is_atomic && frame->address % 8))
		return SYNDROME_INVALID_REQUEST;
	if (unlikely(frame->kind & FRAME_FLUSH)
	            ? !may_flush(context, qp, frame)
	            : !may_access(context, qp,
	                          reply.is_atomic ? IBV_ACCESS_REMOTE_ATOMIC
	                                          : IBV_ACCESS_REMOTE_READ,
	                          &reply.memory, 0, reply.memory.length, &span))
		return SYNDROME_ACCESS;
	if (reply.is_atomic) {
		/* A zero-based region may start anywhere, and some processors trap on that. */
		if ((uintptr_t)span.parts->start % 8)
			return SYNDROME_INVALID_REQUEST;
		reply.result = span_apply_atomic(&span, frame);
		responder->atomics[responder->atomic_count++ % LIMIT_FETCHES] = reply;
	}
	if (!(frame->kind & FRAME_FLUSH))
		qp_count(context, qp, reply.is_atomic ? CTR_ATOMIC_REQUESTS : CTR_READ_REQUESTS);
	responder->replies[responder->reply_count++] = reply;
	responder->expected_psn += reply_packets(qp, &reply);
	responder->msn++;
	return SYNDROME_ACK;
}

/* A read is done again. An atomic must not be, and gets its old result. */
static void take_duplicate(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;
	struct reply reply = reply_to(context, frame);
	bool is_known = !reply.is_atomic;

	if (!(frame->kind & FRAME_FETCH)) {
		responder->syndrome = responder->syndrome ?: frame->wants_ack * SYNDROME_ACK;
		return;
	}
	while (responder->reply_count) {
		const struct reply *last = &responder->replies[responder->reply_count - 1];

		if (psn_ahead(last->psn + reply_packets(qp, last), frame->psn) <= 0)
			break;
		responder->reply_count--;
	}
	for (unsigned i = 0; !is_known && i < MIN(responder->atomic_count, LIMIT_FETCHES); i++) {
		is_known = !psn_ahead(responder->atomics[i].psn, frame->psn);
		reply.result = responder->atomics[i].result;
	}
	reply.is_repeat = true;
	if (is_known && responder->reply_count < LIMIT_FETCHES)
		responder->replies[responder->reply_count++] = reply;
}

static void refuse(struct context *context, struct qp *qp, unsigned syndrome)
{
	qp->responder.syndrome = syndrome;
	qp->responder.has_refused = true;
	if (syndrome > SYNDROME_SEQUENCE && qp_receives(qp)) {
		event_post(context, &qp->object,
		           syndrome == SYNDROME_ACCESS ? IBV_EVENT_QP_ACCESS_ERR
		                                       : IBV_EVENT_QP_REQ_ERR);
		qp_fail(context, qp);
	}
}

static void take_reliably(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;
	int32_t ahead = psn_ahead(frame->psn, responder->expected_psn);
	unsigned syndrome;

	if (ahead < 0) {
		qp_count(context, qp, CTR_DUPLICATE_REQUESTS);
		take_duplicate(context, qp, frame);
		return;
	}
	if (ahead > 0) {
		if (!responder->has_refused) {
			qp_count(context, qp, CTR_OUT_OF_SEQUENCE);
			refuse(context, qp, SYNDROME_SEQUENCE);
		}
		return;
	}
	syndrome = !is_in_order(qp, frame)     ? SYNDROME_INVALID_REQUEST
	           : frame->kind & FRAME_FETCH ? take_fetch(context, qp, frame)
	                                       : take_message(context, qp, frame);
	responder->has_refused = false;
	if (syndrome != SYNDROME_ACK)
		refuse(context, qp, syndrome);
	else if (frame->kind & FRAME_FETCH)
		responder->syndrome = 0;
	else if (frame->wants_ack || responder->syndrome)
		responder->syndrome = SYNDROME_ACK;
}

/* A message with a gap is given up, and its receive request serves the next. */
static void take_unreliably(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;

	if (frame->kind & FRAME_FIRST || psn_ahead(frame->psn, responder->expected_psn))
		responder->message = 0;
	responder->expected_psn = frame->psn;
	if (frame->kind & FRAME_FETCH || !is_in_order(qp, frame) ||
	    take_message(context, qp, frame) != SYNDROME_ACK) {
		responder->message = 0;
		qp_count(context, qp, CTR_DRIVER_DROPS);
	}
}

void responder_take(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct responder *responder = &qp->responder;

	if (!responder->is_established && qp->settings.qp_state == IBV_QPS_RTR)
		event_post(context, &qp->object, IBV_EVENT_COMM_EST);
	responder->is_established = true;
	context->attention.was_accessed |= frame_is_one_sided(frame);
	(is_reliable(qp) ? take_reliably : take_unreliably)(context, qp, frame);
	if (responder->syndrome || responder->reply_count)
		qp_make_ready(context, qp);
}

static void start_response(const struct context *context, const struct qp *qp, unsigned kind,
                           uint32_t psn, struct frame *frame)
{
	qp_start_frame(context, qp, nullptr, frame);
	frame->kind = kind;
	frame->psn = psn;
	frame->msn = qp->responder.msn;
	frame->syndrome = SYNDROME_ACK;
}

/* It sends the next packet of the oldest reply, and returns false if that must wait. */
static bool send_reply(struct context *context, struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct reply *reply = responder->replies;
	unsigned mtu = mtu_bytes(qp->settings.path_mtu);
	bool is_last = reply->sent + 1 == reply_packets(qp, reply);
	struct frame frame;
	struct span span;

	start_response(context, qp,
	               (reply->is_atomic ? FRAME_ATOMIC_ACK : FRAME_READ_DATA) |
	                       (reply->sent ? 0 : FRAME_FIRST) | (is_last ? FRAME_LAST : 0),
	               reply->psn + reply->sent, &frame);
	frame.operand = reply->result;
	span.count = 0;
	if (!reply->is_atomic && reply->memory.length) {
		frame.packet.length = MIN(reply->memory.length - reply->sent * mtu, mtu);
		if (!may_access(context, qp, IBV_ACCESS_REMOTE_READ, &reply->memory,
		                reply->sent * mtu, frame.packet.length, &span)) {
			responder->expected_psn = frame.psn;
			responder->reply_count = 0;
			refuse(context, qp, SYNDROME_ACCESS);
			return true;
		}
	}
	responder->booking.posted_ns = reply->asked_ns;
	responder->booking.static_rate = qp->settings.dest.static_rate;
	if (!peer_send(context, qp, &frame, &span, &responder->booking))
		return false;
	reply->sent++;
	if (is_last)
		drop_oldest_reply(responder);
	return true;
}

static void flush(struct context *context, struct qp *qp)
{
	while (qp->srq ? qp->responder.receive.is_held : receive_hold(context, qp))
		receive_complete(context, qp, nullptr,
		                 (struct ib_uverbs_wc){ .status = IBV_WC_WR_FLUSH_ERR });
	if (!qp->srq)
		engine_review_at(context, monotonic_ns() + FLUSH_INTERVAL_NS);
}

enum send_result responder_send(struct context *context, struct qp *qp)
{
	struct responder *responder = &qp->responder;
	struct frame frame;

	if (unlikely(qp->settings.qp_state == IBV_QPS_ERR))
		flush(context, qp);
	for (unsigned sent = 0; responder->reply_count; sent++) {
		if (sent >= packets_per_turn(context))
			return SEND_MORE;
		if (pace_holds(context, responder->booking.release_ns) || !send_reply(context, qp))
			return SEND_BLOCKED;
	}
	if (!responder->syndrome)
		return SEND_DONE;
	start_response(context, qp, FRAME_ACK | FRAME_ONLY,
	               responder->expected_psn - (responder->syndrome == SYNDROME_ACK), &frame);
	frame.syndrome = responder->syndrome;
	if (!peer_send(context, qp, &frame, nullptr, nullptr))
		return SEND_BLOCKED;
	responder->syndrome = 0;
	return SEND_DONE;
}

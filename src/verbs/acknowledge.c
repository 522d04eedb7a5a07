/* Responses, and their absence, complete, repeat or fail a reliable connection's requests. */
#include "base/clock.h"
#include "verbs/peer.h"

#define TIMEOUT_UNIT_NS 4096
/* The other adapter is a thread, which may have to wait for a processor. */
#define TIMEOUT_MIN_NS (10 * NS_PER_MS)

#define RETRY_FOREVER 7

void acknowledge_await(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;
	uint64_t wait_ns = (uint64_t)TIMEOUT_UNIT_NS << qp->settings.timeout;

	requester->timeout_ns = 0;
	if (!qp->settings.timeout || (int32_t)(requester->asked_psn - requester->unacked_psn) <= 0)
		return;
	requester->timeout_ns =
		monotonic_ns() + MAX(wait_ns, context_real_span(context, TIMEOUT_MIN_NS));
	engine_review_at(context, requester->timeout_ns);
}

static void go_back(struct context *context, struct qp *qp)
{
	struct requester *requester = &qp->requester;

	adapter_add(context->fabric, qp_port(context, qp), CTR_RESENDS,
	            requester->next_psn - requester->unacked_psn);
	requester->next = queue_tail(&qp->sends);
	requester->next_psn = requester->asked_psn = requester->unacked_psn;
	requester->resume_ns = MAX(requester->resume_ns, context_read_clock(context));
	requester->timeout_ns = 0;
	requester->has_gone_back = true;
	qp_make_ready(context, qp);
}

static void retry(struct context *context, struct qp *qp, enum counter cause)
{
	qp_count(context, qp, cause);
	if (qp->requester.retries++ < qp->settings.retry_cnt)
		go_back(context, qp);
	else
		requester_fail(context, qp, IBV_WC_RETRY_EXC_ERR);
}

/* A program that is stopped reads no packets, but its adapter would have answered them. */
void acknowledge_time_out(struct context *context, struct qp *qp)
{
	qp->requester.timeout_ns = 0;
	if (!qp_receives(qp))
		return;
	if (peer_is_behind(context, qp))
		acknowledge_await(context, qp);
	else
		retry(context, qp, CTR_ACK_TIMEOUTS);
}

/* The oldest request has got as far as `psn`, which is at most one past its last. */
static void progress(struct context *context, struct qp *qp, uint32_t psn)
{
	const struct rxe_send_wqe *oldest = queue_oldest(&qp->sends);
	struct requester *requester = &qp->requester;
	bool overtakes = (int32_t)(psn - requester->next_psn) > 0;

	requester->unacked_psn = psn;
	requester->retries = requester->not_ready_retries = 0;
	requester->has_gone_back = false;
	if (psn == oldest->last_psn + 1) {
		requester->fetches -= !!(request_kind(oldest) & FRAME_FETCH);
		requester_complete(context, qp, IBV_WC_SUCCESS);
	}
	if (overtakes) {
		requester->next = queue_tail(&qp->sends);
		requester->next_psn = psn;
	}
	qp_make_ready(context, qp);
}

/* Packets before `psn` have arrived. It returns false if a fetch among them lacks its answer. */
static bool accept_before(struct context *context, struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;

	while (requester->unacked_psn != psn) {
		const struct rxe_send_wqe *oldest = queue_oldest(&qp->sends);

		if (request_kind(oldest) & FRAME_FETCH) {
			if (!requester->has_gone_back)
				retry(context, qp, CTR_IMPLIED_NAKS);
			return false;
		}
		progress(context, qp,
		         (int32_t)(psn - oldest->last_psn) > 0 ? oldest->last_psn + 1 : psn);
	}
	return true;
}

static void take_data(struct context *context, struct qp *qp, const struct frame *frame)
{
	const struct rxe_send_wqe *request = queue_oldest(&qp->sends);
	unsigned mtu = mtu_bytes(qp->settings.path_mtu);
	uint32_t offset = (qp->requester.unacked_psn - request->first_psn) * mtu;
	uint32_t length = MIN(request->dma.length - offset, mtu);
	bool is_read = frame->kind & FRAME_READ_DATA;
	struct span span;

	if (!(request_kind(request) & (is_read ? FRAME_READ | FRAME_FLUSH : FRAME_ATOMIC)) ||
	    (is_read && frame->packet.length != length)) {
		requester_fail(context, qp, IBV_WC_BAD_RESP_ERR);
	} else if (!span_of_list(context, (struct claim){ qp->object.pd, IBV_ACCESS_LOCAL_WRITE },
	                         request->dma.sge, request->dma.num_sge, offset, length, &span)) {
		requester_fail(context, qp, IBV_WC_LOC_PROT_ERR);
	} else {
		span_write(&span,
		           is_read ? frame->packet.payload : (const uint8_t *)&frame->operand);
		progress(context, qp, qp->requester.unacked_psn + 1);
	}
}

/* Code 1 means 10 us, and the time doubles with every second code. Code 0 stands for 32. */
static uint64_t not_ready_ns(unsigned code)
{
	code = code ?: 32;
	return (code == 1 || code % 2 == 0 ? 10 : 15) * NS_PER_US << code / 2;
}

static void take_refusal(struct context *context, struct qp *qp, unsigned syndrome)
{
	struct requester *requester = &qp->requester;

	if (syndrome > SYNDROME_SEQUENCE)
		qp_count(context, qp, CTR_OTHER_NAKS);
	if (syndrome == SYNDROME_SEQUENCE) {
		retry(context, qp, CTR_SEQUENCE_NAKS);
	} else if (syndrome == SYNDROME_INVALID_REQUEST) {
		qp_count(context, qp, CTR_REQUESTER_INVALID);
		requester_fail(context, qp, IBV_WC_REM_INV_REQ_ERR);
	} else if (syndrome == SYNDROME_ACCESS) {
		qp_count(context, qp, CTR_REQUESTER_ACCESS);
		requester_fail(context, qp, IBV_WC_REM_ACCESS_ERR);
	} else if (syndrome > SYNDROME_SEQUENCE) {
		requester_fail(context, qp, IBV_WC_REM_OP_ERR);
	} else if (qp->settings.rnr_retry != RETRY_FOREVER &&
	           requester->not_ready_retries++ == qp->settings.rnr_retry) {
		qp_count(context, qp, CTR_RNR_RETRIES);
		requester_fail(context, qp, IBV_WC_RNR_RETRY_EXC_ERR);
	} else {
		qp_count(context, qp, CTR_RNR_RETRIES);
		requester->retries = 0;
		requester->resume_ns = monotonic_ns() + not_ready_ns(syndrome % SYNDROME_NOT_READY);
		go_back(context, qp);
	}
}

void acknowledge_take(struct context *context, struct qp *qp, const struct frame *frame)
{
	struct requester *requester = &qp->requester;
	uint32_t ahead = psn_ahead(frame->psn, requester->unacked_psn);
	uint32_t before = requester->unacked_psn, psn = before + ahead;
	bool is_plain = frame->kind & FRAME_ACK && frame->syndrome <= SYNDROME_ACK;

	if (ahead >= requester->fresh_psn - requester->unacked_psn)
		return;
	if (accept_before(context, qp, psn + is_plain) && !is_plain) {
		if (frame->kind & FRAME_ACK)
			take_refusal(context, qp, frame->syndrome);
		else
			take_data(context, qp, frame);
	}
	if (requester->unacked_psn != before)
		acknowledge_await(context, qp);
}

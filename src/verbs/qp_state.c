#include <errno.h>

#include "model/opa.h"
#include "model/vl.h"
#include "verbs/command.h"
#include "verbs/qp.h"

#define PATH      (IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN)
#define PLACE     (IBV_QP_PKEY_INDEX | IBV_QP_PORT)
#define RIGHTS    (IBV_QP_QKEY | IBV_QP_ACCESS_FLAGS)
#define RESPONDS  (IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER)
#define REQUESTS  (IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC)
#define MIGRATION (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE)
#define RUNNING   (RIGHTS | IBV_QP_CUR_STATE | IBV_QP_MIN_RNR_TIMER)

/* A move needs and allows these settings, as far as the QP's transport has them. */
static const struct move {
	uint8_t from, to;
	uint32_t needs, allows;
} moves[] = {
	{ IBV_QPS_RESET, IBV_QPS_INIT, PLACE | RIGHTS, 0 },
	{ IBV_QPS_INIT, IBV_QPS_INIT, 0, PLACE | RIGHTS },
	{ IBV_QPS_INIT, IBV_QPS_RTR, PATH | RESPONDS, IBV_QP_PKEY_INDEX | RIGHTS },
	{ IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN | REQUESTS, RUNNING },
	{ IBV_QPS_RTS, IBV_QPS_RTS, 0, RUNNING },
	{ IBV_QPS_RTS, IBV_QPS_SQD, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY },
	{ IBV_QPS_SQD, IBV_QPS_RTS, 0, RUNNING },
	{ IBV_QPS_SQD, IBV_QPS_SQD, 0,
	  IBV_QP_PKEY_INDEX | IBV_QP_AV | RIGHTS | RESPONDS | REQUESTS },
	{ IBV_QPS_SQE, IBV_QPS_RTS, 0, RUNNING },
};

static const uint32_t foreign_to[] = {
	[TRANSPORT_RC] = IBV_QP_QKEY,
	[TRANSPORT_UC] = IBV_QP_QKEY | RESPONDS | REQUESTS,
	[TRANSPORT_UD] = IBV_QP_ACCESS_FLAGS | PATH | RESPONDS | REQUESTS,
};

static bool may_move(const struct qp *qp, unsigned to, uint32_t given)
{
	uint32_t own = ~foreign_to[qp->transport];
	unsigned from = qp->settings.qp_state;

	if (to == IBV_QPS_RESET || to == IBV_QPS_ERR)
		return !given && (to == IBV_QPS_RESET || from != IBV_QPS_RESET);
	for (const struct move *move = moves; move < moves + ARRAY_SIZE(moves); move++)
		if (move->from == from && move->to == to)
			return !(move->needs & own & ~given) &&
			       !(given & ~((move->needs | move->allows) & own));
	return false;
}

static int check_path(const struct context *context, const struct qp *qp,
                      const struct ib_uverbs_qp_dest *path)
{
	int failure = address_check(context, path);

	if (failure)
		return failure;
	return sl_is_for_smps(context->fabric, qp_port(context, qp), path->sl) ? -EINVAL : 0;
}

static int check_values(const struct context *context, const struct qp *qp,
                        const struct ib_uverbs_modify_qp *want)
{
	uint32_t given = want->attr_mask;

	if ((given & IBV_QP_CUR_STATE && want->cur_qp_state != qp->settings.qp_state) ||
	    (given & IBV_QP_PORT && !node_has_port(context->node, want->port_num)) ||
	    (given & IBV_QP_PKEY_INDEX && want->pkey_index >= context->node->specs.sizes.pkeys) ||
	    (given & IBV_QP_PATH_MTU &&
	     (want->path_mtu < MTU_256 || want->path_mtu > node_layer(context->node)->top_mtu)) ||
	    (given & IBV_QP_MAX_QP_RD_ATOMIC && want->max_rd_atomic > LIMIT_FETCHES) ||
	    (given & IBV_QP_MAX_DEST_RD_ATOMIC && want->max_dest_rd_atomic > LIMIT_FETCHES) ||
	    (given & IBV_QP_AV && want->dest.port_num != qp->settings.port_num))
		return -EINVAL;
	return given & IBV_QP_AV ? check_path(context, qp, &want->dest) : 0;
}

static void take_values(struct qp *qp, const struct ib_uverbs_modify_qp *want)
{
#define TAKE(bit, member, mask)                                                                    \
	qp->settings.member =                                                                      \
		want->attr_mask & IBV_QP_##bit ? want->member & (mask) : qp->settings.member
	TAKE(ACCESS_FLAGS, qp_access_flags, ~0U);
	TAKE(PKEY_INDEX, pkey_index, ~0U);
	TAKE(PORT, port_num, ~0U);
	TAKE(QKEY, qkey, ~0U);
	TAKE(PATH_MTU, path_mtu, ~0U);
	TAKE(TIMEOUT, timeout, 31);
	TAKE(RETRY_CNT, retry_cnt, 7);
	TAKE(RNR_RETRY, rnr_retry, 7);
	TAKE(MIN_RNR_TIMER, min_rnr_timer, 31);
	TAKE(MAX_QP_RD_ATOMIC, max_rd_atomic, ~0U);
	TAKE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic, ~0U);
	TAKE(DEST_QPN, dest_qp_num, PSN_MASK);
#undef TAKE
	if (want->attr_mask & IBV_QP_AV)
		qp->settings.dest = want->dest;
	if (want->attr_mask & IBV_QP_RQ_PSN)
		qp->responder.expected_psn = want->rq_psn;
	if (want->attr_mask & IBV_QP_SQ_PSN)
		qp->requester.unacked_psn = qp->requester.next_psn = qp->requester.asked_psn =
			qp->requester.fresh_psn = want->sq_psn;
}

static void reset(struct qp *qp)
{
	while (queue_count(&qp->sends))
		queue_pop(&qp->sends);
	while (!qp->srq && queue_count(&qp->receives))
		queue_pop(&qp->receives);
	qp->requester = (struct requester){};
	requester_rewind(qp);
	memset(&qp->responder, 0, sizeof(qp->responder));
	qp->throttle.index = 0;
}

void qp_fail(struct context *context, struct qp *qp)
{
	if (qp->settings.qp_state == IBV_QPS_ERR)
		return;
	qp->settings.qp_state = IBV_QPS_ERR;
	if (qp->srq)
		event_post(context, &qp->object, IBV_EVENT_QP_LAST_WQE_REACHED);
	qp_line_up(context, qp, &context->ready);
}

static uint8_t remappings_of(const struct context *context, const struct qp *qp)
{
	return opa_port(context->fabric, qp_port(context, qp))->remappings[qp->settings.dest.sl];
}

void qp_notice_remapping(struct context *context, struct qp *qp)
{
	if (node_layer(context->node)->has_scs && qp->transport != TRANSPORT_UD &&
	    qp->settings.qp_state >= IBV_QPS_RTS && qp->remappings != remappings_of(context, qp))
		qp_fail(context, qp);
}

static void publish_address(const struct context *context, const struct qp *qp)
{
	struct resource *resource = object_resource(context, &qp->object);
	struct frame frame;

	qp_start_frame(context, qp, nullptr, &frame);
	resource->port_number = qp->settings.port_num;
	resource->peer_qp = frame.packet.destination_qp;
	resource->peer_lid = frame.packet.dlid;
	resource->pkey = frame.packet.pkey;
}

int verbs_modify_qp(struct context *context, const struct ib_uverbs_modify_qp *request)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);
	unsigned state;
	int failure;

	if (!qp)
		return -EINVAL;
	if (request->attr_mask & MIGRATION)
		return -EOPNOTSUPP;
	/* Word of a disconnection comes by another way than the data, and may have passed that. */
	if (request->attr_mask & IBV_QP_STATE && request->qp_state == IBV_QPS_ERR)
		engine_catch_up(context);
	qp_notice_remapping(context, qp);
	state = request->attr_mask & IBV_QP_STATE ? request->qp_state : qp->settings.qp_state;
	failure = may_move(qp, state, request->attr_mask & ~IBV_QP_STATE)
	                  ? check_values(context, qp, request)
	                  : -EINVAL;
	if (failure)
		return failure;
	take_values(qp, request);
	if (request->attr_mask & IBV_QP_PATH_MTU)
		qp->settings.path_mtu =
			MIN(qp->settings.path_mtu, address_mtu(context, &qp->settings.dest));
	if (node_layer(context->node)->has_scs)
		qp->remappings = remappings_of(context, qp);
	if (state == IBV_QPS_RESET)
		reset(qp);
	if (state == IBV_QPS_ERR)
		qp_fail(context, qp);
	if (state != qp->settings.qp_state)
		qp->requester.is_draining = request->attr_mask & IBV_QP_EN_SQD_ASYNC_NOTIFY &&
		                            request->en_sqd_async_notify;
	qp->settings.qp_state = state;
	publish_address(context, qp);
	qp_line_up(context, qp, &context->ready);
	engine_send(context);
	return 0;
}

int verbs_query_qp(struct context *context, const struct ib_uverbs_query_qp *request,
                   struct ib_uverbs_query_qp_resp *response)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);

	if (!qp)
		return -EINVAL;
	qp_notice_remapping(context, qp);
	*response = qp->settings;
	response->cur_qp_state = response->qp_state;
	response->sq_psn = qp->requester.fresh_psn & PSN_MASK;
	response->rq_psn = qp->responder.expected_psn & PSN_MASK;
	response->sq_draining =
		response->qp_state == IBV_QPS_SQD && queue_tail(&qp->sends) != qp->requester.fresh;
	return 0;
}

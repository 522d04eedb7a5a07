/* Queue pairs are made, destroyed and attached to multicast groups here. */
#include "verbs/qp.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "model/tables.h"
#include "verbs/command.h"

void qp_line_up(struct context *context, struct qp *qp, struct qp **line)
{
	if (qp->line == line)
		return;
	if (qp->line)
		DL_DELETE2(*qp->line, qp, prev_in_line, next_in_line);
	context->qps_in_line += !qp->line - !line;
	qp->line = line;
	if (line)
		DL_APPEND2(*line, qp, prev_in_line, next_in_line);
}

void qp_make_ready(struct context *context, struct qp *qp)
{
	if (!qp->line)
		qp_line_up(context, qp, &context->ready);
}

uint16_t qp_pkey(const struct context *context, const struct qp *qp)
{
	return pkey_table(context->fabric, qp_port(context, qp))[qp->settings.pkey_index];
}

void qp_start_frame(const struct context *context, const struct qp *qp,
                    const struct ib_uverbs_qp_dest *address, struct frame *frame)
{
	*frame = (struct frame){ .transport = qp->transport };
	frame->packet.source_qp = qp->number;
	frame->packet.destination_qp = qp->settings.dest_qp_num;
	frame->packet.pkey = qp_pkey(context, qp);
	address_apply(context, address ?: &qp->settings.dest, qp_port(context, qp), &frame->packet);
}

void qp_publish(const struct context *context, const struct qp *qp)
{
	struct resource *resource = object_resource(context, &qp->object);

	resource->size = qp->sent_bytes;
	resource->number = qp->number;
	resource->transport = qp->transport;
	resource->state = qp->settings.qp_state;
	resource->send_psn = qp->requester.fresh_psn;
	resource->receive_psn = qp->responder.expected_psn;
}

static void use_queues(const struct context *context, const struct qp *qp, int change)
{
	object_use(context, &qp->send_cq->object, change);
	object_use(context, &qp->receive_cq->object, change);
	if (qp->srq)
		object_use(context, &qp->srq->object, change);
}

static void release(struct context *context, struct object *object)
{
	struct qp *qp = (struct qp *)object;

	demand_withdraw(context, qp);
	context->qp_by_index[qp->number % LIMIT_QPS] = nullptr;
	DL_DELETE(context->qps, qp);
	qp_line_up(context, qp, nullptr);
	use_queues(context, qp, -1);
	queue_destroy(&qp->sends);
	queue_destroy(&qp->receives);
	free(qp->groups);
}

/* Numbers go round, so that a late packet finds no new owner. It returns 0 if none is free. */
static uint32_t choose_number(struct context *context)
{
	if (!context->qp_by_index)
		context->qp_by_index = calloc(LIMIT_QPS, sizeof(struct qp *));
	for (unsigned tries = 0; context->qp_by_index && tries < LIMIT_QPS; tries++)
		if (!context->qp_by_index[++context->last_qp_index % LIMIT_QPS])
			return context->slot << QP_INDEX_BITS | context->last_qp_index % LIMIT_QPS;
	return 0;
}

static int make_queues(struct context *context, struct qp *qp,
                       const struct ib_uverbs_create_qp *request)
{
	struct ib_uverbs_query_qp_resp *settings = &qp->settings;
	size_t room = MAX(request->max_inline_data, request->max_send_sge * sizeof(struct rxe_sge));
	int failure = queue_create(context, &qp->sends, request->max_send_wr,
	                           sizeof(struct rxe_send_wqe) + room);

	settings->max_send_wr = qp->sends.mask;
	settings->max_send_sge = request->max_send_sge;
	settings->max_inline_data = room;
	if (failure || qp->srq)
		return failure;
	failure = queue_create(context, &qp->receives, request->max_recv_wr,
	                       receive_request_size(request->max_recv_sge));
	settings->max_recv_wr = qp->receives.mask;
	settings->max_recv_sge = request->max_recv_sge;
	return failure;
}

static int check_request(const struct context *context, const struct ib_uverbs_create_qp *request)
{
	if (request->qp_type < IBV_QPT_RC || request->qp_type > IBV_QPT_UD)
		return -EOPNOTSUPP;
	if (!object_find(context, OBJECT_PD, request->pd_handle) ||
	    !object_find(context, OBJECT_CQ, request->send_cq_handle) ||
	    !object_find(context, OBJECT_CQ, request->recv_cq_handle) ||
	    request->max_send_wr > LIMIT_REQUESTS || request->max_send_sge > LIMIT_SEGMENTS ||
	    request->max_inline_data > LIMIT_INLINE)
		return -EINVAL;
	if (request->is_srq)
		return object_find(context, OBJECT_SRQ, request->srq_handle) ? 0 : -EINVAL;
	return request->max_recv_wr > LIMIT_REQUESTS || request->max_recv_sge > LIMIT_SEGMENTS
	               ? -EINVAL
	               : 0;
}

static struct qp *qp_new(struct context *context, const struct ib_uverbs_create_qp *request)
{
	static const uint8_t transports[] = { [IBV_QPT_RC] = TRANSPORT_RC,
		                              [IBV_QPT_UC] = TRANSPORT_UC,
		                              [IBV_QPT_UD] = TRANSPORT_UD };
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	uint32_t number = choose_number(context);
	struct qp *qp = number ? object_new(context, OBJECT_QP, sizeof(*qp), pd) : nullptr;

	if (!qp)
		return nullptr;
	qp->object.user_handle = request->user_handle;
	qp->object.release = release;
	qp->number = number;
	qp->transport = transports[request->qp_type];
	qp->settings.sq_sig_all = request->sq_sig_all;
	qp->send_cq = object_find(context, OBJECT_CQ, request->send_cq_handle);
	qp->receive_cq = object_find(context, OBJECT_CQ, request->recv_cq_handle);
	qp->srq = request->is_srq ? object_find(context, OBJECT_SRQ, request->srq_handle) : nullptr;
	use_queues(context, qp, 1);
	qp_publish(context, qp);
	context->qp_by_index[number % LIMIT_QPS] = qp;
	DL_APPEND(context->qps, qp);
	return qp;
}

int verbs_create_qp(struct context *context, const struct ib_uverbs_create_qp *request,
                    struct ib_uverbs_create_qp_resp *response)
{
	int failure = check_request(context, request) ?: engine_start(context);
	struct qp *qp = failure ? nullptr : qp_new(context, request);

	if (!qp)
		return failure ?: -ENOMEM;
	failure = make_queues(context, qp, request);
	if (failure) {
		object_destroy(context, &qp->object);
		return failure;
	}
	*response = (struct ib_uverbs_create_qp_resp){
		.qp_handle = qp->object.handle,
		.qpn = qp->number,
		.max_send_wr = qp->settings.max_send_wr,
		.max_recv_wr = qp->settings.max_recv_wr,
		.max_send_sge = qp->settings.max_send_sge,
		.max_recv_sge = qp->settings.max_recv_sge,
		.max_inline_data = qp->settings.max_inline_data,
	};
	*DRIVER_DATA(struct rxe_create_qp_resp, response) =
		(struct rxe_create_qp_resp){ qp->receives.place, qp->sends.place };
	return 0;
}

int verbs_destroy_qp(struct context *context, const struct ib_uverbs_destroy_qp *request,
                     struct ib_uverbs_destroy_qp_resp *response)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);

	if (!qp || qp->group_count)
		return qp ? -EBUSY : -EINVAL;
	engine_catch_up(context);
	response->events_reported = events_withdraw(context, &qp->object);
	return object_destroy(context, &qp->object);
}

int verbs_post_send(struct context *context, const struct ib_uverbs_post_send *request,
                    struct ib_uverbs_post_send_resp *)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);
	int failure;

	if (!qp || request->wr_count)
		return -EINVAL;
	if (qp->settings.qp_state < IBV_QPS_RTS) {
		while (queue_count(&qp->sends))
			queue_pop(&qp->sends);
		requester_rewind(qp);
		return -EINVAL;
	}
	failure = requester_screen(context, qp);
	qp_make_ready(context, qp);
	attention_send(context, qp);
	return failure;
}

static struct group *find_group(const struct qp *qp, struct gid gid, uint16_t lid)
{
	for (unsigned i = 0; i < qp->group_count; i++)
		if (gid_equal(qp->groups[i].gid, gid) && qp->groups[i].lid == lid)
			return &qp->groups[i];
	return nullptr;
}

int verbs_attach_mcast(struct context *context, const struct ib_uverbs_attach_mcast *request)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);
	struct group group = { gid_get(request->gid), request->mlid };

	if (!qp || qp->transport != TRANSPORT_UD || !gid_is_multicast(group.gid) ||
	    (node_layer(context->node)->has_manager && !lid_is_multicast(lid_from_ib(group.lid))))
		return -EINVAL;
	if (find_group(qp, group.gid, group.lid))
		return 0;
	qp->groups = qp->groups ?: calloc(LIMIT_GROUPS, sizeof(group));
	if (!qp->groups || qp->group_count == LIMIT_GROUPS)
		return -ENOMEM;
	qp->groups[qp->group_count++] = group;
	return 0;
}

int verbs_detach_mcast(struct context *context, const struct ib_uverbs_detach_mcast *request)
{
	struct qp *qp = object_find(context, OBJECT_QP, request->qp_handle);
	struct group *group = qp ? find_group(qp, gid_get(request->gid), request->mlid) : nullptr;

	if (!group)
		return -EINVAL;
	*group = qp->groups[--qp->group_count];
	return 0;
}

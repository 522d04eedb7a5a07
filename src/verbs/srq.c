#include <errno.h>

#include "verbs/command.h"

static void release(struct context *, struct object *object)
{
	queue_destroy(&((struct srq *)object)->queue);
}

int verbs_create_srq(struct context *context, const struct ib_uverbs_create_srq *request,
                     struct ib_uverbs_create_srq_resp *response)
{
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	struct srq *srq;
	int failure;

	if (!pd || !request->max_wr || request->max_wr > LIMIT_REQUESTS ||
	    request->max_sge > LIMIT_SEGMENTS)
		return -EINVAL;
	srq = object_new(context, OBJECT_SRQ, sizeof(*srq), pd);
	if (!srq)
		return -ENOMEM;
	srq->object.user_handle = request->user_handle;
	srq->object.release = release;
	srq->max_segments = request->max_sge;
	failure = queue_create(context, &srq->queue, request->max_wr,
	                       receive_request_size(request->max_sge));
	if (failure) {
		object_destroy(context, &srq->object);
		return failure;
	}
	response->srq_handle = response->srqn = srq->object.handle;
	response->max_wr = srq->queue.mask;
	response->max_sge = srq->max_segments;
	*DRIVER_DATA(struct rxe_create_srq_resp, response) =
		(struct rxe_create_srq_resp){ srq->queue.place, srq->object.handle };
	return 0;
}

int verbs_modify_srq(struct context *context, const struct ib_uverbs_modify_srq *request)
{
	struct srq *srq = object_find(context, OBJECT_SRQ, request->srq_handle);
	struct mminfo *place =
		pointer_from(DRIVER_DATA(const struct rxe_modify_srq_cmd, request)->mmap_info_addr);
	bool resizes = request->attr_mask & IBV_SRQ_MAX_WR;
	bool arms = request->attr_mask & IBV_SRQ_LIMIT;
	int failure;

	if (!srq || (resizes && (!place || !request->max_wr || request->max_wr > LIMIT_REQUESTS)) ||
	    (arms && request->srq_limit > (resizes ? request->max_wr : srq->queue.mask)))
		return -EINVAL;
	failure = resizes ? queue_resize(context, &srq->queue, request->max_wr) : 0;
	if (failure)
		return failure;
	if (resizes)
		*place = srq->queue.place;
	if (arms)
		srq->limit = request->srq_limit;
	return 0;
}

int verbs_query_srq(struct context *context, const struct ib_uverbs_query_srq *request,
                    struct ib_uverbs_query_srq_resp *response)
{
	struct srq *srq = object_find(context, OBJECT_SRQ, request->srq_handle);

	if (!srq)
		return -EINVAL;
	*response =
		(struct ib_uverbs_query_srq_resp){ srq->queue.mask, srq->max_segments, srq->limit };
	return 0;
}

int verbs_destroy_srq(struct context *context, const struct ib_uverbs_destroy_srq *request,
                      struct ib_uverbs_destroy_srq_resp *response)
{
	struct object *srq = object_find(context, OBJECT_SRQ, request->srq_handle);

	if (srq && !object_is_used(context, srq))
		response->events_reported = events_withdraw(context, srq);
	return object_destroy(context, srq);
}

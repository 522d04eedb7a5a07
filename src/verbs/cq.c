#include <errno.h>
#include <utlist.h>

#include "verbs/command.h"

static void release(struct context *, struct object *object)
{
	struct cq *cq = (struct cq *)object;

	if (cq->channel)
		cq->channel->users--;
	queue_destroy(&cq->queue);
}

int verbs_create_cq(struct context *context, const struct ib_uverbs_create_cq *request,
                    struct ib_uverbs_create_cq_resp *response)
{
	struct event_channel *channel;
	struct cq *cq;
	int failure;

	LL_SEARCH_SCALAR(context->channels, channel, reader.number, request->comp_channel);
	if (!request->cqe || request->cqe > LIMIT_COMPLETIONS ||
	    request->comp_vector >= completion_vectors())
		return -EINVAL;
	if (request->comp_channel >= 0 && (!channel || fd_ref_get(&channel->reader) < 0))
		return -EBADF;
	cq = object_new(context, OBJECT_CQ, sizeof(*cq), nullptr);
	if (!cq)
		return -ENOMEM;
	cq->object.user_handle = request->user_handle;
	cq->object.release = release;
	cq->channel = channel;
	if (channel)
		channel->users++;
	failure = queue_create(context, &cq->queue, request->cqe, sizeof(struct ib_uverbs_wc));
	if (failure) {
		object_destroy(context, &cq->object);
		return failure;
	}
	response->cq_handle = cq->object.handle;
	object_resource(context, &cq->object)->size = response->cqe = cq->queue.mask;
	DRIVER_DATA(struct rxe_create_cq_resp, response)->mi = cq->queue.place;
	return 0;
}

int verbs_resize_cq(struct context *context, const struct ib_uverbs_resize_cq *request,
                    struct ib_uverbs_resize_cq_resp *response)
{
	struct cq *cq = object_find(context, OBJECT_CQ, request->cq_handle);
	int failure = !cq || !request->cqe || request->cqe > LIMIT_COMPLETIONS
	                      ? -EINVAL
	                      : queue_resize(context, &cq->queue, request->cqe);

	if (failure)
		return failure;
	object_resource(context, &cq->object)->size = response->cqe = cq->queue.mask;
	DRIVER_DATA(struct rxe_resize_cq_resp, response)->mi = cq->queue.place;
	return 0;
}

int verbs_destroy_cq(struct context *context, const struct ib_uverbs_destroy_cq *request,
                     struct ib_uverbs_destroy_cq_resp *response)
{
	struct cq *cq = object_find(context, OBJECT_CQ, request->cq_handle);

	if (!cq || object_is_used(context, &cq->object))
		return cq ? -EBUSY : -EINVAL;
	if (cq->notifications)
		response->comp_events_reported =
			cq->notifications - channel_withdraw(cq->channel, cq->object.user_handle);
	response->async_events_reported = events_withdraw(context, &cq->object);
	return object_destroy(context, &cq->object);
}

int verbs_req_notify_cq(struct context *context, const struct ib_uverbs_req_notify_cq *request)
{
	struct cq *cq = object_find(context, OBJECT_CQ, request->cq_handle);

	if (!cq)
		return -EINVAL;
	cq->armed = MAX(cq->armed, request->solicited_only ? CQ_ARMED_FOR_SOLICITED : CQ_ARMED);
	if (cq->channel)
		engine_take_over(context);
	return 0;
}

void cq_post(struct context *context, struct cq *cq, const struct ib_uverbs_wc *completion,
             bool is_solicited)
{
	const struct port *port = node_port(context->fabric, context->node, 1);

	if (!queue_push(&cq->queue, completion, sizeof(*completion))) {
		if (!cq->has_overrun)
			event_post(context, &cq->object, IBV_EVENT_CQ_ERR);
		cq->has_overrun = true;
		return;
	}
	adapter_count(context->fabric, port, CTR_HNS_COMPLETIONS);
	if (cq->channel)
		adapter_count(context->fabric, port, CTR_HNS_OFFLOADED);
	if (!cq->channel ||
	    cq->armed < (is_solicited || completion->status ? CQ_ARMED_FOR_SOLICITED : CQ_ARMED))
		return;
	cq->armed = CQ_QUIET;
	cq->notifications++;
	adapter_count(context->fabric, port, CTR_HNS_NOTIFICATIONS);
	channel_post(context, cq->channel,
	             &(struct ib_uverbs_comp_event_desc){ cq->object.user_handle });
}

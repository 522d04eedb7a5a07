/* A window of type 1 is moved by binding it again. One of type 2 must be invalidated first. */
#include <errno.h>

#include "verbs/command.h"
#include "verbs/qp.h"
#include "verbs/region.h"

static void unbind(struct context *context, struct object *object)
{
	struct region *window = (struct region *)object;

	if (window->whole)
		object_use(context, &window->whole->object, -1);
	window->whole = nullptr;
}

int verbs_alloc_mw(struct context *context, const struct ib_uverbs_alloc_mw *request,
                   struct ib_uverbs_alloc_mw_resp *response)
{
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	struct region *window;

	if (!pd || (request->mw_type != IBV_MW_TYPE_1 && request->mw_type != IBV_MW_TYPE_2))
		return -EINVAL;
	window = region_new(context, OBJECT_MW, pd);
	if (!window)
		return -ENOMEM;
	window->window_type = request->mw_type;
	window->object.release = unbind;
	*response = (struct ib_uverbs_alloc_mw_resp){ window->object.handle, window->key };
	return 0;
}

int verbs_dealloc_mw(struct context *context, const struct ib_uverbs_dealloc_mw *request)
{
	return object_destroy(context, object_find(context, OBJECT_MW, request->mw_handle));
}

static struct region *own_window(const struct context *context, const struct qp *qp, uint32_t key)
{
	struct region *window = region_by_key(context, key);

	return window && window->window_type && window->object.pd == qp->object.pd ? window
	                                                                           : nullptr;
}

bool window_bind(struct context *context, const struct qp *qp, const struct rxe_send_wr *request)
{
	auto wanted = &request->wr.mw;
	struct region *window = own_window(context, qp, wanted->mw_rkey);
	struct region *mr = wanted->length ? region_by_key(context, wanted->mr_lkey) : nullptr;
	bool is_zero_based = wanted->access & IBV_ACCESS_ZERO_BASED;
	unsigned needed =
		IBV_ACCESS_MW_BIND | (wanted->access & REMOTE_CHANGES ? IBV_ACCESS_LOCAL_WRITE : 0);

	if (!window ||
	    (window->window_type == IBV_MW_TYPE_1 ? is_zero_based : window->whole || !mr))
		return false;
	if (wanted->length &&
	    (!mr || mr->window_type || mr->object.pd != qp->object.pd || needed & ~mr->access ||
	     mr->access & IBV_ACCESS_ZERO_BASED || !region_holds(mr, wanted->addr, wanted->length)))
		return false;
	unbind(context, &window->object);
	window->key = window->object.handle << 8 | (uint8_t)wanted->rkey;
	if (!mr)
		return true;
	object_use(context, &mr->object, 1);
	window->whole = mr;
	window->start = mr->start + (wanted->addr - mr->base);
	window->length = wanted->length;
	window->base = is_zero_based ? 0 : wanted->addr;
	window->access = wanted->access & REMOTE_ACCESS;
	window->qp = window->window_type == IBV_MW_TYPE_2 ? qp->number : 0;
	return true;
}

bool window_invalidate(struct context *context, const struct qp *qp, uint32_t key)
{
	struct region *window = own_window(context, qp, key);

	if (!window || window->window_type != IBV_MW_TYPE_2)
		return false;
	unbind(context, &window->object);
	return true;
}

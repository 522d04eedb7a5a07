/* Every access to memory is checked here against its region and protection domain. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs/command.h"
#include "verbs/region.h"

#define KNOWN_ACCESS                                                                               \
	(REMOTE_ACCESS | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED |     \
	 IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB | ACCESS_FLUSH_GLOBAL |                         \
	 IB_UVERBS_ACCESS_OPTIONAL_RANGE)

int verbs_alloc_pd(struct context *context, const struct ib_uverbs_alloc_pd *,
                   struct ib_uverbs_alloc_pd_resp *response)
{
	struct object *pd = object_new(context, OBJECT_PD, sizeof(*pd), nullptr);

	if (!pd)
		return -ENOMEM;
	response->pd_handle = pd->handle;
	return 0;
}

int verbs_dealloc_pd(struct context *context, const struct ib_uverbs_dealloc_pd *request)
{
	return object_destroy(context, object_find(context, OBJECT_PD, request->pd_handle));
}

/* It brings the pages in, as pinning would. Kernels before 5.14 refuse even the empty call. */
static bool is_mapped(uint64_t start, uint64_t length, bool for_writing)
{
	int advice = for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	uint64_t lead = start % getpagesize();

	return !length || !madvise(pointer_from(start - lead), length + lead, advice) ||
	       madvise(nullptr, 0, advice);
}

struct region *region_new(struct context *context, enum object_kind kind, struct object *pd)
{
	struct region *region = object_new(context, kind, sizeof(*region), pd);

	if (region)
		region->key = region->object.handle << 8 |
		              context->handles[region->object.handle].generation;
	return region;
}

static void release(struct context *context, struct object *object)
{
	region_unpin(context, (struct region *)object);
}

int verbs_reg_mr(struct context *context, const struct ib_uverbs_reg_mr *request,
                 struct ib_uverbs_reg_mr_resp *response)
{
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	uint32_t access = request->access_flags;
	bool is_pinned = !(access & IBV_ACCESS_ON_DEMAND);
	struct region *mr;

	if (!pd || access & ~KNOWN_ACCESS ||
	    (access & REMOTE_CHANGES && !(access & IBV_ACCESS_LOCAL_WRITE)) ||
	    (request->start ^ request->hca_va) % getpagesize() ||
	    request->start + request->length < request->start)
		return -EINVAL;
	if (is_pinned &&
	    !is_mapped(request->start, request->length, access & IBV_ACCESS_LOCAL_WRITE))
		return -EFAULT;
	mr = region_new(context, OBJECT_MR, pd);
	if (!mr)
		return -ENOMEM;
	mr->start = request->start;
	mr->length = request->length;
	mr->base = access & IBV_ACCESS_ZERO_BASED ? 0 : request->hca_va;
	mr->access = access;
	mr->whole = mr;
	if (is_pinned && !region_pin(context, mr)) {
		object_destroy(context, &mr->object);
		return -ENOMEM;
	}
	mr->object.release = is_pinned ? release : nullptr;
	object_resource(context, &mr->object)->size = mr->length;
	object_resource(context, &mr->object)->number = mr->key;
	*response = (struct ib_uverbs_reg_mr_resp){ mr->object.handle, mr->key, mr->key };
	return 0;
}

int verbs_dereg_mr(struct context *context, const struct ib_uverbs_dereg_mr *request)
{
	return object_destroy(context, object_find(context, OBJECT_MR, request->mr_handle));
}

const struct region *region_granting(const struct context *context, struct claim claim,
                                     uint32_t key)
{
	const struct region *region = region_by_key(context, key);

	if (!region || region->object.pd != claim.pd || claim.access & ~region->access)
		return nullptr;
	/* A window is for other programs alone. */
	if (unlikely(region->window_type) &&
	    (!claim.qp || !region->whole || (region->qp && region->qp != claim.qp)))
		return nullptr;
	return region;
}

bool span_of_list(const struct context *context, struct claim claim, const struct rxe_sge *list,
                  unsigned count, uint64_t offset, uint32_t length, struct span *span)
{
	span->count = 0;
	for (const struct rxe_sge *segment = list; length && segment < list + count; segment++) {
		const struct region *region;
		uint64_t start;
		uint32_t taken;

		if (offset >= segment->length) {
			offset -= segment->length;
			continue;
		}
		region = region_granting(context, claim, segment->lkey);
		if (!region || !region_holds(region, segment->addr, segment->length))
			return false;
		start = region->start + (segment->addr - region->base) + offset;
		taken = MIN(length, segment->length - offset);
		if (unlikely(region->whole->access & IBV_ACCESS_ON_DEMAND) &&
		    !is_mapped(start, taken,
		               claim.access & (REMOTE_CHANGES | IBV_ACCESS_LOCAL_WRITE)))
			return false;
		span->parts[span->count++] =
			(struct part){ pointer_from(start), taken, region->whole->remnants };
		length -= taken;
		offset = 0;
	}
	return !length;
}

uint64_t list_length(const struct rxe_sge *list, unsigned count)
{
	uint64_t length = 0;

	while (count--)
		length += list++->length;
	return length;
}

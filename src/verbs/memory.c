/* Every access to memory is checked here against its region and protection domain. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs/command.h"

#define REMOTE_CHANGES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS                                                                               \
	(REMOTE_CHANGES | IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND |   \
	 IBV_ACCESS_ZERO_BASED | IBV_ACCESS_HUGETLB | IB_UVERBS_ACCESS_OPTIONAL_RANGE)

#define COPY_STEP_BYTES 2048

struct mr {
	struct object object;
	uint64_t start, length;
	uint64_t base; /* Requests know the region's start by this address. */
	uint32_t key, access;
};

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

/* A program can come no nearer to pinning. Kernels before 5.14 refuse even the empty call. */
static bool is_mapped(uint64_t start, uint64_t length, bool for_writing)
{
	int advice = for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
	uint64_t lead = start % getpagesize();

	return !length || !madvise(pointer_from(start - lead), length + lead, advice) ||
	       madvise(nullptr, 0, advice);
}

int verbs_reg_mr(struct context *context, const struct ib_uverbs_reg_mr *request,
                 struct ib_uverbs_reg_mr_resp *response)
{
	struct object *pd = object_find(context, OBJECT_PD, request->pd_handle);
	uint32_t access = request->access_flags;
	struct mr *mr;

	if (access & IBV_ACCESS_ON_DEMAND)
		return -EOPNOTSUPP;
	if (!pd || access & ~KNOWN_ACCESS ||
	    (access & REMOTE_CHANGES && !(access & IBV_ACCESS_LOCAL_WRITE)) ||
	    (request->start ^ request->hca_va) % getpagesize() ||
	    request->start + request->length < request->start)
		return -EINVAL;
	if (!is_mapped(request->start, request->length, access & IBV_ACCESS_LOCAL_WRITE))
		return -EFAULT;
	mr = object_new(context, OBJECT_MR, sizeof(*mr), pd);
	if (!mr)
		return -ENOMEM;
	mr->start = request->start;
	mr->length = request->length;
	mr->base = access & IBV_ACCESS_ZERO_BASED ? 0 : request->hca_va;
	mr->key = mr->object.handle << 8 | context->handles[mr->object.handle].generation;
	mr->access = access;
	*response = (struct ib_uverbs_reg_mr_resp){ mr->object.handle, mr->key, mr->key };
	return 0;
}

int verbs_dereg_mr(struct context *context, const struct ib_uverbs_dereg_mr *request)
{
	return object_destroy(context, object_find(context, OBJECT_MR, request->mr_handle));
}

/* It returns the start of a segment, or null unless the key allows all of it. */
static uint8_t *translate(const struct context *context, const struct object *pd, unsigned access,
                          const struct rxe_sge *segment)
{
	const struct mr *mr = object_find(context, OBJECT_MR, segment->lkey >> 8);

	if (!mr || mr->key != segment->lkey || mr->object.pd != pd || access & ~mr->access ||
	    segment->length > mr->length || segment->addr - mr->base > mr->length - segment->length)
		return nullptr;
	return pointer_from(mr->start + (segment->addr - mr->base));
}

bool span_of_list(const struct context *context, const struct object *pd, unsigned access,
                  const struct rxe_sge *list, unsigned count, uint64_t offset, uint32_t length,
                  struct span *span)
{
	span->count = 0;
	for (const struct rxe_sge *segment = list; length && segment < list + count; segment++) {
		uint32_t taken;
		uint8_t *start;

		if (offset >= segment->length) {
			offset -= segment->length;
			continue;
		}
		start = translate(context, pd, access, segment);
		if (!start)
			return false;
		taken = MIN(length, segment->length - offset);
		span->parts[span->count++] = (struct iovec){ start + offset, taken };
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

/* libc moves longer runs with a string instruction, which is slow on another processor's lines. */
static uint8_t *copy(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t step; size; size -= step, from += step) {
		step = MIN(size, COPY_STEP_BYTES);
		__asm__("" : "+r"(step)); /* This keeps the compiler from using it too. */
		to = mempcpy(to, from, step);
	}
	return to;
}

void span_read(const struct span *span, uint8_t *bytes)
{
	for (const struct iovec *part = span->parts; part < span->parts + span->count; part++)
		bytes = copy(bytes, part->iov_base, part->iov_len);
}

/* Programs watch the end of a buffer to see a write arrive, so that comes last. */
void span_write(const struct span *span, const uint8_t *bytes)
{
	for (const struct iovec *part = span->parts; part < span->parts + span->count; part++) {
		size_t body = part->iov_len - MIN(part->iov_len, sizeof(uint64_t));
		uint8_t *end = copy(part->iov_base, bytes, body);

		atomic_thread_fence(memory_order_release);
		memcpy(end, bytes + body, part->iov_len - body);
		bytes += part->iov_len;
	}
}

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/direct.h"
#include "verbs/context.h"

int queue_create(struct context *context, struct queue *queue, uint32_t entries, size_t size)
{
	uint32_t slots = BIT(top_bit(MAX(entries, 1)) + 1), shift = top_bit(size - 1) + 1;
	size_t bytes = ROUND_UP(sizeof(*queue->shared) + ((size_t)slots << shift), getpagesize());
	uint64_t offset;
	struct queue_header *shared = context_map(context, bytes, &offset);

	if (!shared)
		return -errno;
	shared->entry_shift = shift;
	shared->mask = slots - 1;
	*queue = (struct queue){ shared, { offset, bytes }, slots - 1, shift };
	return 0;
}

int queue_resize(struct context *context, struct queue *queue, uint32_t entries)
{
	struct queue fresh;
	int failure = entries < queue_count(queue)
	                      ? -EINVAL
	                      : queue_create(context, &fresh, entries, BIT(queue->shift));

	if (failure)
		return failure;
	for (const void *entry; (entry = queue_oldest(queue)); queue_pop(queue))
		queue_push(&fresh, entry, BIT(queue->shift));
	queue_destroy(queue);
	*queue = fresh;
	return 0;
}

void queue_destroy(struct queue *queue)
{
	if (!queue->shared)
		return;
	madvise(queue->shared, queue->place.size, MADV_REMOVE);
	DIRECT(munmap, queue->shared, queue->place.size);
}

bool queue_push(struct queue *queue, const void *entry, size_t size)
{
	uint32_t head = queue_head(queue);

	if (queue_after(queue, head) == queue_tail(queue))
		return false;
	memcpy(queue_at(queue, head), entry, size);
	__atomic_store_n(&queue->shared->head, queue_after(queue, head), __ATOMIC_RELEASE);
	return true;
}

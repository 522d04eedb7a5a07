/* A queue is a ring of work requests or completions, which the provider maps too. */
#pragma once

#include "verbs/provider.h"

struct context;

/* One slot always stays empty, so `mask` is also how many entries the queue holds. */
struct queue {
	struct queue_header *shared;
	struct mminfo place;
	uint32_t mask, shift;
};

/* It returns 0 or -errno. */
int queue_create(struct context *context, struct queue *queue, uint32_t entries, size_t size);
/* It moves the entries into a new ring. */
int queue_resize(struct context *context, struct queue *queue, uint32_t entries);
/* It also accepts a zeroed queue that was never created. */
void queue_destroy(struct queue *queue);

static inline uint32_t queue_head(const struct queue *queue)
{
	return __atomic_load_n(&queue->shared->head, __ATOMIC_ACQUIRE) & queue->mask;
}

static inline uint32_t queue_tail(const struct queue *queue)
{
	return __atomic_load_n(&queue->shared->tail, __ATOMIC_ACQUIRE) & queue->mask;
}

static inline uint32_t queue_after(const struct queue *queue, uint32_t index)
{
	return (index + 1) & queue->mask;
}

static inline uint32_t queue_count(const struct queue *queue)
{
	return (queue_head(queue) - queue_tail(queue)) & queue->mask;
}

static inline void *queue_at(const struct queue *queue, uint32_t index)
{
	return queue->shared->entries + ((size_t)index << queue->shift);
}

/* It returns null if the queue is empty. */
static inline void *queue_oldest(const struct queue *queue)
{
	return queue_count(queue) ? queue_at(queue, queue_tail(queue)) : nullptr;
}

static inline void queue_pop(struct queue *queue)
{
	__atomic_store_n(&queue->shared->tail, queue_after(queue, queue_tail(queue)),
	                 __ATOMIC_RELEASE);
}

/* It takes back what the program has posted from `index` on. The provider must be in our call. */
static inline void queue_withdraw(struct queue *queue, uint32_t index)
{
	__atomic_store_n(&queue->shared->head, index, __ATOMIC_RELEASE);
}

/* It returns false if the queue is full. */
bool queue_push(struct queue *queue, const void *entry, size_t size);

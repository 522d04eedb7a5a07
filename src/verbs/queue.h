/* A ring of work requests or completions, which the provider maps too. */
#pragma once

#include "verbs/provider.h"

struct context;

/* One slot always stays empty, so `mask` is also how many it holds. */
struct queue {
	struct queue_header *shared;
	struct mminfo place;
	uint32_t mask, shift;
};

/* Returns 0 or -errno. */
int queue_create(struct context *context, struct queue *queue, uint32_t entries, size_t size);
/* Moves what it holds into a new one. */
int queue_resize(struct context *context, struct queue *queue, uint32_t entries);
/* Zeros will do for one that was never made. */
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

/* NULL if it is empty. */
static inline void *queue_oldest(const struct queue *queue)
{
	return queue_count(queue) ? queue_at(queue, queue_tail(queue)) : NULL;
}

static inline void queue_pop(struct queue *queue)
{
	__atomic_store_n(&queue->shared->tail, queue_after(queue, queue_tail(queue)),
	                 __ATOMIC_RELEASE);
}

/* Returns false if it is full. */
bool queue_push(struct queue *queue, const void *entry, size_t size);

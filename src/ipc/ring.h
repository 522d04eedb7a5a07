/*
 * A ring queues records in shared memory, for one producer and one consumer at a time. A record
 * starts inside the first RING_BYTES and may run on into the slack behind them, so none is ever
 * split. Whatever the other side writes here, every access stays inside the struct.
 */
#pragma once

#include <stdatomic.h>

#include "base/util.h"

#define RING_BYTES      (512 * 1024)
#define RING_RECORD_MAX (16 * 1024)

struct ring_record {
	_Atomic uint32_t size;
	uint32_t tag;
	uint8_t data[];
};

struct ring {
	alignas(CACHE_LINE) _Atomic uint32_t head;
	_Atomic uint32_t origin; /* This position is at the start of the storage. */
	alignas(CACHE_LINE) _Atomic uint32_t tail;
};

/* The storage lies apart from the indexes, so that a ring that is never used touches no page. */
struct ring_storage {
	alignas(CACHE_LINE) uint8_t bytes[RING_BYTES + RING_RECORD_MAX + CACHE_LINE];
};

static inline uint32_t ring_room_for(uint32_t size)
{
	return ROUND_UP(sizeof(struct ring_record) + size, CACHE_LINE);
}

static inline uint32_t ring_offset(const struct ring *ring, uint32_t position)
{
	return (position - load_once(ring->origin)) % RING_BYTES & ~(CACHE_LINE - 1U);
}

static inline struct ring_record *ring_record_at(const struct ring *ring,
                                                 struct ring_storage *storage, uint32_t position)
{
	return (struct ring_record *)&storage->bytes[ring_offset(ring, position)];
}

static inline bool ring_is_empty(const struct ring *ring)
{
	return ring->head == ring->tail;
}

/* It returns room for `size` bytes, at most RING_RECORD_MAX, or null if the ring is full. */
static inline struct ring_record *ring_reserve(struct ring *ring, struct ring_storage *storage,
                                               uint32_t size)
{
	uint32_t head = load_once(ring->head);

	return head - ring->tail > RING_BYTES - ring_room_for(size)
	               ? nullptr
	               : ring_record_at(ring, storage, head);
}

/* It is a full barrier, so the caller may next check whether the consumer has gone to sleep. */
static inline void ring_commit(struct ring *ring, struct ring_record *record, uint32_t size)
{
	atomic_store_explicit(&record->size, size, memory_order_relaxed);
	ring->head += ring_room_for(size);
}

/* A producer calls this on its private copy of the indexes, and publishes the head later. */
static inline void ring_stage(struct ring *ring, struct ring_record *record, uint32_t size)
{
	uint32_t head = load_once(ring->head);

	atomic_store_explicit(&record->size, size, memory_order_relaxed);
	atomic_store_explicit(&ring->head, head + ring_room_for(size), memory_order_relaxed);
}

/* If all that was staged has been read, the next record goes where pages and lines are warm. */
static inline void ring_rewind(struct ring *staged, struct ring *ring)
{
	uint32_t head = load_once(staged->head);

	if (ring->tail != head)
		return;
	atomic_store_explicit(&staged->tail, head, memory_order_relaxed);
	atomic_store_explicit(&staged->origin, head, memory_order_relaxed);
	atomic_store_explicit(&ring->origin, head, memory_order_relaxed);
}

/* It returns the oldest record or null. Only `*size` is safe: it was read once and is in bounds. */
static inline struct ring_record *ring_peek(struct ring *ring, struct ring_storage *storage,
                                            uint32_t *size)
{
	uint32_t tail = load_once(ring->tail);
	struct ring_record *record;

	if (ring->head == tail)
		return nullptr;
	record = ring_record_at(ring, storage, tail);
	*size = load_once(record->size);
	*size = MIN(*size, RING_RECORD_MAX);
	return record;
}

static inline void ring_pop(struct ring *ring, uint32_t size)
{
	uint32_t tail = load_once(ring->tail);

	atomic_store_explicit(&ring->tail, tail + ring_room_for(size), memory_order_release);
}

/*
 * An area is the memory behind one open umad file. It holds all of the file's state, so descriptors
 * that come from dup, fork or exec share it, as they share a file in the kernel.
 *
 * The descriptor itself is a connection to the server. A byte on it is a doorbell, in either
 * direction, and the death of either side closes it. The server keeps its own copy of whatever it
 * relies on: nonsense written here hurts only this file.
 */
#pragma once

#include <pthread.h>
#include <rdma/ib_user_mad.h>

#include "ipc/ring.h"

#define UMAD_MAX_AGENTS  32
#define UMAD_TID_BUCKETS 4096

/* Every record is a `struct ib_user_mad_hdr` and a MAD. Longer MADs travel in a descriptor. */
#define UMAD_RECORD_MAX_MAD (RING_RECORD_MAX - sizeof(struct ib_user_mad_hdr))

/* A sender has to know this much of an agent. */
struct umad_agent {
	uint32_t tid_high; /* It is 0 while the slot is free. */
	uint8_t qp;
	bool kernel_rmpp, has_rmpp; /* The second is also set if the program does RMPP. */
};

struct umad_area {
	/* The server writes these. */
	uint64_t fabric_id;
	uint32_t port;
	_Atomic bool is_revoked; /* The file's device is gone. */
	struct umad_agent agents[UMAD_MAX_AGENTS];
	_Atomic bool backlog; /* Arrivals wait in the server for room in their ring. */

	/* Only the program uses these. */
	alignas(CACHE_LINE) pthread_mutex_t send_lock;
	bool has_registered, has_pkey_index;
	alignas(CACHE_LINE) pthread_mutex_t receive_lock;

	/* A receiver naps on this futex for a moment before it sleeps on the descriptor. */
	alignas(CACHE_LINE) _Atomic uint32_t napping;
	/* It counts who may sleep on the descriptor. If any do, that must show a message. */
	_Atomic uint32_t watchers;
	_Atomic bool rung; /* The server's byte is in the descriptor, or on its way. */
	alignas(CACHE_LINE) _Atomic bool server_asleep;

	struct ring requests; /* The server pops each only when it has dealt with it. */
	struct ring arrivals; /* The server fills this ring. */
	struct ring answers;  /* The caller makes these; a tag is where `arrivals` then ended. */

	/*
	 * These count unfinished sends by a hash of their TID. Only a send into a bucket in use can
	 * be a duplicate, so only such a send has to wait for the server's verdict.
	 */
	alignas(CACHE_LINE) _Atomic uint16_t unfinished[UMAD_TID_BUCKETS];

	struct ring_storage request_storage, arrival_storage, answer_storage;
};

static inline _Atomic uint16_t *umad_area_bucket(struct umad_area *area, uint64_t tid)
{
	return &area->unfinished[(uint32_t)tid % UMAD_TID_BUCKETS];
}

static inline bool umad_area_has_message(const struct umad_area *area)
{
	return !ring_is_empty(&area->answers) || !ring_is_empty(&area->arrivals);
}

void umad_area_init(struct umad_area *area, uint64_t fabric_id, uint32_t port);

/* It sleeps until woken, unless a message is there, and returns 0, -ETIMEDOUT or -EINTR. */
int umad_area_nap(struct umad_area *area, uint64_t limit_ns);
void umad_area_wake_nappers(struct umad_area *area);

/* Whoever adds a message calls this afterwards. */
static inline void umad_area_wake(struct umad_area *area)
{
	if (area->napping)
		umad_area_wake_nappers(area);
}

/* It tells whether the descriptor should be readable and is not. Only the server can make it so. */
static inline bool umad_area_needs_ringing(const struct umad_area *area)
{
	return area->watchers && !area->rung && umad_area_has_message(area);
}

/*
 * The memory behind one open umad file. It holds all of the file's state, so descriptors that come
 * from dup, fork or exec share it, as they share a file in the kernel.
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

/* What a sender has to know of an agent. */
struct umad_agent {
	uint32_t tid_high; /* 0 while the slot is free */
	uint8_t qp;
	bool kernel_rmpp, has_rmpp; /* the second also if the program does it */
};

struct umad_area {
	/* Written by the server. */
	uint64_t fabric_id;
	uint32_t port;
	_Atomic bool is_revoked; /* its device is gone */
	struct umad_agent agents[UMAD_MAX_AGENTS];
	_Atomic bool backlog; /* arrivals wait in the server for room in their ring */

	/* The program's alone. */
	pthread_mutex_t send_lock __attribute__((aligned(CACHE_LINE)));
	bool has_registered, has_pkey_index;
	pthread_mutex_t receive_lock __attribute__((aligned(CACHE_LINE)));

	/* A reader naps on this futex for a moment before it sleeps on the descriptor. */
	_Atomic uint32_t napping __attribute__((aligned(CACHE_LINE)));
	/*
	 * Those who sleep on the descriptor, or may. While there are any, it must show a message.
	 */
	_Atomic uint32_t watchers;
	_Atomic bool rung; /* the server's byte is in the descriptor, or on its way */
	_Atomic bool server_asleep __attribute__((aligned(CACHE_LINE)));

	struct ring requests; /* to the server, which pops each only when it has dealt with it */
	struct ring arrivals; /* from the server */
	struct ring answers; /* made in the caller; the tag is where `arrivals` ended at the time */

	/*
	 * Unfinished sends, by a hash of their TID. Only a send into a bucket that is in use can be
	 * a duplicate, and so only such a send has to wait for the server's verdict.
	 */
	_Atomic uint16_t unfinished[UMAD_TID_BUCKETS] __attribute__((aligned(CACHE_LINE)));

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

/* Sleeps until woken, unless a message is there. Returns 0, -ETIMEDOUT or -EINTR. */
int umad_area_nap(struct umad_area *area, uint64_t limit_ns);
void umad_area_wake_nappers(struct umad_area *area);

/* After a message was added. */
static inline void umad_area_wake(struct umad_area *area)
{
	if (area->napping)
		umad_area_wake_nappers(area);
}

/* Whether the descriptor should be readable and is not. Only the server can make it so. */
static inline bool umad_area_needs_ringing(const struct umad_area *area)
{
	return area->watchers && !area->rung && umad_area_has_message(area);
}

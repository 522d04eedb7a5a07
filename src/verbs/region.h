/* A key names a region of the program's memory, or a window onto a part of one. */
#pragma once

#include "verbs/context.h"

#define REMOTE_CHANGES (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define REMOTE_ACCESS  (REMOTE_CHANGES | IBV_ACCESS_REMOTE_READ)

/* Headers before rdma-core 45 lack these. */
#define ACCESS_FLUSH_GLOBAL     BIT(8)
#define ACCESS_FLUSH_PERSISTENT BIT(9)

/* A remnant is a copy of a region's pages that the program has unmapped. */
struct remnant {
	struct remnant *next;
	uint64_t start, length;
	uint8_t copy[];
};

struct region {
	struct object object;
	uint64_t start, length;
	uint64_t base; /* Requests know the start by this address. */
	uint32_t key, access;
	struct region *whole; /* This is itself, or a window's region. It is null if unbound. */

	/* A window has only the first two of these, and a region the others. */
	uint8_t window_type;
	uint32_t qp; /* A window of type 2 serves this queue pair alone. */
	struct remnant *remnants;
	struct region *prev, *next;
};

/* It returns null for a key that is stale. */
static inline struct region *region_by_key(const struct context *context, uint32_t key)
{
	struct region *region = object_find(context, OBJECT_MR, key >> 8)
	                                ?: object_find(context, OBJECT_MW, key >> 8);

	return region && region->key == key ? region : nullptr;
}

static inline bool region_holds(const struct region *region, uint64_t address, uint64_t length)
{
	return length <= region->length && address - region->base <= region->length - length;
}

/* It returns a zeroed region or window with a key, or null. */
struct region *region_new(struct context *context, enum object_kind kind, struct object *pd);

/* These keep track of a region for context_keep_pages(). The first fails if memory is short. */
bool region_pin(struct context *context, struct region *region);
void region_unpin(struct context *context, struct region *region);

struct qp;

/* Both return whether the request is allowed, and then carry it out. */
bool window_bind(struct context *context, const struct qp *qp, const struct rxe_send_wr *request);
bool window_invalidate(struct context *context, const struct qp *qp, uint32_t key);

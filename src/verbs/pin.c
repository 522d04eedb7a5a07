/*
 * A real adapter keeps a region's pages when the program unmaps them, and never touches what is
 * mapped there next. A process cannot pin its pages, so it copies them as they go.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/direct.h"
#include "verbs/region.h"

#define BUCKETS     4096
#define LEAST_SHIFT 16

/* munmap() may come from an allocator or a signal handler, whose thread might have the lock. */
#define LOCK_WAIT_NS (100 * NS_PER_MS)

/* A region is filed by the block where it starts, among blocks that are as large as itself. */
static unsigned shift_of(const struct region *region)
{
	return MIN(64 - __builtin_clzll(region->length | bits_max(LEAST_SHIFT)), 63);
}

static struct region **bucket(const struct context *context, unsigned shift, uint64_t block)
{
	return &context->pinned[(block + random_mix(shift)) % BUCKETS];
}

static struct region **bucket_of(const struct context *context, const struct region *region)
{
	return bucket(context, shift_of(region), region->start >> shift_of(region));
}

bool region_pin(struct context *context, struct region *region)
{
	context->pinned = context->pinned ?: calloc(BUCKETS, sizeof(struct region *));
	if (!context->pinned)
		return false;
	DL_PREPEND(*bucket_of(context, region), region);
	context->pinned_shifts |= UINT64_C(1) << shift_of(region);
	return true;
}

void region_unpin(struct context *context, struct region *region)
{
	struct remnant *remnant, *next;

	DL_DELETE(*bucket_of(context, region), region);
	LL_FOREACH_SAFE(region->remnants, remnant, next)
		DIRECT(munmap, remnant, sizeof(*remnant) + remnant->length);
}

/* An earlier remnant stays in front, since later pages at its address were never the region's. */
static void keep(struct region *region, uint64_t from, uint64_t to)
{
	uint64_t start = MAX(from, region->start), end = MIN(to, region->start + region->length);
	struct remnant *remnant;

	LL_FOREACH(region->remnants, remnant)
		if (remnant->start <= start && end <= remnant->start + remnant->length)
			return;
	remnant = start < end ? mmap(nullptr, sizeof(*remnant) + end - start,
	                             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
	                      : MAP_FAILED;
	if (remnant == MAP_FAILED)
		return;
	*remnant = (struct remnant){ .start = start, .length = end - start };
	span_read(&(struct span){ 1, { { pointer_from(start), end - start, region->remnants } } },
	          remnant->copy);
	LL_APPEND(region->remnants, remnant);
}

void context_keep_pages(struct context *context, uint64_t start, uint64_t end)
{
	struct timespec limit = timespec_from_ns(monotonic_ns() + LOCK_WAIT_NS);
	struct region *region;

	if (!load_once(context->pinned_shifts) ||
	    pthread_mutex_clocklock(&context->lock, CLOCK_MONOTONIC, &limit))
		return;
	for (uint64_t shifts = context->pinned_shifts; shifts; shifts &= shifts - 1) {
		unsigned shift = __builtin_ctzll(shifts);

		for (uint64_t i = 0; i < MIN((end >> shift) - (start >> shift) + 2, BUCKETS); i++)
			DL_FOREACH(*bucket(context, shift, (start >> shift) - 1 + i), region)
				keep(region, start, end);
	}
	pthread_mutex_unlock(&context->lock);
}

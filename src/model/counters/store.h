/* This is how counters lie in the image. Only code that copies them whole needs to know. */
#pragma once

#include "model/counters/counter.h"

/* Each SL may have reached a link on each of its VLs. */
#define VL_METERS_MAX (32 * 8)

/*
 * A port has a list of these, for the counters that were ever touched. A counter reads as `held`,
 * plus what its total has gained since `seen`.
 */
struct cell {
	table_ref next;
	uint16_t counter;
	uint64_t held, seen;
	struct meter meter;
};

/* Each tally has a list of these, for the flows that ever crossed its link. */
struct vl_meter {
	table_ref next;
	uint8_t sl, vl;
	struct meter words, packets;
};

/* A list only ever grows at its head, so a reader cannot lose its way. */
#define for_each_in(type, it, fabric, first)                                                       \
	for (type *it = arena_find(fabric, first); (it); (it) = arena_find(fabric, (it)->next))

/* These find an entry, and add it if there is none. */
struct cell *cell_edit(struct fabric *fabric, const struct port *port, enum counter counter);
struct vl_meter *vl_meter_edit(struct fabric *fabric, uint32_t index, unsigned sl, unsigned vl);

struct crossed {
	uint64_t packets, words;
};

static inline struct crossed tally_read(const struct fabric *fabric, uint32_t index)
{
	const struct tally *tally = &fabric->tallies[index];
	uint64_t usual = load_once(fabric->usual_packets[index]);

	return (struct crossed){ usual + load_once(tally->packets),
		                 usual * TALLY_USUAL_WORDS + load_once(tally->words) };
}

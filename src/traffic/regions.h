/*
 * Streams affect each other only through queues that can limit them, and through collectives. A
 * region is a set that is closed under both, so it is solved alone. Those of a fat tree are small.
 */
#pragma once

#include "traffic/network.h"

/* It tells whether streams have been added, or so many removed that the regions may have split. */
bool regions_are_outdated(const struct network *network);

/* It needs a swept network. A region is unsolved if a stream of it is new, or was in such a one. */
void regions_find(struct network *network);

#define for_each_stream_in(it, network, region)                                                    \
	for (uint32_t *it##_at = (network)->grouped.items + (region)->first_stream,                \
	              *it##_end = it##_at + (region)->stream_count;                                \
	     it##_at < it##_end; it##_at++)                                                        \
		for (struct stream *it = (network)->streams.items + *it##_at; it;                  \
		     task_step(&(network)->fabric->task, 1), it = nullptr)

static inline struct egress_queue *region_queue(const struct network *network,
                                                const struct region *region, uint32_t place)
{
	task_step(&network->fabric->task, 1);
	return &network->queues.items[network->order.items[region->first_queue + place]];
}

/*
 * The solver finds the rates of a lossless fabric. An output serves its inputs round robin,
 * whatever they carry, and a full buffer slows everything on the queue that feeds it. Unlike
 * max-min fairness, that gives victims and the parking-lot effect.
 */
#pragma once

#include "traffic/network.h"

/* A load counts as held by a bound once it reaches this share of it. */
#define AT_BOUND 0.99

/*
 * In each region that has changed, it sets the streams' rates, and the queues' loads and backlogs.
 * If the task is given up, the network must be cleared.
 */
void solve(struct network *network);

/* It returns the rate that a stream could have if it wanted more, which may be infinite. */
double stream_ceiling(const struct network *network, const struct stream *stream);

/* A backlogged queue is a victim if it lacks credits, and otherwise the root of its congestion. */
static inline bool egress_is_victim(const struct egress_queue *queue)
{
	return queue->allowance < AT_BOUND * queue->capacity;
}

/* A switch also lacks credits towards an adapter whose slot is slower than the link. */
static inline bool egress_waits(const struct egress_queue *queue)
{
	return queue->is_backlogged && (egress_is_victim(queue) || queue->feeds_slow_slot);
}

/* Flows put this load on one direction of a link. The last two are shares of the time. */
struct port_load {
	double bytes_per_s, busy, waiting;
};

struct port_load port_load(const struct network *network, const struct port *port);

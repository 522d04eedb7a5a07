/*
 * The rates of a lossless fabric. An output serves its inputs in turn, whatever they carry, and a
 * full buffer slows everything on the queue that feeds it. Unlike max-min fairness, that gives
 * victims and the parking-lot effect.
 */
#pragma once

#include "traffic/network.h"

/* How near a bound a load must be to count as held by it. */
#define AT_BOUND 0.99

/* Sets each stream's rate, and each queue's load and whether it is backlogged. */
void solve(struct network *network);

/* A backlogged queue that lacks credits; one that has them is the root of its congestion. */
static inline bool egress_is_victim(const struct egress_queue *queue)
{
	return queue->allowance < AT_BOUND * queue->capacity;
}

/* What flows make of one direction of a link. The last two are shares of the time. */
struct port_load {
	double bytes_per_s, busy, waiting;
};

struct port_load port_load(const struct network *network, const struct port *port);

/*
 * Congestion control, by where it ends up: senders that a switch marks slow down to their max-min
 * share, as far as their tables reach.
 */
#pragma once

#include "traffic/network.h"

/* Lowers demands to the rates of CCTI_Min. Returns whether any sender reacts to marks. */
bool control_limit(struct network *network);

/*
 * After a solution without it: lowers demands to the fair shares. Returns whether it lowered any.
 */
bool control_throttle(struct network *network);

/* An estimate of what a stream's marks look like. */
struct marks {
	const struct egress_queue *at; /* NULL if there are none */
	double per_s;                  /* for each sender */
	double congested;              /* the share of its packets that find the queue congested */
	bool is_logged;                /* the sender's index is past its trigger */
};

struct marks control_marks(const struct network *network, const struct stream *stream);

/*
 * Congestion control is modelled by where it ends up: senders that a switch marks slow down to
 * their max-min share, as far as their tables reach.
 */
#pragma once

#include "traffic/network.h"

/* It lowers demands to the rates of CCTI_Min, and returns whether any sender reacts to marks. */
bool control_limit(struct network *network);

/* After a first solution, it lowers demands to the fair shares, and returns whether it did. */
bool control_throttle(struct network *network);

/* A stream's marks are only estimated. */
struct marks {
	const struct egress_queue *at; /* It is null if there are no marks. */
	double per_s;                  /* The rate is for each sender. */
	double congested;              /* This share of packets finds the queue congested. */
	bool is_logged;                /* The sender's index has reached its trigger. */
};

struct marks control_marks(const struct network *network, const struct stream *stream);

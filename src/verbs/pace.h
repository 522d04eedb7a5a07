/*
 * A queue pair's packets take the time that their path would. Its own clock runs at its share.
 * Those of its port and of its slowest link run at their rates, for all queue pairs of the context.
 * Each may lag and catch up, but never starts before a request was posted. So a thread that is late
 * loses nothing, and is still no faster than the link.
 */
#pragma once

#include "net/walk.h"

/* What has been booked on it has left by this time. */
struct wire_clock {
	uint64_t due_ns;
	uint32_t fraction; /* A packet takes no whole number of nanoseconds. */
};

#define SLOW_LINK_CLOCKS 61 /* Links share them by a hash of the sending port. */

struct link_clock {
	struct wire_clock wire;
	uint32_t port;
	uint64_t asked_ns;
};

/* Each half of a queue pair has one for its next packet. */
struct booking {
	uint64_t posted_ns;
	uint64_t release_ns; /* It is 0 until the packet has been booked. */
	uint16_t bytes;
	uint8_t static_rate;
};

/* The server first hears of a queue pair when that has been on the wire for so long. */
#define FIRST_LOOK_NS NS_PER_MS

/* A queue pair's use of its path is measured over a period. */
struct usage {
	uint64_t since_ns, until_ns, last_ns;
	uint64_t bytes, packets;
	uint64_t wire_ns; /* Hardware would have been sending for so long. */
	uint64_t busy_ns; /* Packets have waited to be sent for so long. */
};

/* Rates are bytes on the wire in a nanosecond. */
struct pace {
	struct wire_clock wire;
	uint64_t released_ns;
	float share; /* It may be infinite, and is 0 until the server has told one. */

	/* The rates follow from these, and are worked out again when one changes. */
	uint32_t sequence, dlid;
	uint8_t static_rate;
	bool is_surveyed;
	float own_rate;     /* It is the port's rate, or a lower static one. */
	uint32_t slow_port; /* It is NONE unless a link is slower than the port's own. */
	uint64_t byte_time, port_byte_time, slow_byte_time;

	struct frame frame; /* It ended the last period. */
	struct usage usage;
	float demand; /* The server was last told this, and knows nothing of a 0. */
	uint64_t told_ns;
	uint32_t told_dlid;
	bool was_behind;
};

struct context;
struct qp;

/* It tells whether that time is yet to come, and then makes sure that the engine runs at it. */
bool pace_holds(struct context *context, uint64_t until_ns);
/* It books the packet of this walk, unless it has been booked, and returns whether it may go. */
bool pace_admits(struct context *context, struct qp *qp, struct booking *booking,
                 const struct packet *packet, const struct walk *walk);
/* The booked packet has left. */
void pace_note_sent(struct context *context, struct qp *qp, struct booking *booking,
                    const struct frame *frame);
void pace_set_share(struct pace *pace, float share);
/* It returns the time that the adapters and switches of a walk take. */
uint32_t walk_latency_ns(const struct walk *walk);

/* These are in demand.c. The first ends a period if that is due. `frame` is the latest, or null. */
void demand_review(struct context *context, struct qp *qp, const struct frame *frame);
void demand_withdraw(struct context *context, struct qp *qp);
/* It takes the body of a CALL_SHARE. */
void demand_take_share(struct context *context, const void *body);

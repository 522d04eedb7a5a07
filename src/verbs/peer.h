/* These functions get a packet through the fabric to the context that has its queue pair. */
#pragma once

#include "base/hash.h"
#include "ipc/pipe.h"
#include "verbs/qp.h"

/* A peer is one end of a pipe. Targets are found by address, and sources form a list. */
struct peer {
	struct ring staged; /* Shared indexes cost a cache miss, so they move in batches. */
	struct context_address address;
	UT_hash_handle hh;
	struct peer *next;
	struct pipe *pipe;
	struct fd_ref socket;
	struct qp *waiting; /* These QPs have found a target's pipe full. */
	/* The pipe was first found full at this time (or 0), with its tail here. */
	uint64_t stalled_ns;
	uint32_t stalled_tail;
	uint32_t looked_at; /* The head was here when the ring might last have been rewound. */
	bool has_one_sided; /* Such a packet is among those that are staged. */
	bool is_early;      /* A source's next packet is still on its way. */
};

/*
 * `span` is the payload, or null. A packet with no `booking` takes no time on the wire. It returns
 * false if the packet must wait, but not on a drop.
 */
bool peer_send(struct context *context, struct qp *qp, struct frame *frame, const struct span *span,
               struct booking *booking);
/* It lets the receiver see what has been sent. */
void peer_publish(struct context *context);
/* It tells whether the receiver lives and has yet to read the QP's last packet. */
bool peer_is_behind(struct context *context, const struct qp *qp);

/* It takes over the two descriptors of a pipe, and returns null if it cannot map the pipe. */
struct peer *peer_new(const int fds[2]);
void peer_free(struct peer *peer);
void peers_close(struct context *context);

/* Some adapters count, each in its own way, a packet that no queue pair takes. */
static inline void count_refusal(const struct fabric *fabric, const struct port *port)
{
	adapter_count(fabric, port, CTR_HNS_RCV_ERRORS);
	adapter_count(fabric, port, CTR_DRIVER_DROPS);
}

/* Reports go to the server. */
void report(struct context *context, enum report_kind kind, const struct port *port,
            const struct frame *frame);
void report_drop(struct context *context, struct drop drop, const struct frame *frame);

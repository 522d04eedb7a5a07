/* Getting a packet through the fabric to the context that has its queue pair. */
#pragma once

#include <uthash.h>

#include "ipc/pipe.h"
#include "verbs/qp.h"

/* One end of a pipe. Those that are written to are found by address; the others form a list. */
struct peer {
	struct ring
		staged; /* the shared indexes cost a cache miss each, so are touched in batches */
	struct context_address address;
	UT_hash_handle hh;
	struct peer *next;
	struct pipe *pipe;
	struct fd_ref socket;
	/* When it was first found full with its tail here, or 0. */
	uint64_t stalled_ns;
	uint32_t stalled_tail;
};

/*
 * Sends a packet with the bytes of `span`, which may be NULL. Returns false if it has to wait for
 * room; one that is dropped has been sent.
 */
bool peer_send(struct context *context, struct qp *qp, struct frame *frame,
               const struct span *span);
/* Lets the receiver see what has been sent. */
void peer_publish(struct context *context);
/* Whether the receiver lives, and has yet to read the QP's last packet. */
bool peer_is_behind(struct context *context, const struct qp *qp);

/* Takes the two descriptors of a pipe. NULL if it cannot be mapped. */
struct peer *peer_new(const int fds[2]);
void peer_free(struct peer *peer);
void peers_close(struct context *context);

/* Tells the server. */
void report(struct context *context, enum report_kind kind, const struct port *port,
            const struct frame *frame);
void report_drop(struct context *context, struct drop drop, const struct frame *frame);

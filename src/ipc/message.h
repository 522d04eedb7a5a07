/*
 * Messages on the server's socket, which keeps their boundaries and carries descriptors.
 *
 * The first call on a connection is answered on it, and says what the connection is. A umad
 * connection is shared by threads and processes, so each later call brings a socket for its answer.
 */
#pragma once

#include <sys/types.h>

#include "base/util.h"

#define SOCKET_NAME "fauxfab.sock"

#define MESSAGE_MAX_BODY 4608
#define MESSAGE_MAX_FDS  2

enum call {
	/* First calls. */
	CALL_OPERATION = 1,    /* brings JSON in a descriptor, and gets one back */
	CALL_ATTACH,           /* value: a host; gets the image and the tallies */
	CALL_SYNC,             /* returns once the server has seen all that was closed before it */
	CALL_OPEN_UMAD,        /* value: a port; gets the file's area */
	CALL_OPEN_ISSM,        /* value: a port; waits for its turn */
	CALL_TRY_ISSM,         /* the same, but gets -EAGAIN */
	CALL_OPEN_DESCRIPTION, /* value: a port; whatever is written next describes its node */
	CALL_OPEN_VERBS,       /* value: a port; gets its slot, and a descriptor of events */
	CALL_OPEN_NETLINK,     /* value: a host; netlink's own messages follow */
	CALL_CAPTURE, /* value: a port or NONE; gets a stream, then the losses and the rest */
	/* On a verbs connection. */
	CALL_JOIN,    /* it now takes packets; gets the other end of its events */
	CALL_CONNECT, /* body: a `struct context_address`; both contexts get a pipe and a socket */
	CALL_REPORT,  /* body: a `struct report`; has no answer */
	CALL_DELIVER, /* from the server; body: a `struct delivery` */
	/* On a umad connection. */
	CALL_REGISTER,   /* body: a `struct ib_user_mad_reg_req2`; gets the agent's id */
	CALL_UNREGISTER, /* value: the id */
	CALL_WRITE,      /* brings a header and a MAD in a descriptor; gets the verdict */
	CALL_FETCH,      /* gets the oldest long arrival, in a descriptor */
	CALL_FLUSH,      /* returns once the descriptor shows what is waiting */
	CALL_ADOPT,      /* gets the area again, for a descriptor from dup or exec */
	CALL_ANSWER,
};

struct message {
	uint32_t call;
	int32_t value; /* in an answer, the result or -errno */
	const void *body;
	size_t body_size;
	int fds[MESSAGE_MAX_FDS];
	unsigned fd_count;
};

/* None of these raises SIGPIPE. They return 0, a descriptor or a size, or else -errno. */

/*
 * A connected or listening socket for the fabric whose folder this is. Its path may be of any
 * length.
 */
int socket_connect(const char *folder);
int socket_listen(int folder_fd);
/* Whether a socket is, or once was, connected to the server of some fabric. */
bool socket_leads_to_server(int fd);
/* The process at the other end. 0 if it is hidden, as in another container. */
pid_t socket_peer_pid(int fd);

/* Never waits. */
int message_send(int fd, const struct message *message);
void doorbell_ring(int fd);
/* Waits for room. */
int message_post(int fd, const struct message *message);

/*
 * Receives into `body`, which has MESSAGE_MAX_BODY + 1 bytes and gets a terminating zero. The
 * descriptors become the caller's. A doorbell has call 0; a closed connection gives -EPIPE.
 */
int message_receive(int fd, struct message *message, void *body, int flags);
void message_close_fds(struct message *message);

/*
 * Makes a first call, or a later one, and waits for the answer. Returns its value. If that is not
 * negative, it has exactly `fd_count` descriptors, which are put in `fds`.
 */
int call_first(int fd, const struct message *message, int *fds, unsigned fd_count);
int call_later(int fd, const struct message *message, int *fds, unsigned fd_count);
/* The second half of those, for a caller that has posted `call` itself. */
int call_await(int fd, enum call call, int *fds, unsigned fd_count);

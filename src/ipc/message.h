/*
 * The server's socket keeps the boundaries of messages and carries descriptors. The first call on a
 * connection is answered on it, and says what the connection is. A umad connection is shared by
 * threads and processes, so each later call brings a socket for its answer.
 */
#pragma once

#include <sys/socket.h>

#include "base/util.h"

#define SOCKET_NAME "fauxfab.sock"

#define MESSAGE_MAX_BODY 8704

/* This is what the server means when it answers -ENFILE. */
#define OUT_OF_DESCRIPTORS "the fabric's server is out of descriptors; raise `ulimit -Hn`"
#define MESSAGE_MAX_FDS    3

enum call {
	/* One of these comes first. "For a host" or "for a port" says what `value` names. */
	CALL_OPERATION = 1,    /* It brings JSON in a descriptor, and gets one back. */
	CALL_ATTACH,           /* It gets the image and the tallies. */
	CALL_SYNC,             /* It returns once the server has seen all earlier closes. */
	CALL_OPEN_UMAD,        /* For a port, it gets the file's area. */
	CALL_OPEN_ISSM,        /* For a port, it waits until the issm file is free. */
	CALL_TRY_ISSM,         /* It does the same, but gets -EAGAIN instead of waiting. */
	CALL_OPEN_DESCRIPTION, /* For a port, it makes the next write describe the node. */
	CALL_OPEN_VERBS,       /* For a port, it gets its slot and a descriptor of events. */
	CALL_MAILBOX,      /* For a port, it brings a `struct mailbox` to run, and gets it back. */
	CALL_OPEN_CM,      /* For a host, it brings the caller's own end of the connection. */
	CALL_OPEN_NETLINK, /* For a host, given a `struct netlink_opening`, it lets those follow. */
	CALL_BIND,         /* For a host, it brings a socket and a `struct binding`. */
	CALL_FIND_PORT,    /* For a host, given a `struct binding`, it gets a real port. */
	CALL_CAPTURE,      /* For a port or NONE, it gets a stream, then the losses and the rest. */
	CALL_SNAPSHOT,     /* It gets copies of the image and the tallies, and a packed activity. */
	/* These travel on a verbs connection. */
	CALL_JOIN,    /* The context starts to take packets, and gets its events' other end. */
	CALL_CONNECT, /* Given a `struct context_address`, both ends get a pipe and a socket. */
	CALL_REPORT,  /* It brings a `struct report`, and has no answer. */
	CALL_CENSUS,  /* It brings a file that starts with a `struct census`, and has no answer. */
	CALL_DEMAND,  /* It brings a `struct demand`, and has no answer. */
	CALL_SHARE,   /* The server sends it, with a `struct share`. */
	CALL_RECHECK, /* The server sends it when the image may have ended some connections. */
	CALL_DELIVER, /* The server sends it, with a `struct delivery`. */
	/* This travels on an rdma_cm connection. */
	CALL_CM_COMMAND, /* It brings a `struct cm_command` and a file, and gets the response. */
	/* These travel on a umad connection. */
	CALL_REGISTER,   /* It brings a `struct ib_user_mad_reg_req2`, and gets the agent's id. */
	CALL_UNREGISTER, /* Its value is the agent's id. */
	CALL_WRITE,      /* It brings a header and a MAD in a descriptor, and gets the verdict. */
	CALL_FETCH,      /* It gets the oldest long arrival, in a descriptor. */
	CALL_FLUSH,      /* It returns once the descriptor shows what is waiting. */
	CALL_ADOPT,      /* It gets the area again, for a descriptor from dup or exec. */
	CALL_ANSWER,
	CALL_PROGRESS, /* A command may get some before its answer, each with a text. */
};

struct message {
	uint32_t call;
	int32_t value; /* In an answer it is the result or -errno. */
	const void *body;
	size_t body_size;
	int fds[MESSAGE_MAX_FDS];
	unsigned fd_count;
};

/* None of these raises SIGPIPE. They return 0, a descriptor or a size, or else -errno. */

/* These open the socket in a fabric's folder, whose path may be of any length. */
int socket_connect(const char *folder);
int socket_listen(int folder_fd);
/* The pid is 0 if the process at the other end is hidden, as in another container. */
struct ucred socket_peer(int fd);

/* These two never wait. */
int message_send(int fd, const struct message *message);
void doorbell_ring(int fd);
/* It waits for room. */
int message_post(int fd, const struct message *message);

/*
 * `body` has MESSAGE_MAX_BODY + 1 bytes and gets a terminating zero. The descriptors become the
 * caller's. A doorbell has call 0, and a closed connection gives -EPIPE.
 */
int message_receive(int fd, struct message *message, void *body, int flags);
/* It returns the call of the message that waits, or 0, and leaves the message there. */
uint32_t message_peek(int fd);
void message_close_fds(struct message *message);

/*
 * These make a first call, or a later one, wait for the answer and return its value. If that is not
 * negative, the answer has exactly `fd_count` descriptors, which are put in `fds`.
 */
int call_first(int fd, const struct message *message, int *fds, unsigned fd_count);
int call_later(int fd, const struct message *message, int *fds, unsigned fd_count);
/* These do the same for an answer that has a body, of which they keep up to `size` bytes. */
int call_first_for_body(int fd, const struct message *message, void *body, size_t size);
int call_for_body(int fd, const struct message *message, void *body, size_t size);
/* It only waits for the answer, for a caller that has posted `call` itself. */
int call_await(int fd, enum call call, int *fds, unsigned fd_count);

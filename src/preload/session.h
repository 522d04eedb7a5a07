/* This process's hold on its fabric. It is made when a program first looks for RDMA. */
#pragma once

#include <limits.h>

#include "ipc/message.h"
#include "model/fabric.h"

struct session {
	struct fabric fabric;
	const struct host *host;
};

/* NULL if there is no fabric. One whose server has since died is still returned. Keeps errno. */
struct session *session_get(void);

/* The private folder of the fabric. */
const char *session_folder(void);
/* The real folder that stands for "/" in the host's paths. It need not exist. */
const char *session_root(void);

/* Opens a connection and makes its first call. Returns the connection or -errno. */
int session_call(enum call call, int32_t value, int *fds, unsigned fd_count, int *answer);

static inline int session_connect(enum call call, int32_t value, int *fds, unsigned fd_count)
{
	return session_call(call, value, fds, fd_count, &(int){ 0 });
}

/* Waits until the server has seen everything that this process has closed. Keeps errno. */
void session_sync(void);

/*
 * Returns the `result` of a call on a fabric or device that is gone. After many of those it pauses
 * first, since a program that logs each and tries again would fill the disk. Keeps errno.
 */
int session_fail(int result);

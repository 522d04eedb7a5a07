/* A session attaches this process to its fabric. It is made when a program first looks for RDMA. */
#pragma once

#include <limits.h>

#include "ipc/message.h"
#include "model/fabric.h"

struct session {
	struct fabric fabric;
	const struct host *host;
};

/* It returns null if there is no fabric, but not if the server has since died. It keeps errno. */
struct session *session_get(void);

/* It returns the fabric's private folder. */
const char *session_folder(void);
/* It returns the real folder that stands for "/" in the host's paths, which need not exist. */
const char *session_root(void);

/* It opens a connection and makes the first call. It returns the connection or -errno. */
int session_call(enum call call, int32_t value, int *fds, unsigned fd_count, int *answer);

static inline int session_connect(enum call call, int32_t value, int *fds, unsigned fd_count)
{
	return session_call(call, value, fds, fd_count, &(int){ 0 });
}

/* It waits until the server has seen everything that this process has closed, and keeps errno. */
void session_sync(void);

/*
 * It returns the `result` of a call on a fabric or device that is gone, and keeps errno. After many
 * of those it pauses first, since a program that logs each and tries again would fill the disk.
 */
int session_fail(int result);

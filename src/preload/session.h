/* This process is attached to its fabric when it first needs something of its host. */
#pragma once

#include "host/session.h"

/* It gives the identity with which the process has started, whatever its environment says now. */
const struct process *this_process(void);

/* It returns null if there is no fabric, but not if its server has since died. It keeps errno. */
const struct session *session_get(void);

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

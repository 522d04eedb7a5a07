#pragma once

#include <poll.h>
#include <signal.h>

#include "base/clock.h"

#define WAIT_FOREVER UINT64_MAX

static inline uint64_t timeout_of(const struct timespec *timeout)
{
	return timeout && timeout->tv_sec < INT32_MAX ? timespec_to_ns(*timeout) : WAIT_FOREVER;
}

/* A call with such a timeout is left to the kernel, which refuses it at once. */
static inline bool timeout_is_bad(const struct timespec *timeout)
{
	return timeout && (timeout->tv_sec < 0 || (uint64_t)timeout->tv_nsec >= NS_PER_S);
}

static inline uint64_t time_left(uint64_t deadline_ns)
{
	uint64_t now_ns;

	if (deadline_ns == WAIT_FOREVER)
		return WAIT_FOREVER;
	now_ns = monotonic_ns();
	return deadline_ns - MIN(now_ns, deadline_ns);
}

/* This is ppoll() for a set with umad files in it. is_umad() must have been asked about each. */
int wait_poll(struct pollfd *fds, nfds_t count, uint64_t timeout_ns, const sigset_t *mask);

#pragma once

#include <poll.h>
#include <signal.h>

#include "base/util.h"

#define WAIT_FOREVER UINT64_MAX

/* ppoll() for a set that has umad files in it. */
int wait_poll(struct pollfd *fds, nfds_t count, uint64_t timeout_ns, const sigset_t *mask);

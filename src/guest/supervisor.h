/*
 * The supervisor gives sysfs to programs that bypass libc. A seccomp filter stops their calls that
 * take a path, and another process answers those that lead into the RDMA parts of /sys and /dev.
 */
#pragma once

#include "model/fabric.h"

/* It runs in the program's process, and returns the descriptor for the supervisor, or -errno. */
int supervisor_filter(void);

struct supervisor {
	int listener;
	struct fabric fabric;
	const struct host *host;
	char *folder, *root;     /* These are the fabric's folder and the host's in it. */
	struct supervisor *next; /* These serve the hosts that its programs have moved to. */
};

/* It sets every member but `listener` and `next`, and returns 0 or -errno. */
int supervisor_init(struct supervisor *supervisor, const char *folder, uint32_t host);

/* It answers one call. The listener must be readable. */
void supervisor_serve(struct supervisor *supervisor);

/*
 * sysfs for programs that bypass libc. A seccomp filter stops their calls that take a path, and
 * another process answers those that lead into the RDMA parts of /sys and /dev.
 */
#pragma once

#include "model/fabric.h"

/* In the program's process. Returns the descriptor for the supervisor, or -errno. */
int supervisor_filter(void);

struct supervisor {
	int listener;
	struct fabric fabric;
	const struct host *host;
	char *folder, *root;     /* the fabric's, and the host's in it */
	struct supervisor *next; /* for the hosts that programs under it have moved to */
};

/* All but `listener`. Returns 0 or -errno. */
int supervisor_init(struct supervisor *supervisor, const char *folder, uint32_t host);

/* Answers one call. The listener must be readable. */
void supervisor_serve(struct supervisor *supervisor);

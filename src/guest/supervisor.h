/*
 * The supervisor is the host's kernel for programs that bypass libc. A seccomp filter stops their
 * calls that take a path or an address, and another process answers those that concern the host.
 */
#pragma once

#include <linux/seccomp.h>

#include "base/fd_ref.h"
#include "base/memory.h"
#include "host/session.h"

/* It runs in the program's process, and returns the descriptor for the supervisor, or -errno. */
int supervisor_filter(void);

/* This call would block, so it is tried again once `socket` is readable. */
struct waiting_call {
	struct seccomp_notif notice;
	int socket;
	uint64_t since_ns;
};

/* This is our copy of a process's descriptor `number`. */
struct kept_socket {
	struct fd_ref copy;
	pid_t pid;
	int number;
};

/* A process has one at most. The caller sets `listener` and zeroes the rest. */
struct supervisor {
	int listener;
	struct view *views; /* It has one for each host that its programs have been on. */
	ARRAY(struct waiting_call) waiting;
	ARRAY(struct seccomp_notif) postponed; /* These came while it waited for a server. */
	/* Where it may not copy a program's sockets, it makes them itself and keeps them. */
	ARRAY(struct kept_socket) kept;
};

/* It answers calls until `fd` is readable, or for -1 until no program is left. */
void supervisor_serve(struct supervisor *supervisor, int fd);

/*
 * A container may refuse pidfd_getfd(). There the supervisor makes its programs' sockets itself,
 * and keeps a copy of each until the program has closed it.
 */
#pragma once

#include "guest/call.h"

bool may_copy_sockets(void);

/* It works like call_give(). */
int64_t call_give_socket(const struct system_call *call, int fd, bool closes_at_exec);
/* It returns a copy of the socket in the call's first argument, or -errno. */
int call_copy_socket(const struct system_call *call);

/* This is the handler of close(). */
int64_t kept_socket_close(struct system_call *call);
/* It drops those that have been closed in any other way. */
void kept_sockets_sweep(struct supervisor *supervisor);

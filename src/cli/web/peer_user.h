#pragma once

#include <sys/types.h>

/* It finds who owns the far end of a TCP connection on IPv4 loopback, and returns 0 or -errno. */
int peer_user(int fd, uid_t *user);

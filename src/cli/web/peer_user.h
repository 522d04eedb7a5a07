#pragma once

#include <sys/types.h>

/* Finds whose program is at the other end of a TCP connection over IPv4 loopback. 0 or -errno. */
int peer_user(int fd, uid_t *user);

#pragma once

#include <sys/socket.h>
#include <sys/un.h>

/* `address` itself, or for a manager's control socket its host's own, in `room`. */
const struct sockaddr *fm_socket_address(const struct sockaddr *address, socklen_t *size,
                                         struct sockaddr_un *room);

#pragma once

#include <stdbool.h>
#include <sys/socket.h>
#include <sys/un.h>

/* `address` itself, or for a manager's control socket its host's own, in `room`. */
const struct sockaddr *fm_socket_address(const struct sockaddr *address, socklen_t *size,
                                         struct sockaddr_un *room);
/* The same for a path. */
const char *fm_socket_path(const char *path, struct sockaddr_un *room);
/* Whether it is the folder of those sockets, which therefore need not be made. */
bool is_fm_folder(const char *path);

bool socket_is_in_sysfs(const struct sockaddr *address, socklen_t size);

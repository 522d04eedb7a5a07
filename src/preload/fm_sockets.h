#pragma once

#include <sys/socket.h>
#include <sys/un.h>

/* It returns `address`, or for a manager's control socket the host's own address, in `room`. */
const struct sockaddr *fm_socket_address(const struct sockaddr *address, socklen_t *size,
                                         struct sockaddr_un *room);
/* It does the same for a path. */
const char *fm_socket_path(const char *path, struct sockaddr_un *room);
/* It tells whether `path` is the folder of those sockets, which need not be made. */
bool is_fm_folder(const char *path);

bool socket_is_in_sysfs(const struct sockaddr *address, socklen_t size);

/*
 * A host's sockets are the real kernel's, on its loopback. Their addresses are replaced by aliases
 * there, and a port that another host has taken by a free one. The server keeps track of which host
 * has bound what, so a connection goes only to the socket that it names.
 *
 * These rules serve the preload and the supervisor. `fd` is the socket in the process that runs
 * them. They keep errno.
 */
#pragma once

#include "host/net/endpoint.h"
#include "host/session.h"

/* The call is none of our business, and goes to the kernel as it is. */
#define SOCKET_AS_IS 1

/* Ports are moved to this one and above, which Linux does not hand out by itself. */
#define FIRST_SPARE_PORT 61000

/* This is the body of CALL_BIND and CALL_FIND_PORT. Its address is one for the real kernel. */
struct binding {
	struct endpoint endpoint;
	int protocol;
};

/* It returns a socket's option of SOL_SOCKET, or 0. */
int socket_option(int fd, int name);

/* It takes a program's address, and returns false if that is too long or absent. */
bool socket_address_take(struct socket_address *address, const void *given, socklen_t size);

/* These two return 0, SOCKET_AS_IS or -errno. The second readies a socket for listen(). */
int socket_bind(const struct process *process, int fd, const struct socket_address *address);
int socket_bind_if_unbound(const struct process *process, int fd);

/* If this quick test is false, socket_aim() would leave the address as it is. */
bool socket_may_aim(const struct socket_address *address);
/* This one leaves out the loopback, and takes a program's address. */
bool socket_is_for_fabric(const void *given, socklen_t size);
/* It makes `address` the one to connect to. It returns 0, SOCKET_AS_IS or -errno. */
int socket_aim(const struct process *process, int fd, struct socket_address *address);

/* A datagram's header is pointed at these. */
struct datagram_room {
	struct socket_address address;
	alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in_pktinfo))];
};

#define SOCKET_LOST 2 /* The datagram gets nowhere, which its sender is not told. */

/* It does the same for a message to `room->address`, and may return SOCKET_LOST too. */
int socket_aim_message(const struct process *process, int fd, struct msghdr *message,
                       struct datagram_room *room);

/* These turn an address that the real kernel has given into the one that the program should see. */
void socket_show_own(const struct process *process, int fd, struct socket_address *address);
void socket_show_peer(const struct process *process, int fd, struct socket_address *address);

/* It tells whether SO_BINDTODEVICE names an emulated interface. */
bool socket_device_is_ours(const struct process *process, const char *name, socklen_t size);

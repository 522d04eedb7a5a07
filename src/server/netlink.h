/* netlink.c carries a program's requests, and each protocol's file answers them. */
#pragma once

#include <libmnl/libmnl.h>

#include "server/connection.h"

#define NETLINK_MESSAGE_MAX 4096

struct netlink_request {
	const struct connection *connection;
	const struct nlmsghdr *header;
	bool is_dump;
};

struct netlink_buffer {
	alignas(uint64_t) char bytes[NETLINK_MESSAGE_MAX];
};

struct nlmsghdr *netlink_reply_start(struct netlink_buffer *buffer,
                                     const struct netlink_request *request, unsigned type);
void netlink_reply_send(const struct netlink_request *request, const struct nlmsghdr *reply);

/* Both send the replies to a request but for the last, and return 0 or -errno. */
int rdma_netlink_serve(const struct netlink_request *request);
int route_netlink_serve(const struct netlink_request *request);

/* It tells those who listen that the interface of a port has changed, come or gone. */
void route_netlink_announce(const struct server *server, const struct port *port);

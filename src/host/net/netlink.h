/*
 * A netlink socket for routes or for RDMA is a connection to the server, which speaks the kernel's
 * part. These functions make it show netlink's addresses.
 */
#pragma once

#include <linux/netlink.h>

#include "host/net/endpoint.h"
#include "host/session.h"

#define NETLINK_LABEL "netlink"

/* This is the body of CALL_OPEN_NETLINK. */
struct netlink_opening {
	int protocol;
	uint32_t port_id;
};

/* It takes socket()'s arguments. */
static inline bool netlink_is_ours(int domain, int protocol)
{
	return domain == AF_NETLINK && (protocol == NETLINK_ROUTE || protocol == NETLINK_RDMA);
}

/* The socket's address is the id of its process. It returns the socket or -errno. */
int netlink_connect(const struct session *session, int type, int protocol, pid_t process_id);
bool socket_is_netlink(int fd);

/* The kernel has the id 0. */
struct socket_address netlink_address(pid_t id);
/* These stand for bind(), and for setsockopt() at SOL_NETLINK. Both return 0 or -errno. */
int netlink_bind(int fd, const struct socket_address *address);
int netlink_set_option(int fd, int name, uint32_t value);

/* A message of this type, which netlink leaves unused, joins the groups in its sequence number. */
#define NETLINK_JOIN (NLMSG_MIN_TYPE - 1)

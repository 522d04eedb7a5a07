/* `rdma resource` counts and lists what programs and the kernel hold on an adapter. */
#pragma once

#include "server/netlink.h"

struct resource_request {
	const struct netlink_request *netlink;
	const struct node *node;
	unsigned device;      /* It numbers the adapter on its host. */
	uint32_t port_number; /* NONE stands for any. */
};

/* It adds the count of each kind to a reply. */
void resources_count(struct nlmsghdr *reply, const struct server *server, const struct node *node);

bool resources_are_asked_for(const struct nlmsghdr *header);
/* It sends a dump, or the one that the request names. It returns 0 or -errno. */
int resources_list(const struct resource_request *request);

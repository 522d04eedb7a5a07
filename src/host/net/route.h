/* A host has a route to each of its networks, and sends the rest through its management port. */
#pragma once

#include "host/net/interface.h"

struct host_route {
	struct interface from; /* For the host's own addresses, it is the one that has that. */
	bool is_local, has_gateway;
	bool is_open; /* Packets get to the address at present, and back. */
};

/*
 * Unless `source` is an address of the same network, any interface there may be chosen. One with
 * a path is preferred, and among those the one on the target's rail.
 */
struct host_route host_route_find(const struct fabric *fabric, const struct host *host,
                                  uint32_t source, uint32_t target);

/* It tells whether packets get from one to the other at present, and back. */
bool interfaces_have_path(const struct fabric *fabric, const struct interface *from,
                          const struct interface *to);

/* A host is off if all its adapters are. */
bool host_has_power(const struct fabric *fabric, const struct host *host);

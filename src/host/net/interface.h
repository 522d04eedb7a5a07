/*
 * A host's network interfaces follow from its adapters: the loopback, one for management, and one
 * for each port. sysfs, netlink, the ioctls and the preload's functions are all views of these.
 * IPv4 addresses are in the processor's byte order.
 */
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include "model/fabric.h"

#define LINK_ADDRESS_MAX 20

enum network_kind {
	NETWORK_NONE,
	NETWORK_LOOPBACK,
	NETWORK_MANAGEMENT,
	NETWORK_IPOIB,
	NETWORK_ROCE,
};

struct interface {
	char name[IF_NAMESIZE];
	unsigned index; /* The first is 1. */
	enum network_kind network;
	const struct host *host;
	const struct port *port; /* It is null for the first two. */
	bool is_gone, has_carrier;
	uint32_t address; /* It is 0 if the network has no room for one. */
	uint8_t prefix_length;
	struct gid link_local; /* Only that of a port has this IPv6 address. */
	unsigned flags, mtu, queue_length;
	uint16_t hardware_type;
	uint8_t link_bytes, link_address[LINK_ADDRESS_MAX], link_broadcast[LINK_ADDRESS_MAX];
};

#define INTERFACE_LOOPBACK   1
#define INTERFACE_MANAGEMENT 2

/* It is false past the last. The interface of an adapter that is off keeps its name and index. */
bool interface_by_index(const struct fabric *fabric, const struct host *host, unsigned index,
                        struct interface *interface);
/* It moves on to the next that is not gone. The first has an index above 0. */
bool interface_next(const struct fabric *fabric, const struct host *host,
                    struct interface *interface);

#define for_each_interface(it, fabric, host)                                                       \
	for (struct interface it = {}; interface_next(fabric, host, &(it));)

bool interface_by_name(const struct fabric *fabric, const struct host *host, const char *name,
                       struct interface *interface);
/* These two look on every host, and also find one that is gone. */
bool interface_by_address(const struct fabric *fabric, uint32_t address,
                          struct interface *interface);
bool interface_by_link_local(const struct fabric *fabric, struct gid address,
                             struct interface *interface);
struct interface interface_of_port(const struct fabric *fabric, const struct port *port);

/* It returns the prefix length of the interface's IPv6 address, or 0 if there is none. */
static inline unsigned interface_ipv6(const struct interface *interface, struct in6_addr *address)
{
	bool is_loopback = interface->network == NETWORK_LOOPBACK;

	gid_put(address->s6_addr, is_loopback ? (struct gid){ 0, 1 } : interface->link_local);
	return is_loopback ? 128 : interface->port ? 64 : 0;
}

static inline uint32_t interface_netmask(const struct interface *interface)
{
	return UINT32_MAX << (32 - interface->prefix_length);
}

static inline uint32_t interface_broadcast(const struct interface *interface)
{
	return interface->flags & IFF_BROADCAST ? interface->address | ~interface_netmask(interface)
	                                        : 0;
}

/* It returns 0 if the network has no room for the host. */
uint32_t host_address(const struct fabric *fabric, const struct host *host);
/* As on many clusters, a host's name with this suffix is that of its first port's interface. */
#define PORT_NAME_SUFFIX "-ib"
uint32_t host_port_address(const struct fabric *fabric, const struct host *host);
/* It takes either kind of name, and returns null for one that is not the fabric's. */
const struct host *host_by_network_name(const struct fabric *fabric, const char *name,
                                        uint32_t *address);
/* Other addresses are reached through this one, which stands for the real machine's network. */
uint32_t gateway_address(void);

/* It says to which of the fabric's networks an address belongs, or for null might belong. */
enum network_kind network_of(const struct fabric *fabric, uint32_t address);
/* Each address of those networks has an alias in 127/8, which the real kernel gets instead. */
uint32_t address_to_alias(uint32_t address);
/* It returns 0 for an address that is no alias. */
uint32_t address_from_alias(uint32_t alias);

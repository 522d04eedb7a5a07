/* libc's functions for interfaces would ask the real kernel, by calls that pass the wrappers by. */
#include <ifaddrs.h>
#include <netpacket/packet.h>
#include <stdlib.h>

#include "host/net/endpoint.h"
#include "host/net/interface.h"
#include "preload/libc.h"
#include "preload/session.h"

/* These come after <net/if.h>, whose names they then leave alone. */
#include <linux/if.h>
#include <linux/if_link.h>

/* Each interface has an entry for its link and one for its address. The loopback has ::1 too. */
struct entry {
	struct ifaddrs public;
	struct sockaddr_storage address, netmask, broadcast;
	struct rtnl_link_stats statistics;
	char name[IF_NAMESIZE];
};

static unsigned count_indexes(const struct session *session)
{
	unsigned count = INTERFACE_MANAGEMENT;

	for_each_adapter_of(node, &session->fabric, session->host)
		count += node->port_count;
	return count;
}

static struct entry *entry_start(struct entry **next, const struct interface *interface)
{
	struct entry *entry = (*next)++;

	entry->public = (struct ifaddrs){
		.ifa_next = &(*next)->public,
		.ifa_name = memcpy(entry->name, interface->name, sizeof(entry->name)),
		.ifa_flags = interface->flags | (interface->has_carrier ? IFF_LOWER_UP : 0),
	};
	return entry;
}

/* An IPoIB address runs on past the end of the struct, as it does in libc's list. */
static struct sockaddr *put_link(struct sockaddr_storage *room, const struct interface *interface,
                                 const uint8_t *bytes)
{
	struct sockaddr_ll link = { AF_PACKET, .sll_ifindex = (int)interface->index,
		                    .sll_hatype = interface->hardware_type,
		                    .sll_halen = interface->link_bytes };

	memcpy(mempcpy(room, &link, offsetof(struct sockaddr_ll, sll_addr)), bytes,
	       interface->link_bytes);
	return (struct sockaddr *)room;
}

static struct sockaddr *put_ip(struct sockaddr_storage *room, struct in6_addr ip)
{
	*room = endpoint_address(ip_is_v4(ip) ? AF_INET : AF_INET6, (struct endpoint){ ip }).room;
	return (struct sockaddr *)room;
}

static void add_link(struct entry *entry, const struct interface *interface)
{
	entry->public.ifa_addr = put_link(&entry->address, interface, interface->link_address);
	entry->public.ifa_broadaddr =
		put_link(&entry->broadcast, interface, interface->link_broadcast);
	entry->public.ifa_data = &entry->statistics;
}

static void add_address(struct entry *entry, const struct interface *interface)
{
	entry->public.ifa_addr = put_ip(&entry->address, ip_from_v4(interface->address));
	entry->public.ifa_netmask =
		put_ip(&entry->netmask, ip_from_v4(interface_netmask(interface)));
	entry->public.ifa_broadaddr =
		put_ip(&entry->broadcast,
	               ip_from_v4(interface_broadcast(interface) ?: interface->address));
}

static void add_ipv6_address(struct entry **next, const struct interface *interface)
{
	struct in6_addr ip, mask = {};
	unsigned length = interface_ipv6(interface, &ip);
	struct entry *entry = length ? entry_start(next, interface) : nullptr;

	if (!entry)
		return;
	memset(&mask, 0xff, length / 8);
	entry->public.ifa_addr = put_ip(&entry->address, ip);
	entry->public.ifa_netmask = put_ip(&entry->netmask, mask);
	if (interface->port)
		((struct sockaddr_in6 *)&entry->address)->sin6_scope_id = interface->index;
}

/* The list is one block, which libc's freeifaddrs() frees. */
WRAPPER int getifaddrs(struct ifaddrs **list)
{
	const struct session *session = session_get();
	struct entry *entries, *next;

	if (!session)
		return REAL(getifaddrs)(list);
	entries = next = calloc(3 * count_indexes(session), sizeof(*entries));
	if (!entries)
		return -1;
	for_each_interface(interface, &session->fabric, session->host)
		add_link(entry_start(&next, &interface), &interface);
	for_each_interface(interface, &session->fabric, session->host)
		if (interface.address)
			add_address(entry_start(&next, &interface), &interface);
	for_each_interface(interface, &session->fabric, session->host)
		add_ipv6_address(&next, &interface);
	next[-1].public.ifa_next = nullptr;
	*list = &entries->public;
	return 0;
}

WRAPPER struct if_nameindex *if_nameindex(void)
{
	const struct session *session = session_get();
	struct if_nameindex *list, *next;

	if (!session)
		return REAL(if_nameindex)();
	list = next = calloc(count_indexes(session) + 1, sizeof(*list));
	for_each_interface(interface, &session->fabric, session->host)
		if (list && (next->if_name = strdup(interface.name)))
			next++->if_index = interface.index;
	return list;
}

WRAPPER unsigned if_nametoindex(const char *name)
{
	const struct session *session = session_get();
	struct interface interface;

	if (!session)
		return REAL(if_nametoindex)(name);
	if (interface_by_name(&session->fabric, session->host, name, &interface))
		return interface.index;
	errno = ENODEV;
	return 0;
}

WRAPPER char *if_indextoname(unsigned index, char name[IF_NAMESIZE])
{
	const struct session *session = session_get();
	struct interface interface;

	if (!session)
		return REAL(if_indextoname)(index, name);
	if (interface_by_index(&session->fabric, session->host, index, &interface) &&
	    !interface.is_gone)
		return memcpy(name, interface.name, IF_NAMESIZE);
	errno = ENXIO;
	return nullptr;
}

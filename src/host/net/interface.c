#include "host/net/interface.h"

#include <limits.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "model/query/hosts.h"
#include "model/tables.h"
#include "net/address.h"
#include "wire/sa.h"

#define IPV4(a, b) ((uint32_t)(a) << 24 | (b) << 16)

#define MANAGEMENT_MAC         UINT64_C(0x02fab1000000)
#define IPOIB_QP               0x000102
#define EUI64_LOCAL_BIT        (UINT64_C(2) << 56)
#define ETHERNET_ADDRESS_BYTES 6

/* The first two lie in the range for benchmarks, where no real machine is. RoCE's is its GIDs'. */
static const struct range {
	uint32_t first, alias, size;
} ranges[] = {
	[NETWORK_MANAGEMENT] = { IPV4(198, 18), IPV4(127, 18), BIT(16) },
	[NETWORK_IPOIB] = { IPV4(198, 19), IPV4(127, 19), BIT(16) },
	[NETWORK_ROCE] = { IPV4(10, 0), IPV4(127, 10), BIT(19) },
};

#define for_each_range(it)                                                                         \
	for (auto it = ranges + NETWORK_MANAGEMENT; (it) < ranges + ARRAY_SIZE(ranges); (it)++)

/* RoCE's network is as small as may be, since it hides real machines in 10/8. */
static uint32_t network_size(const struct fabric *fabric, enum network_kind network)
{
	if (network != NETWORK_ROCE || !fabric)
		return ranges[network].size;
	if (node_layer(&fabric->nodes[fabric->size.nodes - 1])->has_manager)
		return 0;
	return MIN(2U << top_bit(MAX(fabric->size.end_ports + 2, 128)), ranges[network].size);
}

/* The last two addresses are for the gateway and for broadcasts. */
static uint32_t nth_address(const struct fabric *fabric, enum network_kind network, uint32_t n)
{
	return n + 3 < network_size(fabric, network) ? ranges[network].first + n + 1 : 0;
}

uint32_t host_address(const struct fabric *fabric, const struct host *host)
{
	return nth_address(fabric, NETWORK_MANAGEMENT, (uint32_t)(host - fabric->hosts));
}

uint32_t host_port_address(const struct fabric *fabric, const struct host *host)
{
	struct interface first;

	return interface_by_index(fabric, host, INTERFACE_MANAGEMENT + 1, &first) ? first.address
	                                                                          : 0;
}

const struct host *host_by_network_name(const struct fabric *fabric, const char *name,
                                        uint32_t *address)
{
	const struct host *host = lookup_hostname(fabric, name);
	int stem = (int)(strchrnul(name, '.') - name) - (int)strlen(PORT_NAME_SUFFIX);
	char own[HOST_NAME_MAX + 1];

	*address = host ? host_address(fabric, host) : 0;
	if (host || stem < 1 || stem > HOST_NAME_MAX ||
	    strncasecmp(name + stem, PORT_NAME_SUFFIX, strlen(PORT_NAME_SUFFIX)) != 0)
		return host;
	snprintf(own, sizeof(own), "%.*s", stem, name);
	host = lookup_hostname(fabric, own);
	*address = host ? host_port_address(fabric, host) : 0;
	return host;
}

uint32_t gateway_address(void)
{
	return ranges[NETWORK_MANAGEMENT].first + ranges[NETWORK_MANAGEMENT].size - 2;
}

enum network_kind network_of(const struct fabric *fabric, uint32_t address)
{
	for_each_range(range)
		if (address - range->first < network_size(fabric, range - ranges))
			return range - ranges;
	return NETWORK_NONE;
}

uint32_t address_to_alias(uint32_t address)
{
	const struct range *range = &ranges[network_of(nullptr, address)];

	return address - range->first + range->alias;
}

uint32_t address_from_alias(uint32_t alias)
{
	for_each_range(range)
		if (alias - range->alias < range->size)
			return alias - range->alias + range->first;
	return 0;
}

static void be_ethernet(struct interface *interface, uint64_t mac, unsigned mtu)
{
	interface->hardware_type = ARPHRD_ETHER;
	interface->link_bytes = ETHERNET_ADDRESS_BYTES;
	interface->mtu = mtu;
	bits_put(interface->link_address, 0, 8 * ETHERNET_ADDRESS_BYTES, mac);
	memset(interface->link_broadcast, 0xff, ETHERNET_ADDRESS_BYTES);
}

static void put_ipoib_address(uint8_t *bytes, uint32_t qp, struct gid gid)
{
	bits_put(bytes, 0, 32, qp);
	bits_put(bytes + 4, 0, 64, gid.prefix);
	bits_put(bytes + 12, 0, 64, gid.guid);
}

static void be_ipoib(const struct fabric *fabric, struct interface *interface)
{
	struct gid gid = port_gid(fabric, interface->port, 0);
	uint16_t pkey = *pkey_table(fabric, interface->port) | PKEY_FULL_MEMBER;

	interface->hardware_type = ARPHRD_INFINIBAND;
	interface->link_bytes = LINK_ADDRESS_MAX;
	interface->mtu = 2044;
	interface->queue_length = 256;
	put_ipoib_address(interface->link_address, IPOIB_QP, gid);
	put_ipoib_address(interface->link_broadcast, 0xffffff, ipoib_broadcast_gid(pkey));
}

static struct interface start(const struct fabric *fabric, const struct host *host, unsigned index,
                              enum network_kind network, bool has_carrier)
{
	return (struct interface){
		.index = index,
		.network = network,
		.host = host,
		.has_carrier = has_carrier,
		.prefix_length = 32 - top_bit(network_size(fabric, network)),
		.flags = IFF_UP | IFF_BROADCAST | IFF_MULTICAST | (has_carrier ? IFF_RUNNING : 0),
		.queue_length = 1000,
	};
}

/* RoCE's first GID is that address already. */
static struct gid link_local_of(const struct fabric *fabric, const struct port *port)
{
	return (struct gid){ GID_PREFIX_DEFAULT,
		             port_gid(fabric, port, 0).guid |
		                     (port_layer(port)->has_manager ? EUI64_LOCAL_BIT : 0) };
}

/* An Ethernet port is named by its place on the bus, as udev would. 4011 is the PCI domain. */
static struct interface describe_port(const struct fabric *fabric, const struct host *host,
                                      unsigned index, const struct port *port,
                                      unsigned ipoib_before)
{
	const struct node *node = port_node(fabric, port);
	struct interface interface = start(
		fabric, host, index, port_layer(port)->has_manager ? NETWORK_IPOIB : NETWORK_ROCE,
		port->state == PORT_ACTIVE);

	interface.port = port;
	interface.is_gone = node->faults.is_off;
	interface.address = nth_address(fabric, interface.network, port->end_port);
	interface.link_local = link_local_of(fabric, port);
	if (interface.network == NETWORK_IPOIB) {
		snprintf(interface.name, sizeof(interface.name), "ib%u", ipoib_before);
		be_ipoib(fabric, &interface);
	} else {
		snprintf(interface.name, sizeof(interface.name), "enP4011p%us%u",
		         1 + adapter_ordinal(fabric, node), port->number - 1);
		be_ethernet(&interface, mac_of(port_end(fabric, port)->lid), 9000);
	}
	return interface;
}

/* It finds the interface that has either the index or the port. */
static bool find_port(const struct fabric *fabric, const struct host *host, unsigned index,
                      const struct port *wanted, struct interface *interface)
{
	unsigned at = INTERFACE_MANAGEMENT, ipoib_before = 0;

	for_each_adapter_of(node, fabric, host) {
		for_each_port_of(port, fabric, node) {
			if (!node_is_switch(node) && (++at == index || port == wanted)) {
				*interface = describe_port(fabric, host, at, port, ipoib_before);
				return true;
			}
			ipoib_before += port_layer(port)->has_manager;
		}
	}
	return false;
}

bool interface_by_index(const struct fabric *fabric, const struct host *host, unsigned index,
                        struct interface *interface)
{
	if (index == INTERFACE_LOOPBACK) {
		*interface = (struct interface){
			"lo",
			index,
			NETWORK_LOOPBACK,
			host,
			.has_carrier = true,
			.address = INADDR_LOOPBACK,
			.prefix_length = 8,
			.flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING,
			.mtu = 65536,
			.queue_length = 1000,
			.hardware_type = ARPHRD_LOOPBACK,
			.link_bytes = ETHERNET_ADDRESS_BYTES,
		};
	} else if (index == INTERFACE_MANAGEMENT) {
		*interface = start(fabric, host, index, NETWORK_MANAGEMENT, true);
		strcpy(interface->name, "eth0");
		interface->address = host_address(fabric, host);
		be_ethernet(interface, MANAGEMENT_MAC + (host - fabric->hosts) + 1, 1500);
	} else {
		return find_port(fabric, host, index, nullptr, interface);
	}
	return true;
}

bool interface_next(const struct fabric *fabric, const struct host *host,
                    struct interface *interface)
{
	while (interface_by_index(fabric, host, interface->index + 1, interface))
		if (!interface->is_gone)
			return true;
	return false;
}

bool interface_by_name(const struct fabric *fabric, const struct host *host, const char *name,
                       struct interface *interface)
{
	for (interface->index = 0; interface_next(fabric, host, interface);)
		if (!strncmp(interface->name, name, IF_NAMESIZE))
			return true;
	return false;
}

struct interface interface_of_port(const struct fabric *fabric, const struct port *port)
{
	struct interface interface = {};

	find_port(fabric, node_machine(fabric, port_node(fabric, port)), 0, port, &interface);
	return interface;
}

/* End ports are numbered in the order of the ports. An adapter's port 0 belongs to none. */
static const struct port *port_of_end(const struct fabric *fabric, uint32_t end_port)
{
	uint32_t low = 0, high = fabric->size.nodes;

	while (high - low > 1) {
		uint32_t middle = (low + high) / 2;

		*(node_port(fabric, &fabric->nodes[middle], 1)->end_port > end_port ? &high
		                                                                    : &low) =
			middle;
	}
	for_each_end_port_of(port, fabric, &fabric->nodes[low])
		if (port->end_port == end_port)
			return port;
	return nullptr;
}

bool interface_by_address(const struct fabric *fabric, uint32_t address,
                          struct interface *interface)
{
	enum network_kind network = network_of(fabric, address);
	uint32_t n = address - ranges[network].first - 1;
	const struct port *port = network > NETWORK_MANAGEMENT ? port_of_end(fabric, n) : nullptr;

	*interface = port ? interface_of_port(fabric, port) : (struct interface){};
	if (network == NETWORK_MANAGEMENT && n < fabric->size.hosts)
		interface_by_index(fabric, &fabric->hosts[n], INTERFACE_MANAGEMENT, interface);
	return interface->index && interface->address == address;
}

bool interface_by_link_local(const struct fabric *fabric, struct gid address,
                             struct interface *interface)
{
	for_each_port(port, fabric) {
		if (node_is_switch(port_node(fabric, port)) || !port->number ||
		    !gid_equal(link_local_of(fabric, port), address))
			continue;
		*interface = interface_of_port(fabric, port);
		return true;
	}
	return false;
}

/* These files show a host's network interfaces, in /sys and in /proc/net. */
#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <net/route.h>
#include <string.h>

#include "host/net/interface.h"
#include "host/sysfs/attribute.h"
#include "model/tables.h"

static struct interface interface_of(const struct sysfs_file *file)
{
	struct interface interface;

	interface_by_index(file->fabric, file->host, file->interface, &interface);
	return interface;
}

static int show_bytes(const uint8_t *bytes, unsigned count, char *text)
{
	for (unsigned i = 0; i < count; i++)
		sprintf(text + 3 * i, "%02x%c", bytes[i], i + 1 < count ? ':' : '\n');
	return 3 * (int)count;
}

static int show_address(const struct sysfs_file *file, char *text)
{
	struct interface interface = interface_of(file);

	return show_bytes(interface.link_address, interface.link_bytes, text);
}

static int show_broadcast(const struct sysfs_file *file, char *text)
{
	struct interface interface = interface_of(file);

	return show_bytes(interface.link_broadcast, interface.link_bytes, text);
}

SHOWS(show_address_length, "%u\n", interface_of(file).link_bytes);
SHOWS(show_carrier, "%u\n", interface_of(file).has_carrier);
SHOWS(show_flags, "0x%x\n", interface_of(file).flags & ~IFF_RUNNING);
SHOWS(show_index, "%u\n", file->interface);
SHOWS(show_mtu, "%u\n", interface_of(file).mtu);
SHOWS(show_queue_length, "%u\n", interface_of(file).queue_length);
SHOWS(show_type, "%u\n", interface_of(file).hardware_type);
SHOWS(show_port, "%u\n", file->port ? file->port->number - 1 : 0);
SHOWS(show_id, "0x%x\n", interface_of(file).network == NETWORK_IPOIB ? file->port->number - 1 : 0);
SHOWS(show_uevent, "INTERFACE=%s\nIFINDEX=%u\n", interface_of(file).name, file->interface);
SHOWS(show_state, "%s\n",
      file->interface == INTERFACE_LOOPBACK ? "unknown"
      : interface_of(file).has_carrier      ? "up"
                                            : "down");
SHOWS(show_speed, "%d\n",
      !file->port                      ? 1000
      : interface_of(file).has_carrier ? (int)rate_nominal_mbps(rate_as_ib(file->port->rate))
                                       : -1);
SHOWS(show_duplex, "%s\n", interface_of(file).has_carrier ? "full" : "unknown");
SHOWS(show_pkey, "0x%04x\n", *pkey_table(file->fabric, file->port) | PKEY_FULL_MEMBER);
SHOWS(show_mode, "datagram\n");
SHOWS(show_zero, "0\n");
SHOWS(to_class, "/sys/class/net");

static bool has_cable(const struct sysfs_file *file)
{
	return file->interface != INTERFACE_LOOPBACK;
}

static bool is_ipoib(const struct sysfs_file *file)
{
	return interface_of(file).network == NETWORK_IPOIB;
}

/* These are in the order of /proc/net/dev. Sockets move none of them. */
static const char *const statistics[] = {
	"rx_bytes",       "rx_packets",      "rx_errors",         "rx_dropped",
	"rx_fifo_errors", "rx_frame_errors", "rx_compressed",     "multicast",
	"tx_bytes",       "tx_packets",      "tx_errors",         "tx_dropped",
	"tx_fifo_errors", "collisions",      "tx_carrier_errors", "tx_compressed",
};

static unsigned count_statistics(const struct sysfs_file *)
{
	return ARRAY_SIZE(statistics);
}

static const char *label_statistic(const struct sysfs_file *file, char *)
{
	return statistics[file->index];
}

static void print_statistics(const struct sysfs_file *file, FILE *out)
{
	fputs("Inter-|   Receive                                                |  Transmit\n"
	      " face |bytes    packets errs drop fifo frame compressed multicast"
	      "|bytes    packets errs drop fifo colls carrier compressed\n",
	      out);
	for_each_interface(interface, file->fabric, file->host) {
		fprintf(out, "%6s:", interface.name);
		for (unsigned i = 0; i < ARRAY_SIZE(statistics); i++)
			fprintf(out, " %6u", 0);
		fputc('\n', out);
	}
}

static void print_route(FILE *out, const char *name, uint32_t network, uint32_t mask,
                        uint32_t gateway)
{
	fprintf(out, "%s\t%08X\t%08X\t%04X\t0\t0\t0\t%08X\t0\t0\t0\n", name, htonl(network),
	        htonl(gateway), RTF_UP | (gateway ? RTF_GATEWAY : 0), htonl(mask));
}

static void print_routes(const struct sysfs_file *file, FILE *out)
{
	fputs("Iface\tDestination\tGateway "
	      "\tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n",
	      out);
	for_each_interface(interface, file->fabric, file->host) {
		uint32_t mask = interface_netmask(&interface);

		if (interface.network == NETWORK_MANAGEMENT)
			print_route(out, interface.name, 0, 0, gateway_address());
		if (interface.network != NETWORK_LOOPBACK && interface.address)
			print_route(out, interface.name, interface.address & mask, mask, 0);
	}
}

/* A line has the address, the interface, and the address's prefix length, scope and flags. */
static void print_ipv6_addresses(const struct sysfs_file *file, FILE *out)
{
	for_each_interface(interface, file->fabric, file->host) {
		struct in6_addr ip;
		unsigned length = interface_ipv6(&interface, &ip);
		struct gid bits = gid_get(ip.s6_addr);

		if (length)
			fprintf(out, "%016" PRIx64 "%016" PRIx64 " %02x %02x %s 80 %8s\n",
			        bits.prefix, bits.guid, interface.index, length,
			        interface.port ? "20" : "10", interface.name);
	}
}

/* clang-format off */
const struct sysfs_attribute sysfs_interface_attributes[] = {
	VALUE("address",      show_address),
	VALUE("addr_len",     show_address_length),
	VALUE("broadcast",    show_broadcast),
	VALUE("carrier",      show_carrier),
	VALUE("dev_id",       show_id),
	VALUE("dev_port",     show_port),
	VALUE("dormant",      show_zero),
	VALUE("flags",        show_flags),
	VALUE("ifindex",      show_index),
	VALUE("iflink",       show_index),
	VALUE("link_mode",    show_zero),
	VALUE("mtu",          show_mtu),
	VALUE("operstate",    show_state),
	VALUE("tx_queue_len", show_queue_length),
	VALUE("type",         show_type),
	VALUE("uevent",       show_uevent),
	VALUE("speed",        show_speed,        .exists = has_cable),
	VALUE("duplex",       show_duplex,       .exists = has_cable),
	VALUE("mode",         show_mode,         .exists = is_ipoib),
	VALUE("pkey",         show_pkey,         .exists = is_ipoib),
	LINK("device",        sysfs_show_parent, .exists = sysfs_has_function),
	LINK("subsystem",     to_class),
	TABLE("statistics",   show_zero, count_statistics, .label = label_statistic),
	{},
};

const struct sysfs_attribute sysfs_net_files[] = {
	TEXT("dev",      print_statistics),
	TEXT("route",    print_routes),
	TEXT("if_inet6", print_ipv6_addresses),
	{},
};

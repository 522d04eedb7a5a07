/* `ip`, libnl and Go read a host's interfaces, addresses and routes through route netlink. */
#include <arpa/inet.h>
#include <errno.h>
#include <utlist.h>

#include "host/net/route.h"
#include "server/netlink.h"

/* These come after <net/if.h>, whose names they then leave alone. */
#include <linux/if.h>
#include <linux/rtnetlink.h>

#define FOREVER           UINT32_MAX
#define TYPES_PER_SUBJECT 4

#define PUT_HEADER(type, ...)                                                                      \
	(*(type *)mnl_nlmsg_put_extra_header(reply, sizeof(type)) = (type){ __VA_ARGS__ })

struct request {
	const struct netlink_request *netlink;
	const struct fabric *fabric;
	const struct host *host;
	/* Each request's header starts with the family. Old programs send no more than that. */
	union {
		uint8_t family;
		struct ifinfomsg link;
		struct ifaddrmsg address;
		struct rtmsg route;
	};
	const struct nlattr *attributes[IFLA_IFNAME + 1]; /* No higher one is needed. */
};

static int take_attribute(const struct nlattr *attribute, void *context)
{
	struct request *request = context;

	if (mnl_attr_get_type(attribute) < ARRAY_SIZE(request->attributes))
		request->attributes[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

static void parse(struct request *request, size_t header_size)
{
	const struct nlmsghdr *message = request->netlink->header;

	memcpy(&request->link, mnl_nlmsg_get_payload(message),
	       MIN(mnl_nlmsg_get_payload_len(message), header_size));
	if (mnl_nlmsg_get_payload_len(message) > header_size)
		mnl_attr_parse(message, header_size, take_attribute, request);
}

static uint32_t number_of(const struct request *request, unsigned type)
{
	const struct nlattr *attribute = request->attributes[type];

	return attribute && !mnl_attr_validate(attribute, MNL_TYPE_U32)
	               ? mnl_attr_get_u32(attribute)
	               : 0;
}

static bool wants(const struct request *request, unsigned family)
{
	return request->family == AF_UNSPEC || request->family == family;
}

static void put_address(struct nlmsghdr *reply, unsigned type, uint32_t address)
{
	if (address)
		mnl_attr_put_u32(reply, type, htonl(address));
}

static void send_link(const struct netlink_request *request, const struct interface *interface)
{
	struct netlink_buffer buffer;
	struct nlmsghdr *reply = netlink_reply_start(
		&buffer, request, interface->is_gone ? RTM_DELLINK : RTM_NEWLINK);
	bool is_loopback = interface->network == NETWORK_LOOPBACK;

	PUT_HEADER(struct ifinfomsg, .ifi_type = interface->hardware_type,
	           .ifi_index = (int)interface->index,
	           .ifi_flags = interface->flags | (interface->has_carrier ? IFF_LOWER_UP : 0));
	mnl_attr_put_strz(reply, IFLA_IFNAME, interface->name);
	mnl_attr_put_u32(reply, IFLA_TXQLEN, interface->queue_length);
	mnl_attr_put_u8(reply, IFLA_OPERSTATE,
	                is_loopback              ? IF_OPER_UNKNOWN
	                : interface->has_carrier ? IF_OPER_UP
	                                         : IF_OPER_DOWN);
	mnl_attr_put_u8(reply, IFLA_LINKMODE, IF_LINK_MODE_DEFAULT);
	mnl_attr_put_u32(reply, IFLA_MTU, interface->mtu);
	mnl_attr_put_u32(reply, IFLA_GROUP, 0);
	mnl_attr_put_u8(reply, IFLA_CARRIER, interface->has_carrier);
	mnl_attr_put_strz(reply, IFLA_QDISC, is_loopback ? "noqueue" : "mq");
	mnl_attr_put(reply, IFLA_ADDRESS, interface->link_bytes, interface->link_address);
	mnl_attr_put(reply, IFLA_BROADCAST, interface->link_bytes, interface->link_broadcast);
	mnl_attr_put(reply, IFLA_STATS64, sizeof(struct rtnl_link_stats64),
	             &(struct rtnl_link_stats64){});
	if (interface->network == NETWORK_IPOIB) {
		struct nlattr *details = mnl_attr_nest_start(reply, IFLA_LINKINFO);

		/* iproute2 does not know the flag that libmnl has put here. */
		details->nla_type = IFLA_LINKINFO;
		mnl_attr_put_strz(reply, IFLA_INFO_KIND, "ipoib");
		mnl_attr_nest_end(reply, details);
	}
	netlink_reply_send(request, reply);
}

static int get_links(struct request *request)
{
	const struct nlattr *name;
	int result = request->netlink->is_dump ? 0 : -ENODEV;

	parse(request, sizeof(request->link));
	name = request->attributes[IFLA_IFNAME];
	for_each_interface(interface, request->fabric, request->host) {
		if (request->netlink->is_dump || request->link.ifi_index == (int)interface.index ||
		    (name && !mnl_attr_validate(name, MNL_TYPE_NUL_STRING) &&
		     !strcmp(mnl_attr_get_str(name), interface.name))) {
			send_link(request->netlink, &interface);
			result = 0;
		}
	}
	return result;
}

static void send_address(const struct request *request, const struct interface *interface,
                         unsigned family)
{
	struct netlink_buffer buffer;
	struct nlmsghdr *reply = netlink_reply_start(&buffer, request->netlink, RTM_NEWADDR);
	struct in6_addr ipv6;
	unsigned ipv6_length = interface_ipv6(interface, &ipv6);

	if (!wants(request, family) || !(family == AF_INET ? interface->address : ipv6_length))
		return;
	PUT_HEADER(struct ifaddrmsg, family,
	           family == AF_INET ? interface->prefix_length : ipv6_length, IFA_F_PERMANENT,
	           interface->network == NETWORK_LOOPBACK ? RT_SCOPE_HOST
	           : family == AF_INET                    ? RT_SCOPE_UNIVERSE
	                                                  : RT_SCOPE_LINK,
	           interface->index);
	if (family == AF_INET) {
		put_address(reply, IFA_ADDRESS, interface->address);
		put_address(reply, IFA_LOCAL, interface->address);
		put_address(reply, IFA_BROADCAST, interface_broadcast(interface));
		mnl_attr_put_strz(reply, IFA_LABEL, interface->name);
	} else {
		mnl_attr_put(reply, IFA_ADDRESS, sizeof(ipv6), &ipv6);
	}
	mnl_attr_put(reply, IFA_CACHEINFO, sizeof(struct ifa_cacheinfo),
	             &(struct ifa_cacheinfo){ FOREVER, FOREVER });
	netlink_reply_send(request->netlink, reply);
}

static int get_addresses(struct request *request)
{
	parse(request, sizeof(request->address));
	for_each_interface(interface, request->fabric, request->host)
		send_address(request, &interface, AF_INET);
	for_each_interface(interface, request->fabric, request->host)
		send_address(request, &interface, AF_INET6);
	return 0;
}

static void send_route(const struct request *request, const struct host_route *route,
                       uint32_t target, unsigned prefix_length)
{
	struct netlink_buffer buffer;
	struct nlmsghdr *reply = netlink_reply_start(&buffer, request->netlink, RTM_NEWROUTE);
	bool is_direct = request->netlink->is_dump && !route->has_gateway;

	PUT_HEADER(struct rtmsg, AF_INET, prefix_length, .rtm_table = RT_TABLE_MAIN,
	           .rtm_protocol = is_direct ? RTPROT_KERNEL : RTPROT_BOOT,
	           .rtm_scope = is_direct ? RT_SCOPE_LINK : RT_SCOPE_UNIVERSE,
	           .rtm_type = route->is_local ? RTN_LOCAL : RTN_UNICAST,
	           .rtm_flags = route->from.has_carrier ? 0 : RTNH_F_LINKDOWN);
	mnl_attr_put_u32(reply, RTA_TABLE, RT_TABLE_MAIN);
	put_address(reply, RTA_DST, target);
	put_address(reply, RTA_GATEWAY, route->has_gateway ? gateway_address() : 0);
	put_address(reply, RTA_PREFSRC, route->from.address);
	mnl_attr_put_u32(reply, RTA_OIF, route->is_local ? INTERFACE_LOOPBACK : route->from.index);
	netlink_reply_send(request->netlink, reply);
}

static int get_routes(struct request *request)
{
	parse(request, sizeof(request->route));
	if (!wants(request, AF_INET))
		return request->netlink->is_dump ? 0 : -ENETUNREACH;
	if (!request->netlink->is_dump) {
		uint32_t target = ntohl(number_of(request, RTA_DST));
		struct host_route route = host_route_find(
			request->fabric, request->host, ntohl(number_of(request, RTA_SRC)), target);

		send_route(request, &route, target, 32);
		return 0;
	}
	for_each_interface(interface, request->fabric, request->host) {
		if (interface.network == NETWORK_MANAGEMENT)
			send_route(request, &(struct host_route){ interface, .has_gateway = true },
			           0, 0);
		if (interface.network != NETWORK_LOOPBACK && interface.address)
			send_route(request, &(struct host_route){ interface },
			           interface.address & interface_netmask(&interface),
			           interface.prefix_length);
	}
	return 0;
}

int route_netlink_serve(const struct netlink_request *netlink)
{
	struct request request = { netlink, netlink->connection->server->fabric,
		                   netlink->connection->host };
	unsigned type = netlink->header->nlmsg_type;

	if (type == RTM_GETLINK)
		return get_links(&request);
	if (type == RTM_GETADDR)
		return netlink->is_dump ? get_addresses(&request) : -EOPNOTSUPP;
	if (type == RTM_GETROUTE)
		return get_routes(&request);
	/* Types come in fours. There are no neighbours, rules or the like, and nothing can be set.
	 */
	if (type % TYPES_PER_SUBJECT != RTM_GETLINK % TYPES_PER_SUBJECT)
		return -EPERM;
	return netlink->is_dump ? 0 : -EOPNOTSUPP;
}

void route_netlink_announce(const struct server *server, const struct port *port)
{
	const struct node *node = port_node(server->fabric, port);
	struct connection *listener;

	LL_FOREACH2(server->link_listeners, listener, netlink.next_listener)
	{
		if (node->host == listener->host - server->fabric->hosts) {
			struct interface interface = interface_of_port(server->fabric, port);

			send_link(&(struct netlink_request){ listener }, &interface);
		}
	}
}

/* An endpoint is an address and a port of either family, with IPv4 mapped into IPv6. */
#pragma once

#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>

#include "host/net/interface.h"

struct socket_address {
	socklen_t size;
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_storage room;
	};
};

struct endpoint {
	struct in6_addr ip;
	uint16_t port;
};

static inline struct in6_addr ip_from_v4(uint32_t address)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), htonl(address) } };
}

static inline bool ip_is_v4(struct in6_addr ip)
{
	return IN6_IS_ADDR_V4MAPPED(&ip);
}

/* It returns 0 for an IPv6 address. */
static inline uint32_t ip_to_v4(struct in6_addr ip)
{
	return ip_is_v4(ip) ? ntohl(ip.s6_addr32[3]) : 0;
}

static inline bool ip_is_any(struct in6_addr ip)
{
	return IN6_IS_ADDR_UNSPECIFIED(&ip) || (ip_is_v4(ip) && !ip_to_v4(ip));
}

static inline bool ip_is_localhost(struct in6_addr ip)
{
	return IN6_IS_ADDR_LOOPBACK(&ip) || (ip_to_v4(ip) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET &&
	                                     !address_from_alias(ip_to_v4(ip)));
}

/* It returns false for any other family. */
static inline bool endpoint_read(const struct socket_address *address, struct endpoint *endpoint)
{
	bool is_v4 = address->size >= sizeof(address->v4) && address->any.sa_family == AF_INET;

	*endpoint = (struct endpoint){ is_v4 ? ip_from_v4(ntohl(address->v4.sin_addr.s_addr))
		                             : address->v6.sin6_addr,
		                       ntohs(address->v4.sin_port) };
	return is_v4 || (address->size >= offsetof(struct sockaddr_in6, sin6_scope_id) &&
	                 address->any.sa_family == AF_INET6);
}

/* The address keeps its family. */
static inline void endpoint_write(struct socket_address *address, struct endpoint endpoint)
{
	address->v4.sin_port = htons(endpoint.port);
	if (address->any.sa_family == AF_INET)
		address->v4.sin_addr.s_addr = endpoint.ip.s6_addr32[3];
	else
		address->v6.sin6_addr = endpoint.ip;
}

static inline struct socket_address endpoint_address(int family, struct endpoint endpoint)
{
	struct socket_address address = {
		family == AF_INET ? sizeof(address.v4) : sizeof(address.v6),
		.room.ss_family = family,
	};

	endpoint_write(&address, endpoint);
	return address;
}

/* rdma_cm takes addresses of three families: IPv4, IPv6, and InfiniBand's own, which has a GID. */
#pragma once

#include <netinet/in.h>

#include "wire/packet.h"

/* The kernel's user headers lack this one. Its numbers are in network order. */
struct ib_socket_address {
	sa_family_t family;
	uint16_t pkey;
	uint32_t flow_info;
	uint8_t gid[16];
	uint64_t service_id, service_mask, scope_id;
};

union cm_address {
	struct ib_socket_address ib;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	sa_family_t family;
};

/* It returns 0 for any other family. */
size_t cm_address_size(const union cm_address *address);
/* It reads an address from `room` bytes, and gives family 0 unless one fits there. */
union cm_address cm_address_read(const void *bytes, size_t room);
/* It makes one with no port. IPv4 takes the last four bytes. */
union cm_address cm_address_make(sa_family_t family, struct gid gid);

/* It gives an address of any family as a GID, in the way that RoCE does. */
struct gid cm_address_gid(const union cm_address *address);
uint16_t cm_address_port(const union cm_address *address);
void cm_address_set_port(union cm_address *address, uint16_t port);

bool cm_address_is_zero(const union cm_address *address);
/* The wildcard and the loopback addresses belong to no adapter. */
bool cm_address_is_any(const union cm_address *address);
bool cm_address_is_link_local(const union cm_address *address);
/* It ignores the ports. */
bool cm_address_equal(const union cm_address *a, const union cm_address *b);

struct address_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

struct address_text cm_address_text(const union cm_address *address);

#include "host/cm/address.h"

#include <arpa/inet.h>
#include <stdio.h>

size_t cm_address_size(const union cm_address *address)
{
	return address->family == AF_INET    ? sizeof(address->v4)
	       : address->family == AF_INET6 ? sizeof(address->v6)
	       : address->family == AF_IB    ? sizeof(address->ib)
	                                     : 0;
}

union cm_address cm_address_read(const void *bytes, size_t room)
{
	union cm_address address = {};
	size_t size;

	memcpy(&address.family, bytes, sizeof(address.family));
	size = cm_address_size(&address);
	address.family = 0;
	if (size <= room)
		memcpy(&address, bytes, size);
	return address;
}

union cm_address cm_address_make(sa_family_t family, struct gid gid)
{
	union cm_address address = { .ib.family = family };

	if (family == AF_INET)
		address.v4.sin_addr.s_addr = htonl((uint32_t)gid.guid);
	else
		gid_put(family == AF_IB ? address.ib.gid : address.v6.sin6_addr.s6_addr, gid);
	return address;
}

struct gid cm_address_gid(const union cm_address *address)
{
	if (address->family == AF_INET)
		return gid_of_ipv4(ntohl(address->v4.sin_addr.s_addr));
	return gid_get(address->family == AF_IB ? address->ib.gid : address->v6.sin6_addr.s6_addr);
}

uint16_t cm_address_port(const union cm_address *address)
{
	if (address->family == AF_IB)
		return (uint16_t)be64toh(address->ib.service_id & address->ib.service_mask);
	return ntohs(address->v4.sin_port);
}

void cm_address_set_port(union cm_address *address, uint16_t port)
{
	if (address->family != AF_IB) {
		address->v4.sin_port = htons(port);
		return;
	}
	address->ib.service_id =
		(address->ib.service_id & address->ib.service_mask) | htobe64(port);
	address->ib.service_mask = UINT64_MAX;
}

bool cm_address_is_zero(const union cm_address *address)
{
	return gid_equal(cm_address_gid(address),
	                 address->family == AF_INET ? gid_of_ipv4(INADDR_ANY) : (struct gid){});
}

bool cm_address_is_any(const union cm_address *address)
{
	struct gid gid = cm_address_gid(address);

	return cm_address_is_zero(address) ||
	       (address->family == AF_INET
	                ? (uint32_t)gid.guid >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
	                : gid_equal(gid, (struct gid){ 0, 1 }));
}

bool cm_address_is_link_local(const union cm_address *address)
{
	return address->family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->v6.sin6_addr);
}

bool cm_address_equal(const union cm_address *a, const union cm_address *b)
{
	return a->family == b->family && gid_equal(cm_address_gid(a), cm_address_gid(b));
}

struct address_text cm_address_text(const union cm_address *address)
{
	bool is_v4 = address->family == AF_INET;
	struct address_text result;
	char ip[INET6_ADDRSTRLEN];
	uint8_t bytes[16];

	gid_put(bytes, cm_address_gid(address));
	inet_ntop(is_v4 ? AF_INET : AF_INET6, bytes + (is_v4 ? 12 : 0), ip, sizeof(ip));
	snprintf(result.text, sizeof(result.text), is_v4 ? "%s:%u" : "[%s]:%u", ip,
	         cm_address_port(address));
	return result;
}

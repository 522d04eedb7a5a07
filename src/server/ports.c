/*
 * The first host to bind a port gets that real port, so that 127.0.0.1 reaches it from outside the
 * fabric too. Others get a spare one.
 */
#include "server/ports.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "base/direct.h"
#include "host/net/interface.h"

#define SPARE_PORTS (UINT16_MAX + 1 - FIRST_SPARE_PORT)

static bool is_open(struct port_claim *claim)
{
	char path[48], text[256];

	if (claim->watch < 0)
		return false;
	sprintf(path, "/proc/self/fdinfo/%d", claim->watch);
	if (strstr(direct_read_text(path, text, sizeof(text)), "tfd:"))
		return true;
	close(claim->watch);
	claim->watch = -1;
	return false;
}

static void sweep(struct ports *ports)
{
	struct port_claim *end = ports->claims.items;

	array_for_each(claim, &ports->claims)
		if (is_open(claim))
			*end++ = *claim;
	ports->claims.count = end - ports->claims.items;
	ports->sweep_at = 2 * ports->claims.count + 16;
}

static bool takes(const struct port_claim *claim, struct in6_addr ip)
{
	struct in6_addr own = claim->binding.endpoint.ip;

	if (!ip_is_any(own))
		return IN6_ARE_ADDR_EQUAL(&own, &ip);
	return ip_is_v4(own) ? ip_is_v4(ip) : !ip_is_v4(ip) || !claim->is_v6_only;
}

static bool overlap(const struct port_claim *a, const struct port_claim *b)
{
	return a->binding.protocol == b->binding.protocol &&
	       (takes(a, b->binding.endpoint.ip) || takes(b, a->binding.endpoint.ip));
}

static int bind_real(int fd, const struct port_claim *claim, uint16_t port)
{
	struct socket_address address =
		endpoint_address(socket_option(fd, SO_DOMAIN),
	                         (struct endpoint){ claim->binding.endpoint.ip, port });

	return (int)DIRECT(bind, fd, &address.room, address.size);
}

/* A program's socket may be willing to share its port, but must not with a stranger's. */
static bool is_strangers(const struct port_claim *claim, uint16_t port)
{
	int is_tcp = claim->binding.protocol == IPPROTO_TCP, is_v6_only = claim->is_v6_only;
	int probe = (int)DIRECT(socket, ip_is_v4(claim->binding.endpoint.ip) ? AF_INET : AF_INET6,
	                        (is_tcp ? SOCK_STREAM : SOCK_DGRAM) | SOCK_CLOEXEC, 0);
	bool is_taken;

	DIRECT(setsockopt, probe, SOL_SOCKET, SO_REUSEADDR, &is_tcp, sizeof(is_tcp));
	DIRECT(setsockopt, probe, IPPROTO_IPV6, IPV6_V6ONLY, &is_v6_only, sizeof(is_v6_only));
	is_taken = bind_real(probe, claim, port) == -EADDRINUSE;
	DIRECT(close, probe);
	return is_taken;
}

/* A real port stands for only one port at a time, whatever the address or the protocol. */
static bool is_claimed(struct ports *ports, const struct port_claim *wanted, uint16_t port)
{
	array_for_each(claim, &ports->claims)
		if (claim->real_port == port &&
		    (claim->binding.endpoint.port != wanted->binding.endpoint.port ||
		     overlap(claim, wanted)) &&
		    is_open(claim))
			return true;
	return false;
}

static int try_port(struct ports *ports, int fd, const struct port_claim *wanted, uint16_t port)
{
	return is_claimed(ports, wanted, port) || is_strangers(wanted, port)
	               ? -EADDRINUSE
	               : bind_real(fd, wanted, port);
}

static int bind_somewhere(struct ports *ports, int fd, const struct port_claim *wanted)
{
	uint16_t port = wanted->binding.endpoint.port;
	int result;

	/* Between two sockets of one host, the kernel decides. */
	array_for_each(claim, &ports->claims)
		if (claim->host == wanted->host && claim->binding.endpoint.port == port &&
		    overlap(claim, wanted) && is_open(claim))
			return bind_real(fd, wanted, claim->real_port);
	/* Whoever names 127.0.0.1 may be meant to be found there from outside, and is not moved. */
	if (!port ||
	    (ip_is_localhost(wanted->binding.endpoint.ip) && !is_claimed(ports, wanted, port)))
		return bind_real(fd, wanted, port);
	result = try_port(ports, fd, wanted, port);
	for (unsigned i = 0; result == -EADDRINUSE && i < SPARE_PORTS; i++)
		result = try_port(ports, fd, wanted,
		                  FIRST_SPARE_PORT + ports->spares_taken++ % SPARE_PORTS);
	return result;
}

static void publish(struct fabric *fabric, const struct port_claim *claim)
{
	struct image *image = fabric_image(fabric);
	struct port_holder *holders = arena_need(fabric, &image->port_holders, PORT_HOLDERS_BYTES);

	holders[claim->real_port] =
		(struct port_holder){ claim->host, claim->binding.endpoint.port };
	image->has_moved_ports |= claim->real_port != claim->binding.endpoint.port;
}

int ports_bind(struct ports *ports, uint32_t host, int fd, struct binding binding)
{
	struct port_claim claim = { host, binding, .watch = epoll_create1(EPOLL_CLOEXEC) };
	struct socket_address bound = { sizeof(bound.room) };
	int is_v6_only = false, failure;

	DIRECT(getsockopt, fd, IPPROTO_IPV6, IPV6_V6ONLY, &is_v6_only, &(socklen_t){ sizeof(int) });
	claim.is_v6_only = is_v6_only;
	if (ports->claims.count >= ports->sweep_at)
		sweep(ports);
	failure = epoll_ctl(claim.watch, EPOLL_CTL_ADD, fd, &(struct epoll_event){})
	                  ? -ENOBUFS
	                  : bind_somewhere(ports, fd, &claim);
	if (failure) {
		close(claim.watch);
		return failure;
	}
	DIRECT(getsockname, fd, &bound.room, &bound.size);
	claim.real_port = ntohs(bound.v4.sin_port);
	claim.binding.endpoint.port = binding.endpoint.port ?: claim.real_port;
	publish(ports->fabric, &claim);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): An array with room has items. */
	*array_push(&ports->claims) = claim;
	return 0;
}

/* At 127.0.0.1 a host finds its own socket first, then whichever has the real port, then any. */
int ports_find(struct ports *ports, uint32_t host, struct binding binding)
{
	struct endpoint target = binding.endpoint;
	bool is_localhost = ip_is_localhost(target.ip);
	struct interface interface;
	int found = 0;

	if (interface_by_address(ports->fabric, address_from_alias(ip_to_v4(target.ip)),
	                         &interface))
		host = interface.host - ports->fabric->hosts;
	array_for_each(claim, &ports->claims) {
		if (claim->binding.endpoint.port != target.port ||
		    claim->binding.protocol != binding.protocol || !takes(claim, target.ip) ||
		    (claim->host != host && !is_localhost) || !is_open(claim))
			continue;
		if (claim->host == host)
			return claim->real_port;
		found = !found || claim->real_port == target.port ? claim->real_port : found;
	}
	if (found || is_localhost)
		return found ?: target.port;
	/* A datagram socket may connect before its peer is there, if nobody else would hear it. */
	return binding.protocol == IPPROTO_UDP &&
	                       !is_strangers(&(struct port_claim){ host, binding }, target.port)
	               ? target.port
	               : -ECONNREFUSED;
}

void ports_free(struct ports *ports)
{
	array_for_each(claim, &ports->claims)
		if (claim->watch >= 0)
			close(claim->watch);
	free(ports->claims.items);
}

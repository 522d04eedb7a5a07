/*
 * The first host to bind a port gets that real port, so that 127.0.0.1 reaches it from outside the
 * fabric too. Others get a spare one.
 */
#include "server/ports.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include "base/direct.h"

#define SPARE_PORTS (UINT16_MAX + 1 - FIRST_SPARE_PORT)

/* The caller frees the text, which has a line for each socket in the set. */
static char *read_watch(int watch)
{
	char *path = format("/proc/self/fdinfo/%d", watch), *text = nullptr;
	FILE *file = watch ? fopen(path, "re") : nullptr;

	if (file && getdelim(&text, &(size_t){ 0 }, '\0', file) < 0)
		*text = '\0';
	if (file)
		fclose(file);
	free(path);
	return text;
}

/* A set that cannot be read just now is taken to hold all that it did. */
static bool is_listed(const char *watched, const struct port_claim *claim)
{
	char mention[32];

	sprintf(mention, " ino:%" PRIx64 " ", claim->inode);
	return claim->inode && (!watched || strstr(watched, mention));
}

static bool is_open(const struct ports *ports, struct port_claim *claim)
{
	char *watched =
		claim->inode ? read_watch(ports->watches[claim->inode % PORT_WATCHES]) : nullptr;

	claim->inode = is_listed(watched, claim) ? claim->inode : 0;
	free(watched);
	return claim->inode;
}

static void sweep(struct ports *ports)
{
	struct port_claim *end = ports->claims.items;
	char *watched[PORT_WATCHES];

	for (unsigned i = 0; i < PORT_WATCHES; i++)
		watched[i] = read_watch(ports->watches[i]);
	array_for_each(claim, &ports->claims)
		if (is_listed(watched[claim->inode % PORT_WATCHES], claim))
			*end++ = *claim;
	for (unsigned i = 0; i < PORT_WATCHES; i++)
		free(watched[i]);
	ports->claims.count = end - ports->claims.items;
	ports->sweep_at = 2 * ports->claims.count + PORT_WATCHES;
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
		    is_open(ports, claim))
			return true;
	return false;
}

/* It returns the wanted port, a spare one, or -errno. It binds `fd` there unless that is -1. */
static int take_free_port(struct ports *ports, int fd, const struct port_claim *wanted)
{
	uint16_t port = wanted->binding.endpoint.port;

	for (unsigned i = 0; i <= SPARE_PORTS; i++) {
		int result = is_claimed(ports, wanted, port) || is_strangers(wanted, port)
		                     ? -EADDRINUSE
		             : fd < 0 ? 0
		                      : bind_real(fd, wanted, port);

		if (result != -EADDRINUSE)
			return result ?: port;
		port = FIRST_SPARE_PORT + ports->spares_taken++ % SPARE_PORTS;
	}
	return -EADDRINUSE;
}

static int bind_somewhere(struct ports *ports, int fd, const struct port_claim *wanted)
{
	uint16_t port = wanted->binding.endpoint.port;

	/* Between two sockets of one host, the kernel decides. */
	array_for_each(claim, &ports->claims)
		if (claim->host == wanted->host && claim->binding.endpoint.port == port &&
		    overlap(claim, wanted) && is_open(ports, claim))
			return bind_real(fd, wanted, claim->real_port);
	/* Whoever names 127.0.0.1 may be meant to be found there from outside, and is not moved. */
	if (!port ||
	    (ip_is_localhost(wanted->binding.endpoint.ip) && !is_claimed(ports, wanted, port)))
		return bind_real(fd, wanted, port);
	return MIN(take_free_port(ports, fd, wanted), 0);
}

static void publish(struct fabric *fabric, const struct port_claim *claim)
{
	struct image *image = fabric_image(fabric);
	struct port_holder *holders = arena_need(fabric, &image->port_holders, PORT_HOLDERS_BYTES);

	holders[claim->real_port] =
		(struct port_holder){ claim->host, claim->binding.endpoint.port };
	image->has_moved_ports |= claim->real_port != claim->binding.endpoint.port;
	image->port_binds++;
}

/* The claim is to last as long as the socket. It returns 0 or -errno. */
static int add_claim(struct ports *ports, int fd, struct port_claim claim)
{
	struct stat status = {};
	int *watch;

	DIRECT(fstat, fd, &status);
	claim.inode = status.st_ino;
	watch = &ports->watches[claim.inode % PORT_WATCHES];
	*watch = *watch > 0 ? *watch : epoll_create1(EPOLL_CLOEXEC);
	if (epoll_ctl(*watch, EPOLL_CTL_ADD, fd, &(struct epoll_event){}) && errno != EEXIST)
		return -ENOBUFS;
	publish(ports->fabric, &claim);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): An array with room has items. */
	*array_push(&ports->claims) = claim;
	if (ports->claims.count > ports->sweep_at)
		sweep(ports);
	return 0;
}

int ports_bind(struct ports *ports, uint32_t host, int fd, struct binding binding)
{
	struct socket_address bound = { sizeof(bound.room) };
	struct port_claim claim = { host, binding };
	int is_v6_only = false, failure;

	DIRECT(getsockopt, fd, IPPROTO_IPV6, IPV6_V6ONLY, &is_v6_only, &(socklen_t){ sizeof(int) });
	claim.is_v6_only = is_v6_only;
	failure = bind_somewhere(ports, fd, &claim);
	if (failure)
		return failure;
	DIRECT(getsockname, fd, &bound.room, &bound.size);
	claim.real_port = ntohs(bound.v4.sin_port);
	claim.binding.endpoint.port = binding.endpoint.port ?: claim.real_port;
	return add_claim(ports, fd, claim);
}

static int keep_port(struct ports *ports, int fd, struct port_claim claim)
{
	int port = claim.binding.endpoint.port ? take_free_port(ports, -1, &claim) : 0;

	claim.real_port = port;
	return port <= 0 ? port : add_claim(ports, fd, claim) ?: port;
}

/* At 127.0.0.1 a host finds its own socket first, then whichever has the real port, then any. */
int ports_find(struct ports *ports, uint32_t host, int fd, struct binding binding)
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
		    (claim->host != host && !is_localhost) || !is_open(ports, claim))
			continue;
		if (claim->host == host)
			return claim->real_port;
		found = !found || claim->real_port == target.port ? claim->real_port : found;
	}
	if (found || is_localhost)
		return found ?: target.port;
	return fd < 0 ? -ECONNREFUSED : keep_port(ports, fd, (struct port_claim){ host, binding });
}

void ports_free(struct ports *ports)
{
	for (unsigned i = 0; i < PORT_WATCHES; i++)
		if (ports->watches[i] > 0)
			close(ports->watches[i]);
	free(ports->claims.items);
}

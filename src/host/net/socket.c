#include "host/net/socket.h"

#include "base/direct.h"
#include "host/net/route.h"
#include "host/recent.h"

/* For so long at most, datagrams still go to the real port of a socket that has been closed. */
#define PORT_PERIOD_NS (10 * NS_PER_MS)

int socket_option(int fd, int name)
{
	int value = 0;

	DIRECT(getsockopt, fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

bool socket_address_take(struct socket_address *address, const void *given, socklen_t size)
{
	bool fits = given && size <= sizeof(address->room);

	*address = (struct socket_address){ fits ? size : 0 };
	return fits && memcpy(&address->room, given, size);
}

static bool end_of(int fd, bool is_peer, struct endpoint *endpoint)
{
	struct socket_address address = { sizeof(address.room) };

	return !direct_call(is_peer ? SYS_getpeername : SYS_getsockname, fd, (long)&address.room,
	                    (long)&address.size, 0, 0) &&
	       endpoint_read(&address, endpoint);
}

/* It returns 0 for a socket that has no ports, as a raw one has none. */
static int port_protocol(int fd)
{
	int protocol = socket_option(fd, SO_PROTOCOL);

	if (socket_option(fd, SO_TYPE) == SOCK_RAW)
		return 0;
	return protocol == IPPROTO_MPTCP                            ? IPPROTO_TCP
	       : protocol == IPPROTO_TCP || protocol == IPPROTO_UDP ? protocol
	                                                            : 0;
}

static int ask(const struct session *session, enum call call, int fd, struct binding binding)
{
	int saved = errno;
	int answer = session_ask(
		session, &(struct message){ call, 0, &binding, sizeof(binding), { fd }, fd >= 0 },
		nullptr);

	errno = saved;
	return answer;
}

static int bind_to(const struct session *session, int fd, struct endpoint real)
{
	struct socket_address address = endpoint_address(socket_option(fd, SO_DOMAIN), real);
	int protocol = port_protocol(fd);

	return protocol && fabric_is_served(&session->fabric)
	               ? ask(session, CALL_BIND, fd, (struct binding){ real, protocol })
	               : (int)DIRECT(bind, fd, &address.room, address.size);
}

/* It returns an IPv4 address as it is, and that of the interface in place of a link-local one. */
static uint32_t as_ipv4(const struct process *process, struct in6_addr ip)
{
	const struct session *session =
		IN6_IS_ADDR_LINKLOCAL(&ip) ? process->attach(process, false) : nullptr;
	struct interface interface;

	return session && interface_by_link_local(&session->fabric, gid_get(ip.s6_addr), &interface)
	               ? interface.address
	               : ip_to_v4(ip);
}

int socket_bind(const struct process *process, int fd, const struct socket_address *address)
{
	const struct session *session;
	struct interface interface;
	struct endpoint wanted;
	uint32_t shown;

	if (!endpoint_read(address, &wanted) ||
	    socket_option(fd, SO_DOMAIN) != address->any.sa_family)
		return SOCKET_AS_IS;
	shown = as_ipv4(process, wanted.ip);
	session = process->attach(process, network_of(nullptr, shown));
	if (!session)
		return SOCKET_AS_IS;
	if (ip_is_any(wanted.ip) || ip_is_localhost(wanted.ip))
		return bind_to(session, fd, wanted);
	if (!network_of(&session->fabric, shown))
		return SOCKET_AS_IS;
	if (!interface_by_address(&session->fabric, shown, &interface) ||
	    interface.host != session->host || interface.is_gone)
		return -EADDRNOTAVAIL;
	return bind_to(session, fd,
	               (struct endpoint){ ip_from_v4(address_to_alias(shown)), wanted.port });
}

int socket_bind_if_unbound(const struct process *process, int fd)
{
	struct socket_address address = { sizeof(address.room) };
	struct endpoint own;

	return DIRECT(getsockname, fd, &address.room, &address.size) ||
	                       !endpoint_read(&address, &own) || own.port || !ip_is_any(own.ip)
	               ? SOCKET_AS_IS
	               : socket_bind(process, fd, &address);
}

bool socket_may_aim(const struct socket_address *address)
{
	struct endpoint target;

	return endpoint_read(address, &target) &&
	       (ip_is_any(target.ip) || ip_is_localhost(target.ip) ||
	        IN6_IS_ADDR_LINKLOCAL(&target.ip) || network_of(nullptr, ip_to_v4(target.ip)));
}

bool socket_is_for_fabric(const void *given, socklen_t size)
{
	struct socket_address address;
	struct endpoint target;

	return socket_address_take(&address, given, size) && endpoint_read(&address, &target) &&
	       network_of(nullptr, ip_to_v4(target.ip));
}

struct aim {
	bool connects;
	const struct session *session;
	struct endpoint own;
	uint32_t source; /* It is an alias, or 0 if the socket's own address will do. */
};

/* To ask the server for each datagram would cost ten times as much as to send it. */
static int find_datagrams_port(const struct session *session, struct endpoint target)
{
	const struct image *image = session->fabric.image;
	struct gid ip = gid_get(target.ip.s6_addr);
	uint64_t question[] = { image->id, image->port_binds, session_host_index(session),
		                ip.prefix, ip.guid,           target.port };
	uint64_t key = recent_key(question, sizeof(question), PORT_PERIOD_NS);
	int port = recent_answer(key)
	                   ?: ask(session, CALL_FIND_PORT, -1,
	                          (struct binding){ target, IPPROTO_UDP });

	if (port > 0)
		recent_note(key, port);
	return port;
}

static int find_port(const struct aim *aim, int fd, struct socket_address *address,
                     struct endpoint target)
{
	int protocol = port_protocol(fd), port = target.port;

	if (protocol == IPPROTO_UDP && !aim->connects)
		port = find_datagrams_port(aim->session, target);
	else if (protocol)
		port = ask(aim->session, CALL_FIND_PORT, protocol == IPPROTO_UDP ? fd : -1,
		           (struct binding){ target, protocol });
	target.port = port;
	endpoint_write(address, target);
	return MIN(port, 0);
}

static int aim_at(const struct process *process, int fd, struct socket_address *address,
                  struct aim *aim)
{
	const struct session *session;
	struct host_route route;
	struct endpoint target;
	uint32_t shown;

	if (!socket_may_aim(address) || !end_of(fd, false, &aim->own))
		return SOCKET_AS_IS;
	endpoint_read(address, &target);
	if (ip_is_any(target.ip))
		target.ip = ip_is_v4(target.ip) ? ip_from_v4(INADDR_LOOPBACK) : in6addr_loopback;
	shown = as_ipv4(process, target.ip);
	aim->session = session = process->attach(process, !ip_is_localhost(target.ip));
	if (ip_is_localhost(target.ip))
		return session && session->fabric.image->has_moved_ports &&
		                       fabric_is_served(&session->fabric)
		               ? find_port(aim, fd, address, target)
		               : SOCKET_AS_IS;
	if (session && !network_of(&session->fabric, shown))
		return SOCKET_AS_IS;
	if (!session || !fabric_is_served(&session->fabric))
		return -ENETUNREACH;
	route = host_route_find(&session->fabric, session->host,
	                        address_from_alias(ip_to_v4(aim->own.ip)), shown);
	if (!route.is_open)
		return -EHOSTUNREACH;
	aim->source = ip_is_any(aim->own.ip) ? address_to_alias(route.from.address) : 0;
	target.ip = ip_from_v4(address_to_alias(shown));
	return find_port(aim, fd, address, target);
}

/* Left to itself, the kernel would send from 127.0.0.1. */
int socket_aim(const struct process *process, int fd, struct socket_address *address)
{
	struct aim aim = { .connects = true };
	int result = aim_at(process, fd, address, &aim);
	struct endpoint source = { ip_from_v4(aim.source) };
	struct socket_address own;

	if (result < 0 && port_protocol(fd) == IPPROTO_TCP && end_of(fd, true, &source))
		return -EISCONN;
	if (result || !aim.source || aim.own.port)
		return result;
	if (port_protocol(fd) != IPPROTO_TCP)
		return bind_to(aim.session, fd, source);
	/* Nobody looks for a client's port, so the kernel may choose it as it connects. */
	own = endpoint_address(socket_option(fd, SO_DOMAIN), source);
	DIRECT(setsockopt, fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &(int){ true }, sizeof(int));
	return (int)DIRECT(bind, fd, &own.room, own.size);
}

int socket_aim_message(const struct process *process, int fd, struct msghdr *message,
                       struct datagram_room *room)
{
	struct cmsghdr *control = (struct cmsghdr *)room->control;
	bool is_stream = socket_option(fd, SO_TYPE) == SOCK_STREAM;
	struct aim aim = {};
	int result = is_stream ? socket_aim(process, fd, &room->address)
	                       : aim_at(process, fd, &room->address, &aim);

	/* A connected stream ignores the address, and one that is not connects to it. */
	if (result == -EISCONN)
		return SOCKET_AS_IS;
	if (result)
		return !is_stream && (result == -EHOSTUNREACH || result == -ECONNREFUSED)
		               ? SOCKET_LOST
		               : result;
	message->msg_name = &room->address.room;
	if (!aim.source)
		return 0;
	if (!message->msg_controllen) {
		*control = (struct cmsghdr){ CMSG_LEN(sizeof(struct in_pktinfo)), IPPROTO_IP,
			                     IP_PKTINFO };
		*(struct in_pktinfo *)CMSG_DATA(control) =
			(struct in_pktinfo){ .ipi_spec_dst = { htonl(aim.source) } };
		message->msg_control = control;
		message->msg_controllen = sizeof(room->control);
	}
	return aim.own.port ? 0 : MIN(socket_bind_if_unbound(process, fd), 0);
}

static struct port_holder holder_of(const struct session *session, uint16_t port)
{
	const struct port_holder *holders =
		session ? arena_find(&session->fabric, session->fabric.image->port_holders)
			: nullptr;

	return holders ? holders[port] : (struct port_holder){};
}

/*
 * A socket that was bound to no address before it connected sends from 127.0.0.1. This gives the
 * address that it should have had, if the connection's other end is at an alias.
 */
static uint32_t lost_source(const struct process *process, int fd, bool is_peer, uint16_t port)
{
	const struct session *session;
	struct port_holder holder;
	struct endpoint other;
	uint32_t target = end_of(fd, !is_peer, &other) ? address_from_alias(ip_to_v4(other.ip)) : 0;

	session = target ? process->attach(process, false) : nullptr;
	holder = holder_of(session, port);
	return holder.shown ? host_route_find(&session->fabric, &session->fabric.hosts[holder.host],
	                                      0, target)
	                              .from.address
	                    : 0;
}

/* A connection to the outside leaves through the management interface. */
static uint32_t outward_source(const struct process *process, int fd)
{
	const struct session *session =
		end_of(fd, true, &(struct endpoint){}) ? process->attach(process, false) : nullptr;

	return session ? host_address(&session->fabric, session->host) : 0;
}

static void show(const struct process *process, int fd, struct socket_address *address,
                 bool is_peer)
{
	struct endpoint end;
	uint32_t real, shown;
	bool is_inside;

	if (!endpoint_read(address, &end))
		return;
	real = ip_to_v4(end.ip);
	shown = real == INADDR_LOOPBACK ? lost_source(process, fd, is_peer, end.port)
	                                : address_from_alias(real);
	is_inside = shown || ip_is_any(end.ip) || ip_is_localhost(end.ip);
	if (is_inside && end.port >= FIRST_SPARE_PORT)
		end.port = holder_of(process->attach(process, false), end.port).shown ?: end.port;
	if (!is_inside && !is_peer && real)
		shown = outward_source(process, fd);
	end.ip = shown ? ip_from_v4(shown) : end.ip;
	endpoint_write(address, end);
}

void socket_show_own(const struct process *process, int fd, struct socket_address *address)
{
	show(process, fd, address, false);
}

void socket_show_peer(const struct process *process, int fd, struct socket_address *address)
{
	show(process, fd, address, true);
}

bool socket_device_is_ours(const struct process *process, const char *name, socklen_t size)
{
	const struct session *session = process->attach(process, false);
	struct interface interface;
	char whole[IF_NAMESIZE] = "";

	memcpy(whole, name, MIN(size, sizeof(whole) - 1));
	return session && interface_by_name(&session->fabric, session->host, whole, &interface) &&
	       interface.network != NETWORK_LOOPBACK;
}

/* These wrappers put the addresses of sockets through the rules of host/net/. */
#include <unistd.h>

#include "base/direct.h"
#include "host/net/netlink.h"
#include "host/net/socket.h"
#include "preload/descriptor.h"
#include "preload/fm_sockets.h"
#include "preload/libc.h"

static bool is_netlink(int fd)
{
	return descriptor_is(fd, FD_NETLINK);
}

/* It runs one of the rules, which may call the server, with no cancellation halfway. */
#define RULE(function, ...)                                                                        \
	({                                                                                         \
		UNNOTICED;                                                                         \
		function(this_process(), __VA_ARGS__);                                             \
	})

static int open_netlink(const struct session *session, int type, int protocol)
{
	UNNOTICED;
	int fd = netlink_connect(session, type, protocol, getpid());

	if (fd < 0)
		return session_fail(fd);
	if (descriptor_forget(fd)) {
		descriptor_remember(fd, FD_NETLINK);
		return fd;
	}
	close(fd);
	return -EMFILE;
}

WRAPPER int socket(int domain, int type, int protocol)
{
	const struct session *session = netlink_is_ours(domain, protocol) ? session_get() : nullptr;

	return session ? (int)libc_result(open_netlink(session, type, protocol))
	               : REAL(socket)(domain, type, protocol);
}

WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG given, socklen_t size)
{
	struct sockaddr_un room;
	const struct sockaddr *real = fm_socket_address(given.__sockaddr__, &size, &room);
	struct socket_address address;
	int result = SOCKET_AS_IS;

	if (socket_address_take(&address, real, size))
		result = is_netlink(fd)                   ? netlink_bind(fd, &address)
		         : socket_is_in_sysfs(real, size) ? -EACCES
		                                          : RULE(socket_bind, fd, &address);
	return result == SOCKET_AS_IS ? REAL(bind)(fd, real, size) : (int)libc_result(result);
}

WRAPPER int listen(int fd, int backlog)
{
	return (int)libc_result(MIN(RULE(socket_bind_if_unbound, fd), 0))
	               ?: REAL(listen)(fd, backlog);
}

WRAPPER int connect(int fd, __CONST_SOCKADDR_ARG given, socklen_t size)
{
	struct sockaddr_un room;
	const struct sockaddr *real = fm_socket_address(given.__sockaddr__, &size, &room);
	struct socket_address address;
	int result = SOCKET_AS_IS;

	if (socket_address_take(&address, real, size) && address.any.sa_family == AF_NETLINK &&
	    is_netlink(fd))
		return 0;
	/* That keeps librdmacm from the machine's ibacm, which would give it real paths. */
	if (socket_is_in_sysfs(real, size))
		result = -ENOENT;
	if (socket_may_aim(&address))
		result = RULE(socket_aim, fd, &address);
	return result < 0 ? (int)libc_result(result)
	                  : REAL(connect)(fd, result ? real : &address.any, size);
}

static void give(const struct socket_address *address, void *name, socklen_t *size)
{
	memcpy(name, &address->room, MIN(*size, address->size));
	*size = address->size;
}

static void give_peer(int fd, struct socket_address *address, void *name, socklen_t *size)
{
	if (address->size && address->any.sa_family != AF_UNIX)
		socket_show_peer(this_process(), fd, address);
	else if (is_netlink(fd))
		*address = netlink_address(0);
	give(address, name, size);
}

WRAPPER int getsockname(int fd, __SOCKADDR_ARG name, socklen_t *size)
{
	struct socket_address address = { sizeof(address.room) };

	if (libc_result(DIRECT(getsockname, fd, &address.any, &address.size)))
		return -1;
	if (address.any.sa_family == AF_UNIX && is_netlink(fd))
		address = netlink_address(getpid());
	socket_show_own(this_process(), fd, &address);
	give(&address, name.__sockaddr__, size);
	return 0;
}

WRAPPER int getpeername(int fd, __SOCKADDR_ARG name, socklen_t *size)
{
	struct socket_address address = { sizeof(address.room) };

	if (libc_result(DIRECT(getpeername, fd, &address.any, &address.size)))
		return -1;
	give_peer(fd, &address, name.__sockaddr__, size);
	return 0;
}

WRAPPER int accept4(int fd, __SOCKADDR_ARG name, socklen_t *size, int flags)
{
	struct socket_address address = { sizeof(address.room) };
	int accepted;

	if (!name.__sockaddr__ || !size)
		return REAL(accept4)(fd, name, size, flags);
	accepted = REAL(accept4)(fd, &address.any, &address.size, flags);
	if (accepted >= 0)
		give_peer(accepted, &address, name.__sockaddr__, size);
	return accepted;
}

WRAPPER int accept(int fd, __SOCKADDR_ARG name, socklen_t *size)
{
	return accept4(fd, name, size, 0);
}

WRAPPER int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	if (level == SOL_NETLINK && value && size >= sizeof(uint32_t) && is_netlink(fd))
		return (int)libc_result(netlink_set_option(fd, name, *(const uint32_t *)value));
	if (level == SOL_SOCKET && name == SO_BINDTODEVICE && value &&
	    socket_device_is_ours(this_process(), value, size))
		return 0;
	return REAL(setsockopt)(fd, level, name, value, size);
}

static bool may_aim(const void *name, socklen_t size)
{
	struct socket_address address;

	return socket_address_take(&address, name, size) && socket_may_aim(&address);
}

WRAPPER ssize_t sendmsg(int fd, const struct msghdr *given, int flags)
{
	struct datagram_room room;
	struct msghdr message;
	ssize_t result;

	if (!given || !may_aim(given->msg_name, given->msg_namelen))
		return REAL(sendmsg)(fd, given, flags);
	message = *given;
	socket_address_take(&room.address, given->msg_name, given->msg_namelen);
	result = RULE(socket_aim_message, fd, &message, &room);
	if (result != SOCKET_LOST)
		return result < 0 ? libc_result(result) : REAL(sendmsg)(fd, &message, flags);
	result = 0;
	for (size_t i = 0; i < given->msg_iovlen; i++)
		result += (ssize_t)given->msg_iov[i].iov_len;
	return result;
}

WRAPPER ssize_t sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG name,
                       socklen_t name_size)
{
	if (!may_aim(name.__sockaddr__, name_size))
		return REAL(sendto)(fd, bytes, size, flags, name, name_size);
	return sendmsg(fd,
	               &(struct msghdr){ (void *)name.__sockaddr__, name_size,
	                                 &(struct iovec){ (void *)bytes, size }, 1 },
	               flags);
}

WRAPPER int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
	bool is_plain = true;

	for (unsigned i = 0; i < count; i++)
		is_plain &= !may_aim(messages[i].msg_hdr.msg_name, messages[i].msg_hdr.msg_namelen);
	if (is_plain)
		return REAL(sendmmsg)(fd, messages, count, flags);
	for (unsigned i = 0; i < count; i++) {
		ssize_t size = sendmsg(fd, &messages[i].msg_hdr, flags);

		if (size < 0)
			return (int)i ?: -1;
		messages[i].msg_len = size;
	}
	return (int)count;
}

/* A netlink socket has no end, so one whose server has gone fails instead. */
static ssize_t received(int fd, ssize_t size, bool had_room)
{
	return !size && had_room && descriptor_noted_kind(fd) == FD_NETLINK && is_netlink(fd)
	               ? libc_result(session_fail(-EIO))
	               : size;
}

WRAPPER ssize_t recvmsg(int fd, struct msghdr *given, int flags)
{
	struct socket_address address = {};
	struct msghdr message;
	ssize_t size;

	if (!given || !given->msg_name)
		return descriptor_forget_received(given, REAL(recvmsg)(fd, given, flags));
	message = *given;
	message.msg_name = &address.room;
	message.msg_namelen = sizeof(address.room);
	size = descriptor_forget_received(&message, REAL(recvmsg)(fd, &message, flags));
	if (size < 0)
		return size;
	address.size = message.msg_namelen;
	given->msg_controllen = message.msg_controllen;
	given->msg_flags = message.msg_flags;
	give_peer(fd, &address, given->msg_name, &given->msg_namelen);
	return received(fd, size, flags & MSG_TRUNC || given->msg_iovlen);
}

WRAPPER ssize_t recvfrom(int fd, void *bytes, size_t room, int flags, __SOCKADDR_ARG name,
                         socklen_t *name_size)
{
	struct socket_address address = { sizeof(address.room) };
	ssize_t size;

	if (!name.__sockaddr__ || !name_size)
		return REAL(recvfrom)(fd, bytes, room, flags, name, name_size);
	size = REAL(recvfrom)(fd, bytes, room, flags, &address.any, &address.size);
	if (size >= 0)
		give_peer(fd, &address, name.__sockaddr__, name_size);
	return received(fd, size, room);
}

WRAPPER ssize_t __recvfrom_chk(int fd, void *bytes, size_t size, size_t room, int flags,
                               __SOCKADDR_ARG name, socklen_t *name_size)
{
	return size > room ? REAL(__recvfrom_chk)(fd, bytes, size, room, flags, name, name_size)
	                   : recvfrom(fd, bytes, size, flags, name, name_size);
}

/* An address of either family fits where the real one has. */
WRAPPER int recvmmsg(int fd, struct mmsghdr *messages, unsigned most, int flags,
                     struct timespec *timeout)
{
	socklen_t room = most ? messages->msg_hdr.msg_namelen : 0;
	int count = REAL(recvmmsg)(fd, messages, most, flags, timeout);

	for (int i = 0; i < count; i++) {
		struct msghdr *message = &messages[i].msg_hdr;
		struct socket_address address;

		descriptor_forget_received(message, messages[i].msg_len);
		if (message->msg_namelen <= room &&
		    socket_address_take(&address, message->msg_name, message->msg_namelen)) {
			socket_show_peer(this_process(), fd, &address);
			give(&address, message->msg_name, &message->msg_namelen);
		}
	}
	return count;
}

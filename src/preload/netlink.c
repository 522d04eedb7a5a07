/*
 * An RDMA netlink socket is a connection to the server, which speaks the kernel's part. These make
 * it show netlink's addresses. Network interfaces of RoCE adapters get an index here too.
 */
#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload/descriptor.h"
#include "preload/fm_sockets.h"
#include "preload/libc.h"

/* These indexes are far from those of the real machine. */
#define FIRST_INTERFACE_INDEX 0xfab00

static bool is_netlink(int fd)
{
	return descriptor_noted_kind(fd) == FD_NETLINK && descriptor_is(fd, FD_NETLINK);
}

static void give_address(void *name, socklen_t room, socklen_t *size, uint32_t pid)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_pid = pid };

	memcpy(name, &address, MIN(room, sizeof(address)));
	*size = sizeof(address);
}

WRAPPER int socket(int domain, int type, int protocol)
{
	const struct session *session;
	int fd;

	if (domain != AF_NETLINK || protocol != NETLINK_RDMA)
		return REAL(socket)(domain, type, protocol);
	session = session_get();
	fd = session ? session_connect(CALL_OPEN_NETLINK,
	                               (int32_t)(session->host - session->fabric.hosts), nullptr, 0)
	             : -1;
	if (fd < 0)
		return (int)libc_result(session ? session_fail(-EPROTONOSUPPORT)
		                                : -EPROTONOSUPPORT);
	if (!descriptor_forget(fd)) {
		close(fd);
		return (int)libc_result(-EMFILE);
	}
	if (type & SOCK_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	descriptor_remember(fd, FD_NETLINK);
	return fd;
}

WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	struct sockaddr_un room;
	const struct sockaddr *real = fm_socket_address(address.__sockaddr__, &size, &room);

	if (is_netlink(fd))
		return 0;
	return socket_is_in_sysfs(real, size) ? (int)libc_result(-EACCES)
	                                      : REAL(bind)(fd, real, size);
}

/* The server copies a request's own number into its replies, so any will do. */
WRAPPER int getsockname(int fd, __SOCKADDR_ARG address, socklen_t *size)
{
	if (!is_netlink(fd))
		return REAL(getsockname)(fd, address, size);
	give_address(address.__sockaddr__, *size, size, getpid());
	return 0;
}

WRAPPER int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	return is_netlink(fd) ? 0 : REAL(setsockopt)(fd, level, name, value, size);
}

WRAPPER ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
	socklen_t room;
	ssize_t size;

	if (!is_netlink(fd))
		return descriptor_forget_received(message, REAL(recvmsg)(fd, message, flags));
	room = message->msg_namelen;
	size = REAL(recvmsg)(fd, message, flags);
	if (size > 0 && message->msg_name)
		give_address(message->msg_name, room, &message->msg_namelen, 0);
	return size ?: libc_result(session_fail(-EIO));
}

WRAPPER unsigned if_nametoindex(const char *name)
{
	const struct session *session = sysfs_may_be_interface(name) ? session_get() : nullptr;
	unsigned index = FIRST_INTERFACE_INDEX;

	if (session) {
		for_each_adapter_of(node, &session->fabric, session->host) {
			for_each_port_of(port, &session->fabric, node) {
				if (node_layer(node)->needs_grh &&
				    !strcmp(name, sysfs_interface(&session->fabric, port).text))
					return index;
				index++;
			}
		}
	}
	return REAL(if_nametoindex)(name);
}

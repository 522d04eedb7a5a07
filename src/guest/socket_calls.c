/* The supervisor makes these calls on a copy of the program's socket, by the rules of host/net/. */
#include <poll.h>
#include <stdio.h>

#include "base/direct.h"
#include "guest/kept_sockets.h"
#include "host/net/ioctl.h"
#include "host/net/netlink.h"
#include "host/net/socket.h"

#define DATAGRAM_MAX   (64 << 10)
#define CONTROL_MAX    1024
#define PARTS_MAX      64
#define INTERFACES_MAX 256

enum socket_kind {
	SOCKET_OTHER,
	SOCKET_IP,
	SOCKET_NETLINK,
};

static enum socket_kind take_socket(struct system_call *call)
{
	int domain;

	call->socket = call_copy_socket(call);
	domain = socket_option(call->socket, SO_DOMAIN);
	return domain == AF_INET || domain == AF_INET6                ? SOCKET_IP
	       : domain == AF_UNIX && socket_is_netlink(call->socket) ? SOCKET_NETLINK
	                                                              : SOCKET_OTHER;
}

static int64_t serve_socket(struct system_call *call)
{
	int domain = (int)call->arguments[0], type = (int)call->arguments[1];
	int protocol = (int)call->arguments[2], kind = type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC), fd;
	const struct session *session;

	if (netlink_is_ours(domain, protocol)) {
		session = process_session(&call->process);
		if (!session)
			return protocol == NETLINK_RDMA ? -EPROTONOSUPPORT : PASS_ON;
		fd = netlink_connect(session, type | SOCK_CLOEXEC, protocol, call_process_id(call));
	} else if ((domain == AF_INET || domain == AF_INET6) &&
	           (kind == SOCK_STREAM || kind == SOCK_DGRAM) && !may_copy_sockets()) {
		fd = (int)DIRECT(socket, domain, type | SOCK_CLOEXEC, protocol);
	} else {
		return PASS_ON;
	}
	return call_give_socket(call, fd, type & SOCK_CLOEXEC);
}

/* An address that cannot be read has no size. */
static struct socket_address take_address(const struct system_call *call, uint64_t given,
                                          socklen_t size)
{
	struct socket_address address = {};

	if (given && size <= sizeof(address.room) &&
	    !call_copy_in(call, given, &address.room, size))
		address.size = size;
	return address;
}

/* `size` is the address of the room's size, which becomes the address's own. */
static int give_address(const struct system_call *call, const struct socket_address *address,
                        uint64_t room, uint64_t size)
{
	socklen_t most;

	return call_copy_in(call, size, &most, sizeof(most))
	               ?: call_copy_out(call, room, &address->room, MIN(most, address->size))
	               ?: call_copy_out(call, size, &address->size, sizeof(address->size));
}

static int64_t as_result(int outcome)
{
	return outcome == SOCKET_AS_IS ? PASS_ON : outcome;
}

static int64_t serve_bind(struct system_call *call)
{
	struct socket_address address = take_address(call, call->arguments[1], call->arguments[2]);
	enum socket_kind kind = take_socket(call);
	struct endpoint end;

	if (kind != SOCKET_IP)
		return kind == SOCKET_NETLINK ? netlink_bind(call->socket, &address) : PASS_ON;
	/* The kernel decides whether a program that has dropped root may have a low port. */
	if (endpoint_read(&address, &end) && end.port && end.port < IPPORT_RESERVED &&
	    call_read_proc(call, "status", "\nUid:", 10) != getuid())
		return PASS_ON;
	return as_result(socket_bind(&call->process, call->socket, &address));
}

static int64_t serve_listen(struct system_call *call)
{
	if (take_socket(call) == SOCKET_IP)
		socket_bind_if_unbound(&call->process, call->socket);
	return PASS_ON;
}

/* Nothing that is sent to one of the fabric's addresses may leave the machine. */
static int64_t without_socket(const struct system_call *call, const struct socket_address *address)
{
	return call->socket < 0 && socket_is_for_fabric(&address->room, address->size)
	               ? -ENETUNREACH
	               : PASS_ON;
}

/* The program's own call then waits for the connection, and takes no notice of its address. */
static int64_t start_connecting(const struct system_call *call,
                                const struct socket_address *address)
{
	long flags = DIRECT(fcntl, call->socket, F_GETFL), result;

	DIRECT(fcntl, call->socket, F_SETFL, flags | O_NONBLOCK);
	result = DIRECT(connect, call->socket, &address->room, address->size);
	DIRECT(fcntl, call->socket, F_SETFL, flags);
	return !(flags & O_NONBLOCK) && (result == -EINPROGRESS || result == -EALREADY) ? PASS_ON
	                                                                                : result;
}

static int64_t serve_connect(struct system_call *call)
{
	struct socket_address address = take_address(call, call->arguments[1], call->arguments[2]);
	enum socket_kind kind = take_socket(call);

	if (kind != SOCKET_IP)
		return kind == SOCKET_NETLINK ? 0 : without_socket(call, &address);
	return as_result(socket_aim(&call->process, call->socket, &address))
	               ?: start_connecting(call, &address);
}

static int64_t serve_name(struct system_call *call)
{
	struct socket_address address = { sizeof(address.room) };
	bool is_peer = call->handler->number == SCMP_SYS(getpeername);
	enum socket_kind kind = take_socket(call);

	if (kind == SOCKET_NETLINK)
		address = netlink_address(is_peer ? 0 : call_process_id(call));
	else if (kind != SOCKET_IP || direct_call(call->handler->number, call->socket,
	                                          (long)&address.room, (long)&address.size, 0, 0))
		return PASS_ON;
	(is_peer ? socket_show_peer : socket_show_own)(&call->process, call->socket, &address);
	return give_address(call, &address, call->arguments[1], call->arguments[2]);
}

static int64_t wait_or_fail(const struct system_call *call, int flags)
{
	return flags & (MSG_DONTWAIT | MSG_ERRQUEUE) ||
	                       DIRECT(fcntl, call->socket, F_GETFL) & O_NONBLOCK
	               ? -EAGAIN
	               : WAITS;
}

static int64_t serve_accept(struct system_call *call)
{
	int flags = call->handler->number == SCMP_SYS(accept4) ? (int)call->arguments[3] : 0, fd;
	struct socket_address address = { sizeof(address.room) };

	if (take_socket(call) != SOCKET_IP || !socket_option(call->socket, SO_ACCEPTCONN))
		return PASS_ON;
	if (!poll(&(struct pollfd){ call->socket, POLLIN }, 1, 0))
		return wait_or_fail(call, 0);
	fd = (int)DIRECT(accept4, call->socket, &address.room, &address.size, flags | SOCK_CLOEXEC);
	if (fd >= 0) {
		socket_show_peer(&call->process, fd, &address);
		give_address(call, &address, call->arguments[1], call->arguments[2]);
	}
	return call_give_socket(call, fd, flags & SOCK_CLOEXEC);
}

/* This is a message of the program's, with its bytes in one piece here. */
struct copy {
	struct msghdr theirs, ours;
	struct iovec parts[PARTS_MAX], whole;
	struct datagram_room name;
	alignas(struct cmsghdr) char control[CONTROL_MAX];
	char bytes[DATAGRAM_MAX];
};

/* It takes the arguments of sendto() or recvfrom(), or a header at the second. */
static struct copy *copy_header(const struct system_call *call, bool has_header)
{
	static struct copy copy;
	struct msghdr *theirs = &copy.theirs;
	size_t size = 0;

	*theirs = (struct msghdr){ pointer_from(call->arguments[4]), call->arguments[5],
		                   .msg_iovlen = 1 };
	*copy.parts = (struct iovec){ pointer_from(call->arguments[1]), call->arguments[2] };
	if (has_header && (call_copy_in(call, call->arguments[1], theirs, sizeof(*theirs)) ||
	                   !theirs->msg_name || theirs->msg_iovlen > PARTS_MAX ||
	                   call_copy_in(call, (uintptr_t)theirs->msg_iov, copy.parts,
	                                theirs->msg_iovlen * sizeof(*copy.parts))))
		return nullptr;
	for (size_t i = 0; i < theirs->msg_iovlen; i++)
		size += copy.parts[i].iov_len = MIN(copy.parts[i].iov_len, DATAGRAM_MAX - size);
	copy.whole = (struct iovec){ copy.bytes, size };
	copy.ours = (struct msghdr){ &copy.name.address.room,
		                     sizeof(copy.name.address.room),
		                     &copy.whole,
		                     1,
		                     copy.control,
		                     MIN(theirs->msg_controllen, CONTROL_MAX) };
	return &copy;
}

static int copy_parts(const struct system_call *call, struct copy *copy, size_t size, bool goes_out)
{
	uintptr_t control = (uintptr_t)copy->theirs.msg_control;
	size_t done = 0;
	int failure =
		goes_out ? call_copy_out(call, control, copy->control, copy->ours.msg_controllen)
			 : call_copy_in(call, control, copy->control, copy->ours.msg_controllen);

	for (size_t i = 0; !failure && i < copy->theirs.msg_iovlen; i++) {
		uintptr_t start = (uintptr_t)copy->parts[i].iov_base;
		size_t part = MIN(copy->parts[i].iov_len, size - done);

		failure = goes_out ? call_copy_out(call, start, copy->bytes + done, part)
		                   : call_copy_in(call, start, copy->bytes + done, part);
		done += part;
	}
	return failure;
}

/* Of several messages it sends only the first, and the program then comes again with the rest. */
static int64_t serve_send(struct system_call *call)
{
	int number = call->handler->number,
	    flags = (int)call->arguments[number == SCMP_SYS(sendmsg) ? 2 : 3];
	struct copy *copy = copy_header(call, number != SCMP_SYS(sendto));
	bool is_batch = number == SCMP_SYS(sendmmsg);
	int64_t result;

	if (!copy || (is_batch && !call->arguments[2]))
		return PASS_ON;
	copy->name.address =
		take_address(call, (uintptr_t)copy->theirs.msg_name, copy->theirs.msg_namelen);
	copy->ours.msg_namelen = copy->name.address.size;
	if ((!is_batch && !socket_may_aim(&copy->name.address)) || take_socket(call) != SOCKET_IP)
		return without_socket(call, &copy->name.address);
	result = copy_parts(call, copy, copy->whole.iov_len, false)
	                 ?: socket_aim_message(&call->process, call->socket, &copy->ours,
	                                       &copy->name);
	if (result == SOCKET_AS_IS && !is_batch)
		return PASS_ON;
	if (result >= 0)
		result = result == SOCKET_LOST ? (int64_t)copy->whole.iov_len
		                               : DIRECT(sendmsg, call->socket, &copy->ours,
		                                        flags | MSG_DONTWAIT | MSG_NOSIGNAL);
	if (result < 0 || !is_batch)
		return result;
	return call_copy_out(call, call->arguments[1] + offsetof(struct mmsghdr, msg_len),
	                     &(unsigned){ result }, sizeof(unsigned))
	               ?: 1;
}

static int64_t serve_receive(struct system_call *call)
{
	bool has_header = call->handler->number == SCMP_SYS(recvmsg);
	int flags = (int)call->arguments[has_header ? 2 : 3];
	struct copy *copy = copy_header(call, has_header);
	enum socket_kind kind = copy ? take_socket(call) : SOCKET_OTHER;
	struct socket_address *address;
	int64_t size;

	if (!kind || socket_option(call->socket, SO_TYPE) == SOCK_STREAM)
		return PASS_ON;
	size = DIRECT(recvmsg, call->socket, &copy->ours, flags | MSG_DONTWAIT);
	if (size < 0 || (!size && kind == SOCKET_NETLINK))
		return size == -EAGAIN ? wait_or_fail(call, flags) : size ?: -EIO;
	address = &copy->name.address;
	address->size = copy->ours.msg_namelen;
	if (kind == SOCKET_NETLINK)
		*address = netlink_address(0);
	socket_show_peer(&call->process, call->socket, address);
	copy->theirs.msg_controllen = copy->ours.msg_controllen;
	copy->theirs.msg_flags = copy->ours.msg_flags;
	return copy_parts(call, copy, size, true)
	               ?: (has_header ? call_copy_out(call, call->arguments[1], &copy->theirs, sizeof(copy->theirs)) : 0)
	               ?: give_address(call, address, (uintptr_t)copy->theirs.msg_name,
	                               has_header ? call->arguments[1] + offsetof(struct msghdr, msg_namelen)
	                                          : call->arguments[5])
	               ?: size;
}

static int64_t serve_option(struct system_call *call)
{
	socklen_t size = MIN((socklen_t)call->arguments[4], IF_NAMESIZE);
	int level = (int)call->arguments[1];
	union {
		char name[IF_NAMESIZE];
		uint32_t number;
	} value = {};

	if (call_copy_in(call, call->arguments[3], &value, size))
		return PASS_ON;
	if (level == SOL_NETLINK && take_socket(call) == SOCKET_NETLINK)
		return netlink_set_option(call->socket, (int)call->arguments[2], value.number);
	return level == SOL_SOCKET && socket_device_is_ours(&call->process, value.name, size)
	               ? 0
	               : PASS_ON;
}

static int list_addresses(const struct system_call *call, const struct session *session)
{
	static struct ifreq entries[INTERFACES_MAX];
	struct ifconf list;

	if (call_copy_in(call, call->arguments[2], &list, sizeof(list)))
		return -EFAULT;
	list.ifc_len = (int)(sizeof(*entries) *
	                     interface_list_addresses(
				     session, list.ifc_req ? entries : nullptr,
				     MIN(MAX(list.ifc_len, 0) / sizeof(*entries), INTERFACES_MAX)));
	return call_copy_out(call, (uintptr_t)list.ifc_req, entries,
	                     list.ifc_req ? list.ifc_len : 0)
	               ?: call_copy_out(call, call->arguments[2], &list, sizeof(list));
}

static int64_t serve_ioctl(struct system_call *call)
{
	unsigned request = call->arguments[1];
	const struct session *session = request == SIOCGIFCONF || interface_ioctl_is_ours(request)
	                                        ? process_session(&call->process)
	                                        : nullptr;
	struct ifreq about;

	if (!session || request == SIOCGIFCONF)
		return session ? list_addresses(call, session) : PASS_ON;
	return call_copy_in(call, call->arguments[2], &about, sizeof(about))
	               ?: interface_ioctl(session, request, &about)
	               ?: call_copy_out(call, call->arguments[2], &about, sizeof(about));
}

/* clang-format off */
const struct handler socket_handlers[] = {
	{ SCMP_SYS(socket),      serve_socket },
	{ SCMP_SYS(close),       kept_socket_close },
	{ SCMP_SYS(bind),        serve_bind },
	{ SCMP_SYS(listen),      serve_listen },
	{ SCMP_SYS(connect),     serve_connect },
	{ SCMP_SYS(getsockname), serve_name },
	{ SCMP_SYS(getpeername), serve_name },
	{ SCMP_SYS(accept),      serve_accept,  .only_if = { 1, SCMP_CMP_NE, 0 } },
	{ SCMP_SYS(accept4),     serve_accept,  .only_if = { 1, SCMP_CMP_NE, 0 } },
	{ SCMP_SYS(sendto),      serve_send,    .only_if = { 4, SCMP_CMP_NE, 0 } },
	{ SCMP_SYS(sendmsg),     serve_send },
	{ SCMP_SYS(sendmmsg),    serve_send },
	{ SCMP_SYS(recvfrom),    serve_receive, .only_if = { 4, SCMP_CMP_NE, 0 } },
	{ SCMP_SYS(recvmsg),     serve_receive },
	{ SCMP_SYS(setsockopt),  serve_option,  .only_if = { 1, SCMP_CMP_EQ, SOL_NETLINK } },
	{ SCMP_SYS(setsockopt),  serve_option,  .only_if = { 2, SCMP_CMP_EQ, SO_BINDTODEVICE } },
	{ SCMP_SYS(ioctl),       serve_ioctl,   .only_if = { 1, SCMP_CMP_MASKED_EQ, 0xffffff00, INTERFACE_IOCTL_TYPE } },
	{},
};

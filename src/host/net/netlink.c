#include "host/net/netlink.h"

#include <fcntl.h>

#include "base/direct.h"
#include "ipc/label.h"

int netlink_connect(const struct session *session, int type, int protocol, pid_t process_id)
{
	struct netlink_opening opening = { protocol, process_id };
	int fd = -1;
	int failure = session_ask(
		session, &(struct message){ CALL_OPEN_NETLINK, 0, &opening, sizeof(opening) }, &fd);

	if (failure)
		return failure == -EMFILE ? failure : -EPROTONOSUPPORT;
	label_put_on_socket(fd, NETLINK_LABEL);
	DIRECT(fcntl, fd, F_SETFL, type & SOCK_NONBLOCK);
	DIRECT(fcntl, fd, F_SETFD, type & SOCK_CLOEXEC ? FD_CLOEXEC : 0);
	return fd;
}

bool socket_is_netlink(int fd)
{
	char label[LABEL_MAX];

	return label_from_socket(fd, label) && !strcmp(label, NETLINK_LABEL);
}

struct socket_address netlink_address(pid_t id)
{
	struct socket_address address = { sizeof(struct sockaddr_nl) };

	memcpy(&address.room, &(struct sockaddr_nl){ AF_NETLINK, .nl_pid = id }, address.size);
	return address;
}

static int join(int fd, uint32_t groups)
{
	struct nlmsghdr header = { sizeof(header), NETLINK_JOIN, .nlmsg_seq = groups };
	struct msghdr message = { .msg_iov = &(struct iovec){ &header, sizeof(header) },
		                  .msg_iovlen = 1 };

	return groups ? (int)MIN(DIRECT(sendmsg, fd, &message, MSG_NOSIGNAL), 0) : 0;
}

int netlink_bind(int fd, const struct socket_address *address)
{
	struct sockaddr_nl wanted;

	memcpy(&wanted, &address->room, sizeof(wanted));
	return address->size < sizeof(wanted) ? -EINVAL : join(fd, wanted.nl_groups);
}

int netlink_set_option(int fd, int name, uint32_t value)
{
	return name == NETLINK_ADD_MEMBERSHIP && value - 1 < 32 ? join(fd, BIT(value - 1)) : 0;
}

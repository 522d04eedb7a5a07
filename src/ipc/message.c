#include "ipc/message.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/direct.h"

#define HEADER_SIZE offsetof(struct message, body)

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_MAX_FDS)];
};

/* An address has room for 107 bytes, so the folder is named by its descriptor. */
static int socket_open(int folder_fd, bool listening)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | (listening ? SOCK_NONBLOCK : 0), 0);
	int failure;

	if (fd < 0)
		return -errno;
	snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/" SOCKET_NAME,
	         folder_fd);
	do
		failure = (int)(listening ? DIRECT(bind, fd, &address, sizeof(address))
		                                    ?: DIRECT(listen, fd, SOMAXCONN)
		                          : DIRECT(connect, fd, &address, sizeof(address)));
	while (failure == -EINTR);
	if (!failure)
		return fd;
	close(fd);
	return failure;
}

int socket_connect(const char *folder)
{
	int folder_fd = (int)DIRECT(openat, AT_FDCWD, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int fd;

	if (folder_fd < 0)
		return folder_fd;
	fd = socket_open(folder_fd, false);
	if (fd < 0) {
		close(folder_fd);
		return fd;
	}
	/* Programs expect the lowest free number, which the folder took. */
	if (dup3(fd, folder_fd, O_CLOEXEC) < 0) {
		close(folder_fd);
		return fd;
	}
	close(fd);
	return folder_fd;
}

int socket_listen(int folder_fd)
{
	return socket_open(folder_fd, true);
}

struct ucred socket_peer(int fd)
{
	struct ucred peer = { .uid = -1 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

int message_send(int fd, const struct message *message)
{
	struct iovec parts[] = { { (void *)message, HEADER_SIZE },
		                 { (void *)message->body, message->body_size } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	size_t fd_bytes = sizeof(int) * message->fd_count;
	union control control = {};

	if (fd_bytes) {
		control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fd_bytes),
			                           .cmsg_level = SOL_SOCKET,
			                           .cmsg_type = SCM_RIGHTS };
		memcpy(CMSG_DATA(&control.header), message->fds, fd_bytes);
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(fd_bytes);
	}
	/* A program hands its filter over by this call, so it cannot wait for a supervisor. */
	return (int)MIN(DIRECT(sendmsg, fd, &header, MSG_NOSIGNAL | MSG_DONTWAIT), 0);
}

/* If the socket is full, the other side has been rung often enough. */
void doorbell_ring(int fd)
{
	send(fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static int receive(int fd, struct message *message, struct iovec body, int flags)
{
	struct iovec parts[] = { { message, HEADER_SIZE }, body };
	union control control;
	struct msghdr header = {
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	const struct cmsghdr *rights;
	ssize_t size;

	*message = (struct message){ .body = body.iov_base };
	size = recvmsg(fd, &header, flags | MSG_CMSG_CLOEXEC);
	/* A peer that left something unread says so once, ahead of its last messages. */
	if (size < 0 && errno == ECONNRESET)
		size = recvmsg(fd, &header, flags | MSG_CMSG_CLOEXEC);
	if (size < 0)
		return -errno;
	rights = CMSG_FIRSTHDR(&header);
	if (rights && rights->cmsg_type == SCM_RIGHTS) {
		message->fd_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(message->fds, CMSG_DATA(rights), sizeof(int) * message->fd_count);
	}
	if ((size_t)size < HEADER_SIZE)
		message->call = 0;
	else
		message->body_size = size - HEADER_SIZE;
	if (size)
		return 0;
	message_close_fds(message);
	return -EPIPE;
}

int message_receive(int fd, struct message *message, void *body, int flags)
{
	int result =
		receive(fd, message, (struct iovec){ body, body ? MESSAGE_MAX_BODY : 0 }, flags);

	if (body)
		((char *)body)[message->body_size] = '\0';
	return result;
}

uint32_t message_peek(int fd)
{
	uint32_t call = 0;

	return recv(fd, &call, sizeof(call), MSG_PEEK | MSG_DONTWAIT) == sizeof(call) ? call : 0;
}

void message_close_fds(struct message *message)
{
	while (message->fd_count)
		close(message->fds[--message->fd_count]);
}

int message_post(int fd, const struct message *message)
{
	int result;

	while ((result = message_send(fd, message)) == -EAGAIN)
		poll(&(struct pollfd){ fd, POLLOUT }, 1, 1);
	return result;
}

/* Only the wait for issm may be long, and so only that one is given up for a signal. */
static int await(int fd, enum call call, int *fds, unsigned fd_count, struct iovec body)
{
	struct message answer;
	int result;

	do
		result = receive(fd, &answer, body, 0);
	while (result == -EINTR && call != CALL_OPEN_ISSM);
	if (result)
		return result;
	if (answer.value >= 0 && answer.fd_count == fd_count) {
		for (unsigned i = 0; i < fd_count; i++)
			fds[i] = answer.fds[i];
		return answer.value;
	}
	message_close_fds(&answer);
	return answer.value < 0 ? answer.value : -EMFILE;
}

int call_await(int fd, enum call call, int *fds, unsigned fd_count)
{
	return await(fd, call, fds, fd_count, (struct iovec){});
}

int call_first(int fd, const struct message *message, int *fds, unsigned fd_count)
{
	int result = message_post(fd, message);

	return result ? result : call_await(fd, message->call, fds, fd_count);
}

int call_first_for_body(int fd, const struct message *message, void *body, size_t size)
{
	return message_post(fd, message)
	               ?: await(fd, message->call, nullptr, 0, (struct iovec){ body, size });
}

static int call_aside(int fd, const struct message *message, int *fds, unsigned fd_count,
                      struct iovec body)
{
	struct message call = *message;
	int pair[2];
	int result;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return -errno;
	call.fds[call.fd_count++] = pair[1];
	result = message_post(fd, &call);
	close(pair[1]);
	if (!result)
		result = await(pair[0], call.call, fds, fd_count, body);
	close(pair[0]);
	return result;
}

int call_later(int fd, const struct message *message, int *fds, unsigned fd_count)
{
	return call_aside(fd, message, fds, fd_count, (struct iovec){});
}

int call_for_body(int fd, const struct message *message, void *body, size_t size)
{
	return call_aside(fd, message, nullptr, 0, (struct iovec){ body, size });
}

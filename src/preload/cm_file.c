#include "preload/cm_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>

#include "base/direct.h"
#include "ipc/cm_command.h"
#include "preload/descriptor.h"
#include "preload/libc.h"

/* The next command must find free whatever a closed file had. */
static _Atomic bool has_closed_one;

void cm_file_closing(void)
{
	has_closed_one = true;
}

static void *response_room(const struct cm_command *command)
{
	return pointer_from(command->header.cmd == RDMA_USER_CM_CMD_CREATE_ID
	                            ? command->create_id.response
	                            : command->get_event.response);
}

static int run(int fd, const struct cm_command *command)
{
	UNNOTICED;
	bool migrates = command->header.cmd == RDMA_USER_CM_CMD_MIGRATE_ID;
	int brought = migrates ? (int)command->migrate_id.fd : fd;
	union cm_response response;
	int size = call_for_body(
		fd,
		&(struct message){ CALL_CM_COMMAND, 0, command, sizeof(*command), { brought }, 1 },
		&response, sizeof(response));

	if (size == -EBADF && migrates)
		return -ENOENT;
	if (size == -EPIPE || size == -ECONNRESET)
		return -EIO;
	if (size > 0 && !response_room(command))
		return -EFAULT;
	if (size > 0)
		memcpy(response_room(command), &response, size);
	return MIN(size, 0);
}

/* A look at the socket heeds O_NONBLOCK, signals and cancellation as the device's wait does. */
static int await_event(int fd, const struct cm_command *command)
{
	int saved = errno, result;

	do {
		if (recv(fd, &(char){ 0 }, 1, MSG_PEEK) < 0 && errno != ECONNRESET)
			return -errno;
		result = run(fd, command);
	} while (result == -EAGAIN);
	errno = saved;
	return result;
}

static void release(void *fd)
{
	DIRECT(close, *(int *)fd);
}

/* A call in Linux holds its file. rping relies on that, and closes it under a waiting thread. */
static int get_event(int fd, const struct cm_command *command)
{
	int held = (int)DIRECT(fcntl, fd, F_DUPFD_CLOEXEC, 0), result;

	if (held < 0)
		return held;
	pthread_cleanup_push(release, &held);
	result = await_event(held, command);
	pthread_cleanup_pop(true);
	return result;
}

ssize_t cm_file_write(int fd, const void *bytes, size_t size)
{
	struct cm_command command = {};
	const struct rdma_ucm_set_option *option = &command.set_option;
	int failure;

	memcpy(&command, bytes, MIN(size, offsetof(struct cm_command, option)));
	if (size < sizeof(command.header) + command.header.in)
		return -EINVAL;
	if (command.header.cmd == RDMA_USER_CM_CMD_SET_OPTION && option->optlen) {
		if (!option->optval)
			return -EFAULT;
		memcpy(&command.option, pointer_from(option->optval),
		       MIN(option->optlen, sizeof(command.option)));
	}
	if (atomic_exchange(&has_closed_one, false))
		session_sync();
	failure =
		(command.header.cmd == RDMA_USER_CM_CMD_GET_EVENT ? get_event : run)(fd, &command);
	return failure == -EIO ? session_fail(-EIO) : failure ?: (ssize_t)size;
}

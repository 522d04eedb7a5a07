#include "guest/kept_sockets.h"

#include <stdio.h>

#include "base/direct.h"

/* Where the call is allowed, it objects to the descriptor. */
bool may_copy_sockets(void)
{
	return DIRECT(pidfd_getfd, -1, 0, 0) == -EBADF;
}

int64_t call_give_socket(const struct system_call *call, int fd, bool closes_at_exec)
{
	int number;

	if (fd < 0 || may_copy_sockets())
		return call_give(call, fd, closes_at_exec);
	/* The program waits on until it is told the number, so its process is still there. */
	number = call_add_descriptor(call, (int)DIRECT(fcntl, fd, F_DUPFD_CLOEXEC, 0),
	                             closes_at_exec);
	if (number < 0)
		DIRECT(close, fd);
	else
		*array_push(&call->supervisor->kept) =
			(struct kept_socket){ fd_ref_of(fd), call_process_id(call), number };
	return number;
}

static struct fd_ref look_at(pid_t pid, int number)
{
	struct stat status = {};
	char link[48];

	sprintf(link, "/proc/%d/fd/%d", pid, number);
	DIRECT(newfstatat, AT_FDCWD, link, &status, 0);
	return (struct fd_ref){ status.st_dev, status.st_ino };
}

static bool is_copy_of(const struct kept_socket *kept, struct fd_ref file)
{
	return kept->copy.inode == file.inode && kept->copy.device == file.device;
}

static struct kept_socket *find(const struct system_call *call)
{
	struct fd_ref file = call->supervisor->kept.count
	                             ? look_at(call->process.pid, (int)call->arguments[0])
	                             : (struct fd_ref){};

	array_for_each(kept, &call->supervisor->kept)
		if (is_copy_of(kept, file))
			return kept;
	return nullptr;
}

int call_copy_socket(const struct system_call *call)
{
	const struct kept_socket *kept = find(call);

	return kept ? (int)DIRECT(fcntl, kept->copy.number, F_DUPFD_CLOEXEC, 0)
	            : call_copy_descriptor(call, (int)call->arguments[0]);
}

static void drop(struct supervisor *supervisor, struct kept_socket *kept)
{
	DIRECT(close, kept->copy.number);
	*kept = supervisor->kept.items[--supervisor->kept.count];
}

int64_t kept_socket_close(struct system_call *call)
{
	struct kept_socket *kept = find(call);

	if (kept && kept->number == (int)call->arguments[0] && kept->pid == call_process_id(call))
		drop(call->supervisor, kept);
	return PASS_ON;
}

void kept_sockets_sweep(struct supervisor *supervisor)
{
	for (size_t i = supervisor->kept.count; i--;) {
		struct kept_socket *kept = &supervisor->kept.items[i];

		if (!is_copy_of(kept, look_at(kept->pid, kept->number)))
			drop(supervisor, kept);
	}
}

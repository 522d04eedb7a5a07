/* These reach into a supervised program: its memory, its descriptors and its environment. */
#include "guest/call.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "base/direct.h"

#define PAGE_MIN 4096

/* The kernel's headers lack it before 5.14. */
#ifndef SECCOMP_ADDFD_FLAG_SEND
#define SECCOMP_ADDFD_FLAG_SEND BIT(1)
#endif

int call_copy_in(const struct system_call *call, uint64_t address, void *bytes, size_t size)
{
	struct iovec ours = { bytes, size }, theirs = { pointer_from(address), size };

	return process_vm_readv(call->process.pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size
	               ? 0
	               : -EFAULT;
}

int call_copy_out(const struct system_call *call, uint64_t address, const void *bytes, size_t size)
{
	struct iovec ours = { (void *)bytes, size }, theirs = { pointer_from(address), size };

	return process_vm_writev(call->process.pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size
	               ? 0
	               : -EFAULT;
}

/* It reads a page at a time, since the one after the path may not exist. */
static bool copy_path_in(const struct system_call *call, uint64_t address, char path[PATH_MAX])
{
	size_t first = MIN(PAGE_MIN - address % PAGE_MIN, PATH_MAX);

	return !call_copy_in(call, address, path, first) &&
	       (memchr(path, '\0', first) ||
	        (!call_copy_in(call, address + first, path + first, PATH_MAX - first) &&
	         memchr(path, '\0', PATH_MAX)));
}

uint64_t call_read_proc(const struct system_call *call, const char *file, const char *key, int base)
{
	char path[64], text[4096];
	const char *line;

	snprintf(path, sizeof(path), "/proc/%d/%s", call->process.pid, file);
	line = strstr(direct_read_text(path, text, sizeof(text)), key);
	return line ? strtoull(line + strlen(key), nullptr, base) : 0;
}

pid_t call_process_id(const struct system_call *call)
{
	return (pid_t)call_read_proc(call, "status", "\nTgid:", 10);
}

int call_copy_descriptor(const struct system_call *call, int fd)
{
	long process = DIRECT(pidfd_open, call_process_id(call), 0);
	long copy = process < 0 ? process : DIRECT(pidfd_getfd, process, fd, 0);

	DIRECT(close, process);
	return (int)copy;
}

static int add_descriptor(const struct system_call *call, unsigned how, int fd, int number,
                          bool closes_at_exec)
{
	struct seccomp_notif_addfd add = { call->notice.id, how, fd, number,
		                           closes_at_exec ? O_CLOEXEC : 0 };
	long result =
		fd < 0 ? fd
		       : DIRECT(ioctl, call->supervisor->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add);

	DIRECT(close, fd);
	return (int)result;
}

int64_t call_give(const struct system_call *call, int fd, bool closes_at_exec)
{
	return MIN(add_descriptor(call, SECCOMP_ADDFD_FLAG_SEND, fd, 0, closes_at_exec), 0)
	               ?: ANSWERED;
}

int call_add_descriptor(const struct system_call *call, int fd, bool closes_at_exec)
{
	return add_descriptor(call, 0, fd, 0, closes_at_exec);
}

int call_replace(const struct system_call *call, int number, int fd, bool closes_at_exec)
{
	return add_descriptor(call, SECCOMP_ADDFD_FLAG_SETFD, fd, number, closes_at_exec);
}

bool call_resolve(struct system_call *call, struct file_arguments file, const struct open_how *how)
{
	int folder_fd = file.folder ? (int)call->arguments[file.folder - 1] : AT_FDCWD;
	int flags = file.flags ? (int)call->arguments[file.flags - 1] : file.fixed_flags;
	uint64_t address = file.path ? call->arguments[file.path - 1] : 0;
	char path[PATH_MAX], *folder = call->place.ahead;

	*path = '\0';
	if (address && (!copy_path_in(call, address, path) || (!*path && !(flags & AT_EMPTY_PATH))))
		return false;
	if (!path_may_lead_in(path) &&
	    ((*path == '/' && !(how && how->resolve & RESOLVE_IN_ROOT)) ||
	     !folder_is_near(
		     process_descriptor_target(&call->process, folder_fd, folder, PATH_MAX))))
		return false;
	place_resolve_how(
		&call->place, &call->process, folder_fd, path,
		how ?: &(struct open_how){ .flags = flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0 });
	/* The stand-in for a file that has gone is all that is left of it. */
	return *path || !call->place.failure;
}

/* Our descriptors are opened here, and followed through close and dup. */
#include "preload/descriptor.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/direct.h"
#include "base/scratch.h"
#include "host/net/netlink.h"
#include "host/vfs/open.h"
#include "preload/cm_file.h"
#include "preload/glance.h"
#include "preload/libc.h"
#include "preload/reread.h"
#include "preload/uring.h"
#include "preload/verbs_file.h"

struct descriptor descriptors[DESCRIPTOR_LIMIT];

static _Atomic int highest_known = -1;
static pid_t owner;

static void note_owner(void)
{
	owner = getpid();
}

/* This is done early, because an open() in a signal handler could not do it. */
[[gnu::constructor]] static void follow_forks(void)
{
	note_owner();
	pthread_atfork(nullptr, nullptr, note_owner);
}

bool descriptors_are_own(void)
{
	return getpid() == owner;
}

static void *map_zeros(void *at, size_t size)
{
	return mmap(at, size, PROT_READ | PROT_WRITE,
	            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at ? MAP_FIXED : 0), -1, 0);
}

[[gnu::noinline]] static bool release(int fd, enum descriptor_kind kind)
{
	if (kind != FD_VALUE && kind != FD_LABELLED && !descriptors_are_own())
		return false;
	descriptors[fd].kind = FD_UNKNOWN;
	if (kind == FD_UMAD)
		map_zeros(&descriptors[fd].umad->area, sizeof(struct umad_area));
	if (kind == FD_VERBS)
		verbs_file_release(fd, fd_ref_get(&descriptors[fd].file) == fd);
	if (kind == FD_RING)
		uring_release(fd);
	return true;
}

/* A child of vfork() leaves the entries that its parent could not simply find again. */
bool descriptor_forget(int fd)
{
	enum descriptor_kind kind = descriptor_noted_kind(fd);

	if ((unsigned)fd >= DESCRIPTOR_LIMIT)
		return false;
	if (load_once(descriptors[fd].is_far))
		descriptors[fd].is_far = false;
	if (kind == FD_FOREIGN)
		atomic_store_explicit(&descriptors[fd].kind, FD_UNKNOWN, memory_order_release);
	return kind <= FD_FOREIGN || release(fd, kind);
}

static void note_number(int fd)
{
	int highest = highest_known;

	while (highest < fd && !atomic_compare_exchange_weak(&highest_known, &highest, fd))
		;
}

void descriptor_remember(int fd, enum descriptor_kind kind)
{
	if (kind != FD_FOREIGN)
		descriptors[fd].file = fd_ref_of(fd);
	note_number(fd);
	atomic_store_explicit(&descriptors[fd].kind, kind, memory_order_release);
}

void descriptor_note_far(int fd)
{
	note_number(fd);
	descriptors[fd].is_far = true;
}

/* It closes `area_fd`. */
static bool map_area(int fd, int area_fd)
{
	struct descriptor *descriptor = &descriptors[fd];
	bool mapped;

	if (!descriptor->umad) {
		struct umad_memory *fresh = map_zeros(nullptr, sizeof(*fresh)), *none = nullptr;

		if (fresh != MAP_FAILED &&
		    !atomic_compare_exchange_strong(&descriptor->umad, &none, fresh))
			munmap(fresh, sizeof(*fresh));
	}
	mapped = descriptor->umad &&
	         mmap(&descriptor->umad->area, sizeof(struct umad_area), PROT_READ | PROT_WRITE,
	              MAP_SHARED | MAP_FIXED, area_fd, 0) != MAP_FAILED;
	close(area_fd);
	return mapped;
}

static enum descriptor_kind adopt(int fd)
{
	const struct session *session = session_get();
	int area_fd;

	if (!session || call_later(fd, &(struct message){ .call = CALL_ADOPT }, &area_fd, 1) < 0 ||
	    !map_area(fd, area_fd))
		return FD_DEAD;
	return descriptors[fd].umad->area.fabric_id == session->fabric.image->id ? FD_UMAD
	                                                                         : FD_DEAD;
}

static enum descriptor_kind probe_socket(int fd)
{
	char label[LABEL_MAX];

	if (!label_from_socket(fd, label))
		return FD_FOREIGN;
	return strstr(label, "/dev/infiniband/umad")      ? adopt(fd)
	       : strstr(label, "/dev/infiniband/rdma_cm") ? FD_CM
	       : strcmp(label, NETLINK_LABEL) != 0        ? FD_HELD
	                                                  : FD_NETLINK;
}

static enum descriptor_kind probe_removed(int fd)
{
	char *label = scratch_take();
	enum descriptor_kind kind = FD_FOREIGN;
	struct sysfs_file file;

	if (label &&
	    label_from_link(process_descriptor_target(this_process(), fd, label, PATH_MAX)))
		kind = session_get() && value_find(session_get(), label, &file) ? FD_VALUE
		                                                                : FD_LABELLED;
	if (kind == FD_VALUE)
		reread_note(fd, &file, false);
	scratch_give_back(label);
	return kind;
}

static enum descriptor_kind probe(int fd)
{
	UNNOTICED;
	enum descriptor_kind kind = FD_FOREIGN;
	struct stat status;

	if (!descriptor_forget(fd) || DIRECT(fstat, fd, &status))
		return FD_FOREIGN;
	if (may_have_label(&status))
		kind = S_ISSOCK(status.st_mode) ? probe_socket(fd) : probe_removed(fd);
	descriptor_remember(fd, kind);
	return kind;
}

enum descriptor_kind descriptor_check(int fd)
{
	enum descriptor_kind kind = descriptor_noted_kind(fd);

	if (kind == FD_FOREIGN || (kind != FD_UNKNOWN && fd_ref_get(&descriptors[fd].file) == fd))
		return kind;
	return probe(fd);
}

int descriptor_open(enum call call, const struct place *place, int flags)
{
	const struct sysfs_file *file = &place->file;
	bool has_area = call == CALL_OPEN_UMAD;
	int area_fd = -1;
	int fd = session_connect(call,
	                         (int32_t)(call == CALL_OPEN_CM
	                                           ? file->host - file->fabric->hosts
	                                           : port_index(file->fabric, file->port)),
	                         &area_fd, has_area);
	UNNOTICED;

	if (fd < 0)
		return fd == -EPIPE || fd == -ECONNREFUSED ? -ENODEV : fd;
	if (fd >= DESCRIPTOR_LIMIT) {
		close(area_fd);
		close(fd);
		return -EMFILE;
	}
	descriptor_forget(fd);
	if (has_area && !map_area(fd, area_fd)) {
		close(fd);
		return -ENOMEM;
	}
	label_put_on_socket(fd, place->path);
	if (flags & O_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	if (!(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	descriptor_remember(fd, has_area ? FD_UMAD : call == CALL_OPEN_CM ? FD_CM : FD_HELD);
	return fd;
}

int descriptor_open_plain(const struct place *place, int flags)
{
	UNNOTICED;
	int fd = place_open(place, flags);

	if (descriptor_forget(fd) && sysfs_is_value(&place->file)) {
		reread_note(fd, &place->file, true);
		descriptor_remember(fd, FD_VALUE);
	}
	return fd == -ENODEV ? session_fail(fd) : fd;
}

/* Call it before the number can be reused. It returns whether to session_sync() after the close. */
static bool closing(int fd)
{
	enum descriptor_kind kind;

	/* Launchers close every possible number, and would fault the whole table in. */
	if (fd > highest_known)
		return false;
	kind = descriptor_noted_kind(fd);
	if (kind == FD_CM)
		cm_file_closing();
	return descriptor_forget(fd) && kind == FD_HELD;
}

static bool closing_range(unsigned first, unsigned last)
{
	bool held = false;

	for (int64_t fd = first; fd <= last && fd <= highest_known; fd++)
		held |= closing((int)fd);
	return held;
}

/* In the kernel, what a close undoes is undone when it returns. */
static int closed(bool was_held, int result)
{
	if (was_held)
		session_sync();
	return result;
}

WRAPPER int close(int fd)
{
	if (fd == GLANCE_FD)
		return (int)libc_result(glance_close());
	return closing(fd) ? closed(true, REAL(close)(fd)) : REAL(close)(fd);
}

WRAPPER int fclose(FILE *stream)
{
	int saved = errno;
	bool held = closing(fileno(stream));

	errno = saved;
	return closed(held, REAL(fclose)(stream));
}

WRAPPER int close_range(unsigned first, unsigned last, int flags)
{
	bool held = !(flags & CLOSE_RANGE_CLOEXEC) && closing_range(first, last);

	return closed(held, REAL(close_range)(first, last, flags));
}

WRAPPER void closefrom(int first)
{
	bool held = closing_range(MAX(first, 0), UINT_MAX);

	REAL(closefrom)(first);
	closed(held, 0);
}

static int duplicated(int original, int duplicate)
{
	if (duplicate < 0 || duplicate == original)
		return duplicate;
	descriptor_forget(duplicate);
	/* A shell writes through stdio and then dups over the copy, which is thus never probed. */
	if (descriptor_noted_kind(original) == FD_HELD)
		descriptor_check(duplicate);
	if (descriptor_noted_kind(original) == FD_VERBS && descriptor_is(original, FD_VERBS) &&
	    duplicate < DESCRIPTOR_LIMIT && descriptors_are_own())
		verbs_file_copy(duplicate);
	return duplicate;
}

/* A dup2() that is going to fail closes nothing. */
static bool replacing(int fd, int target)
{
	return fd != target && descriptor_noted_kind(target) > FD_FOREIGN &&
	       REAL(fcntl)(fd, F_GETFD) >= 0 && closing(target);
}

WRAPPER int dup(int fd)
{
	return duplicated(fd, REAL(dup)(fd));
}

WRAPPER int dup2(int fd, int target)
{
	bool held = replacing(fd, target);

	return closed(held, duplicated(fd, REAL(dup2)(fd, target)));
}

WRAPPER int dup3(int fd, int target, int flags)
{
	bool held = replacing(fd, target);

	return closed(held, duplicated(fd, REAL(dup3)(fd, target, flags)));
}

WRAPPER int fcntl(int fd, int command, ...)
{
	va_list arguments;
	int result;

	va_start(arguments, command);
	result = REAL(fcntl)(fd, command, va_arg(arguments, void *));
	va_end(arguments);
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? duplicated(fd, result) : result;
}
ALSO(fcntl64, fcntl);

ssize_t descriptor_forget_received(struct msghdr *message, ssize_t size)
{
	for (struct cmsghdr *part = size < 0 ? nullptr : CMSG_FIRSTHDR(message); part;
	     part = CMSG_NXTHDR(message, part)) {
		const int *fds = (const int *)CMSG_DATA(part);

		if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_RIGHTS)
			for (size_t i = 0; i < (part->cmsg_len - CMSG_LEN(0)) / sizeof(int); i++)
				descriptor_forget(fds[i]);
	}
	return size;
}

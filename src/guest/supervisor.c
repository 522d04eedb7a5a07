#include "guest/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/path.h"
#include "base/text.h"
#include "guest/changing_calls.h"
#include "host/attach.h"
#include "host/sysfs/access.h"
#include "host/sysfs/value_file.h"
#include "ipc/environment.h"

#define PASS_ON  INT64_MIN       /* The kernel is to make the call as it is. */
#define ANSWERED (INT64_MIN + 1) /* A descriptor was handed over as the answer. */
#define PAGE_MIN 4096
#define NO_FLAGS (-1)

/* The kernel's headers lack it before 5.14. */
#ifndef SECCOMP_ADDFD_FLAG_SEND
#define SECCOMP_ADDFD_FLAG_SEND BIT(1)
#endif

struct call {
	struct supervisor *supervisor;
	struct seccomp_notif notice;
	const __u64 *rest; /* These are the arguments after the path. */
	int flags;
	bool would_change;
	const char *seen; /* This is the path as the program means it. */
	char real[PATH_MAX];
};

static int64_t copy_out(const struct call *call, uint64_t address, void *bytes, size_t size)
{
	struct iovec ours = { bytes, size }, theirs = { pointer_from(address), size };

	return process_vm_writev((pid_t)call->notice.pid, &ours, 1, &theirs, 1, 0) == (ssize_t)size
	               ? 0
	               : -EFAULT;
}

/* It reads in two parts, since the page after the path may not exist. */
static bool copy_path_in(const struct call *call, uint64_t address, char path[PATH_MAX])
{
	char *start = pointer_from(address);
	size_t first = MIN(PAGE_MIN - address % PAGE_MIN, PATH_MAX);
	struct iovec ours = { path, PATH_MAX },
		     theirs[] = { { start, first }, { start + first, PATH_MAX - first } };
	ssize_t size =
		process_vm_readv((pid_t)call->notice.pid, &ours, 1, theirs, ARRAY_SIZE(theirs), 0);

	return size > 0 && memchr(path, '\0', size);
}

struct proc_link {
	char path[48];
};

static void read_link(struct proc_link link, char target[PATH_MAX])
{
	ssize_t length = readlink(link.path, target, PATH_MAX - 1);

	target[MAX(length, 0)] = '\0';
}

/* It fills `target` with where the program's descriptor, or working folder, leads. */
static struct proc_link follow(const struct call *call, int fd, char target[PATH_MAX])
{
	struct proc_link link;

	snprintf(link.path, sizeof(link.path), fd == AT_FDCWD ? "/proc/%u/cwd" : "/proc/%u/fd/%d",
	         call->notice.pid, fd);
	read_link(link, target);
	return link;
}

/* It does the same for the link in /proc that starts a path. "self" there is the program. */
static void follow_named(const struct call *call, const char *path, size_t length,
                         char target[PATH_MAX])
{
	const char *rest = path;
	struct proc_link link;

	if (take_text(&rest, "/proc/self") || take_text(&rest, "/proc/thread-self") ||
	    take_text(&rest, "/dev"))
		snprintf(link.path, sizeof(link.path), "/proc/%u%.*s", call->notice.pid,
		         (int)(path + length - rest), rest);
	else
		snprintf(link.path, sizeof(link.path), "%.*s", (int)length, path);
	read_link(link, target);
}

static struct supervisor *view_of(struct supervisor *first, const char *root)
{
	const char *last = strrchr(root, '/'), *number = last;
	struct supervisor *view, fresh = { .listener = first->listener };
	uint64_t host;
	char *folder;
	int failure;

	for (view = first; view; view = view->next)
		if (!strcmp(view->root, root) && fabric_is_served(&view->fabric))
			return view;
	if (!last || !take_text(&number, "/" HOST_FOLDER_PREFIX) ||
	    !parse_number(number, 0, INT32_MAX, &host))
		return nullptr;
	folder = format("%.*s", (int)(last - root), root);
	failure = supervisor_init(&fresh, folder, host);
	free(folder);
	if (failure)
		return nullptr;
	fresh.next = first->next;
	return first->next = memcpy(NEW(struct supervisor, 1), &fresh, sizeof(fresh));
}

/*
 * Supervisors cannot be nested, so this one serves the host of any later `exec` too, which the
 * program's environment names. It returns false if that host's fabric is gone.
 */
static bool choose_host(struct call *call)
{
	char path[48], *entry = nullptr;
	FILE *environment;
	size_t room = 0;

	snprintf(path, sizeof(path), "/proc/%u/environ", call->notice.pid);
	environment = fopen(path, "re");
	while (environment && getdelim(&entry, &room, '\0', environment) > 0) {
		const char *root = entry;

		if (take_text(&root, ENV_SUPERVISED "=")) {
			if (call->supervisor && strcmp(root, call->supervisor->root) != 0)
				call->supervisor = view_of(call->supervisor, root);
			break;
		}
	}
	if (environment)
		fclose(environment);
	free(entry);
	return call->supervisor;
}

/* It returns whether the path is ours. A change may name its file by `folder_fd` alone. */
static bool resolve(struct call *call, int folder_fd, uint64_t address)
{
	char path[PATH_MAX] = "", start[PATH_MAX] = "";
	size_t link_length, root_length;

	if ((address && !copy_path_in(call, address, path)) ||
	    (!*path && (!call->would_change || folder_fd == AT_FDCWD)))
		return false;
	link_length = call->would_change ? path_link_length(path) : 0;
	if (link_length)
		follow_named(call, path, link_length, start);
	else if (*path != '/')
		follow(call, folder_fd, start);
	if (!sysfs_may_own(path) && !strstr(start, "/" HOST_FOLDER_PREFIX))
		return false;
	if (!choose_host(call))
		return false;
	root_length = strlen(call->supervisor->root);
	call->seen = mempcpy(call->real, call->supervisor->root, root_length);
	return path_normalise(call->real + root_length, sizeof(call->real) - root_length,
	                      sysfs_path_of(call->supervisor->folder, start) ?: start,
	                      path + link_length) &&
	       sysfs_owns(call->seen);
}

static int open_ours(const struct call *call, int flags)
{
	struct supervisor *supervisor = call->supervisor;
	struct sysfs_file file;
	bool is_emulated = open_wants_contents(flags) &&
	                   sysfs_find(&supervisor->fabric, supervisor->host, call->seen, &file);
	int fd;

	flags = sysfs_judge_open(call->real, is_emulated ? &file : nullptr, flags & INT_MAX);
	if (flags < 0)
		return flags;
	if (!fabric_is_served(&supervisor->fabric))
		return -ENODEV;
	if (is_emulated)
		return file.attribute && !(flags & O_ACCMODE)
		               ? value_file_open(&file, call->seen, O_CLOEXEC)
		               : -EACCES;
	/* The kernel hands over no descriptor that is a mere path. */
	fd = open(call->real, (flags & (O_DIRECTORY | O_NOFOLLOW)) | O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int64_t serve_open(struct call *call)
{
	int flags = (int)call->rest[0], fd = open_ours(call, flags);
	struct seccomp_notif_addfd add = { call->notice.id, SECCOMP_ADDFD_FLAG_SEND, fd, 0,
		                           flags & O_CLOEXEC };
	int64_t result;

	if (fd < 0)
		return fd;
	result = ioctl(call->supervisor->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &add) < 0 ? -errno
	                                                                                : ANSWERED;
	close(fd);
	return result;
}

static int64_t serve_stat(struct call *call)
{
	struct stat status;

	if (fstatat(AT_FDCWD, call->real, &status, call->flags & AT_SYMLINK_NOFOLLOW))
		return -errno;
	status.st_nlink = 1;
	return copy_out(call, call->rest[0], &status, sizeof(status));
}

static int64_t serve_statx(struct call *call)
{
	struct statx status;

	if (statx(AT_FDCWD, call->real, call->flags & AT_SYMLINK_NOFOLLOW, call->rest[1], &status))
		return -errno;
	status.stx_nlink = 1;
	return copy_out(call, call->rest[2], &status, sizeof(status));
}

static int64_t serve_statfs(struct call *call)
{
	struct statfs status;

	return statfs(call->real, &status) ? -errno
	                                   : copy_out(call, call->rest[0], &status, sizeof(status));
}

static int64_t serve_access(struct call *call)
{
	return access(call->real, (int)call->rest[0]) ? -errno : 0;
}

static int64_t serve_readlink(struct call *call)
{
	char target[PATH_MAX];
	ssize_t length = readlink(call->real, target, MIN(call->rest[1], sizeof(target)));

	return length < 0 ? -errno : copy_out(call, call->rest[0], target, length) ?: length;
}

/* A value is about to be read from its start. */
static int64_t serve_reread(struct call *call)
{
	char target[PATH_MAX];
	struct proc_link link = follow(call, (int)call->notice.data.args[0], target);
	const char *path = value_file_path(target);
	struct sysfs_file file = {};
	bool is_there = true;
	int fd;

	if (path && choose_host(call))
		sysfs_find(&call->supervisor->fabric, call->supervisor->host, path, &file);
	fd = file.attribute ? open(link.path, O_RDWR | O_CLOEXEC) : -1;
	if (fd >= 0) {
		is_there = value_file_refresh(fd, &file);
		close(fd);
	}
	return is_there || call->notice.data.nr == SCMP_SYS(lseek) ? PASS_ON : -ENODEV;
}

static const struct handler {
	int64_t (*serve)(struct call *call);
	int number;
	enum {
		PATH,
		FOLDER_AND_PATH,
		DESCRIPTOR
	} starts_with;
	int8_t argument; /* This argument holds the flags, or for a DESCRIPTOR the offset. */
	int flags;
} handlers[] = {
	/* clang-format off */
	{ serve_open,     SCMP_SYS(open),       PATH,            NO_FLAGS },
	{ serve_open,     SCMP_SYS(openat),     FOLDER_AND_PATH, NO_FLAGS },
	{ serve_stat,     SCMP_SYS(stat),       PATH,            NO_FLAGS },
	{ serve_stat,     SCMP_SYS(lstat),      PATH,            NO_FLAGS, AT_SYMLINK_NOFOLLOW },
	{ serve_stat,     SCMP_SYS(newfstatat), FOLDER_AND_PATH, 3 },
	{ serve_statx,    SCMP_SYS(statx),      FOLDER_AND_PATH, 2 },
	{ serve_statfs,   SCMP_SYS(statfs),     PATH,            NO_FLAGS },
	{ serve_access,   SCMP_SYS(access),     PATH,            NO_FLAGS },
	{ serve_access,   SCMP_SYS(faccessat),  FOLDER_AND_PATH, NO_FLAGS },
	{ serve_access,   SCMP_SYS(faccessat2), FOLDER_AND_PATH, NO_FLAGS },
	{ serve_readlink, SCMP_SYS(readlink),   PATH,            NO_FLAGS },
	{ serve_readlink, SCMP_SYS(readlinkat), FOLDER_AND_PATH, NO_FLAGS },
	{ serve_reread,   SCMP_SYS(lseek),      DESCRIPTOR,      1 },
	{ serve_reread,   SCMP_SYS(pread64),    DESCRIPTOR,      3 },
	{ serve_reread,   SCMP_SYS(preadv),     DESCRIPTOR,      3 },
	/* clang-format on */
};

int supervisor_filter(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int failure = filter ? seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW)
	                     : -ENOMEM;

	failure = failure ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, true);
	failure = failure ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, true);
	for (const struct handler *handler = handlers;
	     !failure && handler < handlers + ARRAY_SIZE(handlers); handler++)
		failure = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, handler->number,
		                           handler->starts_with == DESCRIPTOR,
		                           SCMP_CMP(handler->argument, SCMP_CMP_EQ, 0));
	for (unsigned i = 0; !failure && i < changing_call_count; i++)
		failure = seccomp_rule_add(filter, SCMP_ACT_NOTIFY, changing_calls[i].number, 0);
	failure = failure ?: seccomp_load(filter);
	/* The filter is not released, which would close the descriptor. */
	return failure ?: seccomp_notify_fd(filter);
}

int supervisor_init(struct supervisor *supervisor, const char *folder, uint32_t host)
{
	int failure = host_attach(&supervisor->fabric, folder, host);

	if (failure)
		return failure;
	supervisor->host = &supervisor->fabric.hosts[host];
	supervisor->folder = format("%s", folder);
	supervisor->root = format("%s/" HOST_FOLDER_PREFIX "%u", folder, host);
	return 0;
}

static int64_t serve(struct call *call, const struct handler *handler)
{
	const __u64 *arguments = call->notice.data.args;
	bool has_folder = handler->starts_with == FOLDER_AND_PATH;

	if (handler->starts_with == DESCRIPTOR)
		return handler->serve(call);
	call->rest = arguments + has_folder + 1;
	call->flags =
		handler->argument == NO_FLAGS ? handler->flags : (int)arguments[handler->argument];
	call->would_change = handler->serve == serve_open && open_would_change((int)call->rest[0]);
	return resolve(call, has_folder ? (int)arguments[0] : AT_FDCWD, arguments[has_folder])
	               ? handler->serve(call)
	               : PASS_ON;
}

static bool resolve_arguments(struct call *call, struct file_arguments file)
{
	const __u64 *arguments = call->notice.data.args;

	call->would_change = true;
	return resolve(call, file.folder ? (int)arguments[file.folder - 1] : AT_FDCWD,
	               file.path ? arguments[file.path - 1] : 0);
}

static int64_t serve_change(struct call *call, const struct changing_call *changing)
{
	bool other_is_ours = changing->other.path && resolve_arguments(call, changing->other);
	bool is_ours = resolve_arguments(call, changing->file);

	if (changing->other.path && (is_ours || other_is_ours))
		return sysfs_refuse_pair(is_ours && other_is_ours, call->real, changing->change);
	return is_ours ? sysfs_refuse(call->real, changing->change) : PASS_ON;
}

void supervisor_serve(struct supervisor *supervisor)
{
	struct call call = { .supervisor = supervisor };
	struct seccomp_notif_resp response = {};
	int64_t result = PASS_ON;

	if (ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_RECV, &call.notice))
		return;
	for (const struct handler *handler = handlers; handler < handlers + ARRAY_SIZE(handlers);
	     handler++)
		if (handler->number == call.notice.data.nr)
			result = serve(&call, handler);
	for (unsigned i = 0; i < changing_call_count; i++)
		if (changing_calls[i].number == call.notice.data.nr)
			result = serve_change(&call, &changing_calls[i]);
	if (result == ANSWERED)
		return;
	response.id = call.notice.id;
	if (result == PASS_ON)
		response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	else if (result < 0)
		response.error = (int32_t)result;
	else
		response.val = result;
	ioctl(supervisor->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

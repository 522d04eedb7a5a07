/* The supervisor answers these calls if they lead to a file of the host's own, or through one. */
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include "base/direct.h"
#include "guest/call.h"
#include "host/program.h"

#define LISTING_BYTES (64 << 10)

/* It counts from the first argument after the file's. */
static uint64_t argument(const struct system_call *call, unsigned index)
{
	return call->arguments[MAX(call->handler->file.folder, call->handler->file.path) + index];
}

static bool is_ours(const struct system_call *call)
{
	return place_is_ours(&call->place);
}

static bool takes(struct system_call *call, const struct open_how *how)
{
	return call_resolve(call, call->handler->file, how) &&
	       (is_ours(call) || call->place.is_detour);
}

/* Our rights are not to be lent to a program that has dropped its own. */
#define AS_CALLER(call, name, ...)                                                                 \
	({                                                                                         \
		long outcome_;                                                                     \
                                                                                                   \
		setfsgid(call_read_proc(call, "status", "\nGid:", 10));                            \
		setfsuid(call_read_proc(call, "status", "\nUid:", 10));                            \
		outcome_ = DIRECT(name, __VA_ARGS__);                                              \
		setfsuid(geteuid());                                                               \
		setfsgid(getegid());                                                               \
		(int)outcome_;                                                                     \
	})

static int open_place(const struct system_call *call, int flags, mode_t mode)
{
	const struct place *place = &call->place;

	/* The kernel hands over no descriptor that is a mere path. */
	if (!is_ours(call))
		return AS_CALLER(call, openat, AT_FDCWD, place->path, (flags & ~O_PATH) | O_CLOEXEC,
		                 mode);
	return place_judge_open(place, flags)
	               ?: open_needs_server(&place->file, flags) || flags & O_ACCMODE
	                  ? -EACCES
	                  : place_open(place, flags | O_CLOEXEC);
}

static int64_t open_as(struct system_call *call, const struct open_how *how)
{
	return takes(call, how) ? call_give(call, open_place(call, (int)how->flags, how->mode),
	                                    how->flags & O_CLOEXEC)
	                        : PASS_ON;
}

static int64_t serve_open(struct system_call *call)
{
	return open_as(call, &(struct open_how){ (unsigned)argument(call, 0), argument(call, 1) });
}

static int64_t serve_open_how(struct system_call *call)
{
	struct open_how how;

	return call_copy_in(call, argument(call, 0), &how, sizeof(how)) ? PASS_ON
	                                                                : open_as(call, &how);
}

static int64_t serve_stat(struct system_call *call)
{
	struct stat status;

	if (!takes(call, nullptr))
		return PASS_ON;
	return (is_ours(call) ? place_stat(&call->place, &status)
	                      : AS_CALLER(call, newfstatat, AT_FDCWD, call->place.path, &status,
	                                  AT_SYMLINK_NOFOLLOW))
	               ?: call_copy_out(call, argument(call, 0), &status, sizeof(status));
}

static int64_t serve_statx(struct system_call *call)
{
	struct statx status;

	if (!takes(call, nullptr))
		return PASS_ON;
	return (is_ours(call) ? place_statx(&call->place, &status)
	                      : AS_CALLER(call, statx, AT_FDCWD, call->place.path,
	                                  AT_SYMLINK_NOFOLLOW, argument(call, 1), &status))
	               ?: call_copy_out(call, argument(call, 2), &status, sizeof(status));
}

static int64_t serve_statfs(struct system_call *call)
{
	struct statfs status;

	if (!takes(call, nullptr))
		return PASS_ON;
	return call->place.failure
	               ?: AS_CALLER(call, statfs, is_ours(call) ? place_top(&call->place) : call->place.path,
	                            &status)
	               ?: call_copy_out(call, argument(call, 0), &status, sizeof(status));
}

static int64_t serve_access(struct system_call *call)
{
	if (!takes(call, nullptr))
		return PASS_ON;
	return is_ours(call) ? place_access(&call->place, (int)argument(call, 0))
	                     : AS_CALLER(call, faccessat2, AT_FDCWD, call->place.path,
	                                 argument(call, 0), AT_EACCESS | AT_SYMLINK_NOFOLLOW);
}

/* Our files have no extended attributes. */
static int64_t serve_attributes(struct system_call *call)
{
	int number = call->handler->number;

	if (!takes(call, nullptr) || !is_ours(call))
		return PASS_ON;
	return call->place.failure
	               ?: number == SCMP_SYS(getxattr) || number == SCMP_SYS(lgetxattr) ? -ENODATA
	                                                                                : 0;
}

static int64_t serve_readlink(struct system_call *call)
{
	char target[PATH_MAX];
	ssize_t length;

	if (!call_resolve(call, call->handler->file, nullptr) ||
	    !(is_ours(call) || call->place.is_detour || place_is_process_link(&call->place)))
		return PASS_ON;
	length = place_readlink(&call->place, target,
	                        MIN((unsigned)argument(call, 1), sizeof(target)));
	return length < 0 ? length : call_copy_out(call, argument(call, 0), target, length) ?: length;
}

static int64_t serve_working_folder(struct system_call *call)
{
	size_t size;

	if (!takes(call, nullptr))
		return PASS_ON;
	size = strlen(call->place.path) + 1;
	return size > argument(call, 1)
	               ? -ERANGE
	               : call_copy_out(call, argument(call, 0), call->place.path, size) ?: (int64_t)size;
}

static uint64_t descriptor_info(const struct system_call *call, const char *key, int base)
{
	char name[24];

	snprintf(name, sizeof(name), "fdinfo/%d", (int)call->arguments[0]);
	return call_read_proc(call, name, key, base);
}

/* We may not be allowed to share the program's open file, so it gets another at that position. */
static int move_descriptor(const struct system_call *call, uint64_t position)
{
	int fd = open_place(call, O_RDONLY, 0);

	/* A value that cannot be shown is opened at a position from which reads fail. */
	if (position)
		DIRECT(lseek, fd, position, SEEK_SET);
	return MIN(call_replace(call, (int)call->arguments[0], fd,
	                        descriptor_info(call, "flags:", 8) & O_CLOEXEC),
	           0);
}

static int64_t serve_listing(struct system_call *call)
{
	static uint64_t records[LISTING_BYTES / 8];
	uint64_t position;
	ssize_t size;

	if (!call_resolve(call, call->handler->file, nullptr) || !place_is_listed(&call->place))
		return PASS_ON;
	position = descriptor_info(call, "pos:", 10);
	size = place_list(&call->place, &position, records,
	                  MIN((unsigned)argument(call, 1), sizeof(records)));
	if (size <= 0)
		return size;
	return call_copy_out(call, argument(call, 0), records, size) ?: move_descriptor(call, position) ?: size;
}

/* A value is about to be read from its start. */
static int64_t serve_reread(struct system_call *call)
{
	int number = (int)call->arguments[0], fd;
	char *label = process_descriptor_target(&call->process, number, call->place.path, PATH_MAX);
	const struct session *session =
		label_from_link(label) ? process_session(&call->process) : nullptr;
	struct sysfs_file file;
	int result;

	if (!session || !value_find(session, label, &file))
		return PASS_ON;
	sprintf(label, "/proc/%d/fd/%d", call->process.pid, number);
	fd = (int)DIRECT(openat, AT_FDCWD, label, O_RDWR | O_CLOEXEC);
	result = value_refresh(fd, &file);
	DIRECT(close, fd);
	if (call->handler->number != SCMP_SYS(lseek))
		return result ?: PASS_ON;
	return result == -EINVAL && takes(call, nullptr) ? move_descriptor(call, 0) : PASS_ON;
}

static int64_t serve_seek(struct system_call *call)
{
	int whence = (int)argument(call, 1);
	off_t position;

	if (whence <= SEEK_CUR)
		return whence == SEEK_SET && !argument(call, 0) ? serve_reread(call) : PASS_ON;
	if (!takes(call, nullptr) || !sysfs_is_value(&call->place.file))
		return PASS_ON;
	position = value_seek((off_t)argument(call, 0), whence);
	return position < 0 ? position : move_descriptor(call, position) ?: position;
}

static int64_t serve_uname(struct system_call *call)
{
	struct utsname names;

	DIRECT(uname, &names);
	strncpy(names.nodename, identity_value(call_identity(call), IDENTITY_HOSTNAME),
	        sizeof(names.nodename) - 1);
	return call_copy_out(call, call->arguments[0], &names, sizeof(names)) ? PASS_ON : 0;
}

/* A ring's requests would pass us by, so a program that we alone serve has to do without. */
static int64_t serve_ring(struct system_call *call)
{
	char program[32];

	sprintf(program, "/proc/%d/exe", call->process.pid);
	return program_bypasses_libc(program) ? -ENOSYS : PASS_ON;
}

/* clang-format off */
const struct handler file_handlers[] = {
	{ SCMP_SYS(open),           serve_open,           { 0, 1 } },
	{ SCMP_SYS(openat),         serve_open,           { 1, 2 } },
	{ SCMP_SYS(openat2),        serve_open_how,       { 1, 2 } },
	{ SCMP_SYS(stat),           serve_stat,           { 0, 1 } },
	{ SCMP_SYS(lstat),          serve_stat,           { 0, 1, 0, AT_SYMLINK_NOFOLLOW } },
	{ SCMP_SYS(fstat),          serve_stat,           { 1, 0 } },
	{ SCMP_SYS(newfstatat),     serve_stat,           { 1, 2, 4 } },
	{ SCMP_SYS(statx),          serve_statx,          { 1, 2, 3 } },
	{ SCMP_SYS(statfs),         serve_statfs,         { 0, 1 } },
	{ SCMP_SYS(fstatfs),        serve_statfs,         { 1, 0 } },
	{ SCMP_SYS(access),         serve_access,         { 0, 1 } },
	{ SCMP_SYS(faccessat),      serve_access,         { 1, 2 } },
	{ SCMP_SYS(faccessat2),     serve_access,         { 1, 2, 4 } },
	{ SCMP_SYS(getxattr),       serve_attributes,     { 0, 1 } },
	{ SCMP_SYS(listxattr),      serve_attributes,     { 0, 1 } },
	{ SCMP_SYS(lgetxattr),      serve_attributes,     { 0, 1, 0, AT_SYMLINK_NOFOLLOW } },
	{ SCMP_SYS(llistxattr),     serve_attributes,     { 0, 1, 0, AT_SYMLINK_NOFOLLOW } },
	{ SCMP_SYS(readlink),       serve_readlink,       { 0, 1, 0, AT_SYMLINK_NOFOLLOW } },
	{ SCMP_SYS(readlinkat),     serve_readlink,       { 1, 2, 0, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH } },
	{ SCMP_SYS(getcwd),         serve_working_folder },
	{ SCMP_SYS(getdents64),     serve_listing,        { 1, 0 } },
	{ SCMP_SYS(lseek),          serve_seek,           { 1, 0 }, { 1, SCMP_CMP_EQ, 0 } },
	{ SCMP_SYS(lseek),          serve_seek,           { 1, 0 }, { 2, SCMP_CMP_GT, SEEK_CUR } },
	{ SCMP_SYS(pread64),        serve_reread,         { 1, 0 }, { 3, SCMP_CMP_EQ, 0 } },
	{ SCMP_SYS(preadv),         serve_reread,         { 1, 0 }, { 3, SCMP_CMP_EQ, 0 } },
	{ SCMP_SYS(preadv2),        serve_reread,         { 1, 0 }, { 3, SCMP_CMP_EQ, 0 } },
	{ SCMP_SYS(uname),          serve_uname },
	{ SCMP_SYS(io_uring_setup), serve_ring },
	{},
};

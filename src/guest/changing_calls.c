/* These system calls would change a file, so the supervisor refuses them for the host's own. */
#include <errno.h>

#include "guest/call.h"

/* This call is newer than some headers, and has the same number on every processor. */
#define NUMBER_FCHMODAT2 452

/* The kernel could not follow a detour to a real file either. */
static bool is_barred(struct system_call *call, struct file_arguments file)
{
	return call_resolve(call, file, nullptr) &&
	       (place_is_ours(&call->place) || call->place.is_detour);
}

static int64_t refuse(struct system_call *call)
{
	const struct handler *handler = call->handler;
	bool other_is_barred = handler->other.path && is_barred(call, handler->other);
	bool file_is_barred = is_barred(call, handler->file);

	if (handler->other.path && other_is_barred != file_is_barred)
		return -EXDEV;
	if (!file_is_barred)
		return PASS_ON;
	return place_is_ours(&call->place) ? place_refuse(&call->place, handler->change) : -EACCES;
}

/* clang-format off */
#define ENTRY(folder, path) { folder, path, 0, AT_SYMLINK_NOFOLLOW }
#define REFUSE(name, change_, ...) { SCMP_SYS(name), refuse, .change = CHANGE_##change_, .file = __VA_ARGS__ }

const struct handler change_handlers[] = {
	REFUSE(unlink,       REMOVE,     ENTRY(0, 1)),
	REFUSE(unlinkat,     REMOVE,     ENTRY(1, 2)),
	REFUSE(rmdir,        REMOVE,     ENTRY(0, 1)),
	REFUSE(rename,       REMOVE,     ENTRY(0, 1), .other = ENTRY(0, 2)),
	REFUSE(renameat,     REMOVE,     ENTRY(1, 2), .other = ENTRY(3, 4)),
	REFUSE(renameat2,    REMOVE,     ENTRY(1, 2), .other = ENTRY(3, 4)),
	REFUSE(link,         ADD,        ENTRY(0, 2), .other = ENTRY(0, 1)),
	REFUSE(linkat,       ADD,        ENTRY(3, 4), .other = ENTRY(1, 2)),
	REFUSE(symlink,      ADD,        ENTRY(0, 2)),
	REFUSE(symlinkat,    ADD,        ENTRY(2, 3)),
	REFUSE(mkdir,        ADD,        ENTRY(0, 1)),
	REFUSE(mkdirat,      ADD,        ENTRY(1, 2)),
	REFUSE(mknod,        ADD,        ENTRY(0, 1)),
	REFUSE(mknodat,      ADD,        ENTRY(1, 2)),
	REFUSE(creat,        SIZE,       { 0, 1 }),
	REFUSE(truncate,     SIZE,       { 0, 1 }),
	REFUSE(chmod,        ATTRIBUTES, { 0, 1 }),
	REFUSE(fchmod,       ATTRIBUTES, { 1, 0 }),
	REFUSE(fchmodat,     ATTRIBUTES, { 1, 2 }),
	REFUSE(chown,        ATTRIBUTES, { 0, 1 }),
	REFUSE(lchown,       ATTRIBUTES, ENTRY(0, 1)),
	REFUSE(fchown,       ATTRIBUTES, { 1, 0 }),
	REFUSE(fchownat,     ATTRIBUTES, { 1, 2, 5 }),
	REFUSE(utime,        ATTRIBUTES, { 0, 1 }),
	REFUSE(utimes,       ATTRIBUTES, { 0, 1 }),
	REFUSE(futimesat,    ATTRIBUTES, { 1, 2 }),
	REFUSE(utimensat,    ATTRIBUTES, { 1, 2, 4 }),
	REFUSE(setxattr,     ATTRIBUTES, { 0, 1 }),
	REFUSE(lsetxattr,    ATTRIBUTES, ENTRY(0, 1)),
	REFUSE(fsetxattr,    ATTRIBUTES, { 1, 0 }),
	REFUSE(removexattr,  ATTRIBUTES, { 0, 1 }),
	REFUSE(lremovexattr, ATTRIBUTES, ENTRY(0, 1)),
	{ NUMBER_FCHMODAT2, refuse, { 1, 2, 4 }, .change = CHANGE_ATTRIBUTES },
	{},
};

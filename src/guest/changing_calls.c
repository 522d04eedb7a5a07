#include "guest/changing_calls.h"

#include <seccomp.h>

/* This call is newer than some headers, and has the same number on every processor. */
#define NUMBER_FCHMODAT2 452

const struct changing_call changing_calls[] = {
	{ SCMP_SYS(unlink), CHANGE_REMOVE, { 0, 1 } },
	{ SCMP_SYS(unlinkat), CHANGE_REMOVE, { 1, 2 } },
	{ SCMP_SYS(rmdir), CHANGE_REMOVE, { 0, 1 } },
	{ SCMP_SYS(rename), CHANGE_REMOVE, { 0, 1 }, { 0, 2 } },
	{ SCMP_SYS(renameat), CHANGE_REMOVE, { 1, 2 }, { 3, 4 } },
	{ SCMP_SYS(renameat2), CHANGE_REMOVE, { 1, 2 }, { 3, 4 } },
	{ SCMP_SYS(link), CHANGE_ADD, { 0, 2 }, { 0, 1 } },
	{ SCMP_SYS(linkat), CHANGE_ADD, { 3, 4 }, { 1, 2 } },
	{ SCMP_SYS(symlink), CHANGE_ADD, { 0, 2 } },
	{ SCMP_SYS(symlinkat), CHANGE_ADD, { 2, 3 } },
	{ SCMP_SYS(mkdir), CHANGE_ADD, { 0, 1 } },
	{ SCMP_SYS(mkdirat), CHANGE_ADD, { 1, 2 } },
	{ SCMP_SYS(mknod), CHANGE_ADD, { 0, 1 } },
	{ SCMP_SYS(mknodat), CHANGE_ADD, { 1, 2 } },
	{ SCMP_SYS(creat), CHANGE_SIZE, { 0, 1 } },
	{ SCMP_SYS(truncate), CHANGE_SIZE, { 0, 1 } },
	{ SCMP_SYS(chmod), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(fchmod), CHANGE_ATTRIBUTES, { 1, 0 } },
	{ SCMP_SYS(fchmodat), CHANGE_ATTRIBUTES, { 1, 2 } },
	{ NUMBER_FCHMODAT2, CHANGE_ATTRIBUTES, { 1, 2 } },
	{ SCMP_SYS(chown), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(lchown), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(fchown), CHANGE_ATTRIBUTES, { 1, 0 } },
	{ SCMP_SYS(fchownat), CHANGE_ATTRIBUTES, { 1, 2 } },
	{ SCMP_SYS(utime), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(utimes), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(futimesat), CHANGE_ATTRIBUTES, { 1, 2 } },
	{ SCMP_SYS(utimensat), CHANGE_ATTRIBUTES, { 1, 2 } },
	{ SCMP_SYS(setxattr), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(lsetxattr), CHANGE_ATTRIBUTES, { 0, 1 } },
	{ SCMP_SYS(fsetxattr), CHANGE_ATTRIBUTES, { 1, 0 } },
};

const unsigned changing_call_count = ARRAY_SIZE(changing_calls);

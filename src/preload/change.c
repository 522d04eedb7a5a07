/* These calls would change a file or folder. In sysfs they are refused, as on Linux. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "host/sysfs/access.h"
#include "preload/fm_sockets.h"
#include "preload/libc.h"
#include "preload/path.h"

/* It makes `call`, in which the path is `to.path`, unless that path is ours. */
#define GUARDED(change, folder_fd, given, call)                                                    \
	({                                                                                         \
		REDIRECT to = path_redirect_change(folder_fd, given);                              \
		to.inside ? (int)libc_result(sysfs_refuse(to.path, change)) : (call);              \
	})

/* This defines a wrapper that does no more than that. */
#define GUARD(name, change, folder_fd, parameters, arguments)                                      \
	WRAPPER int name parameters                                                                \
	{                                                                                          \
		return GUARDED(change, folder_fd, path, REAL(name) arguments);                     \
	}

static bool is_ours(int fd)
{
	REDIRECT to = path_redirect_change(fd, nullptr);

	return to.inside;
}

GUARD(unlink, CHANGE_REMOVE, AT_FDCWD, (const char *path),
      (fm_socket_path(to.path, &(struct sockaddr_un){})));
GUARD(unlinkat, CHANGE_REMOVE, folder_fd, (int folder_fd, const char *path, int flags),
      (folder_fd, to.path, flags));
GUARD(rmdir, CHANGE_REMOVE, AT_FDCWD, (const char *path), (to.path));
GUARD(remove, CHANGE_REMOVE, AT_FDCWD, (const char *path), (to.path));

WRAPPER int mkdir(const char *path, mode_t mode)
{
	/* AddressSanitizer calls this as it starts, before its own strcmp() works. */
	if (!libc_is_ready)
		return (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
	return GUARDED(CHANGE_ADD, AT_FDCWD, path,
	               is_fm_folder(to.path) ? 0 : REAL(mkdir)(to.path, mode));
}

GUARD(mkdirat, CHANGE_ADD, folder_fd, (int folder_fd, const char *path, mode_t mode),
      (folder_fd, to.path, mode));
GUARD(mknod, CHANGE_ADD, AT_FDCWD, (const char *path, mode_t mode, dev_t device),
      (to.path, mode, device));
GUARD(mknodat, CHANGE_ADD, folder_fd, (int folder_fd, const char *path, mode_t mode, dev_t device),
      (folder_fd, to.path, mode, device));
GUARD(mkfifo, CHANGE_ADD, AT_FDCWD, (const char *path, mode_t mode), (to.path, mode));
GUARD(mkfifoat, CHANGE_ADD, folder_fd, (int folder_fd, const char *path, mode_t mode),
      (folder_fd, to.path, mode));
GUARD(symlink, CHANGE_ADD, AT_FDCWD, (const char *target, const char *path), (target, to.path));
GUARD(symlinkat, CHANGE_ADD, folder_fd, (const char *target, int folder_fd, const char *path),
      (target, folder_fd, to.path));

WRAPPER int renameat2(int old_fd, const char *old, int new_fd, const char *new, unsigned flags)
{
	REDIRECT from = path_redirect_change(old_fd, old);
	REDIRECT to = path_redirect_change(new_fd, new);

	if (!from.inside && !to.inside)
		return REAL(renameat2)(old_fd, from.path, new_fd, to.path, flags);
	return (int)libc_result(
		sysfs_refuse_pair(from.inside && to.inside, from.path, CHANGE_REMOVE));
}

WRAPPER int renameat(int old_fd, const char *old, int new_fd, const char *new)
{
	return renameat2(old_fd, old, new_fd, new, 0);
}

WRAPPER int rename(const char *old, const char *new)
{
	return renameat2(AT_FDCWD, old, AT_FDCWD, new, 0);
}

WRAPPER int linkat(int old_fd, const char *old, int new_fd, const char *new, int flags)
{
	REDIRECT from = path_redirect_change(old_fd, old);
	REDIRECT to = path_redirect_change(new_fd, new);

	if (!from.inside && !to.inside)
		return REAL(linkat)(old_fd, from.path, new_fd, to.path, flags);
	return (int)libc_result(sysfs_refuse_pair(from.inside && to.inside, to.path, CHANGE_ADD));
}

WRAPPER int link(const char *old, const char *new)
{
	return linkat(AT_FDCWD, old, AT_FDCWD, new, 0);
}

/* libc fills the name in and makes the file by itself. */
WRAPPER int mkostemps(char *pattern, int suffix_length, int flags)
{
	return GUARDED(CHANGE_CREATE, AT_FDCWD, pattern,
	               REAL(mkostemps)(pattern, suffix_length, flags));
}
ALSO(mkostemps64, mkostemps);

WRAPPER int mkstemps(char *pattern, int suffix_length)
{
	return mkostemps(pattern, suffix_length, 0);
}
ALSO(mkstemps64, mkstemps);

WRAPPER int mkostemp(char *pattern, int flags)
{
	return mkostemps(pattern, 0, flags);
}
ALSO(mkostemp64, mkostemp);

WRAPPER char *mkdtemp(char *pattern)
{
	return GUARDED(CHANGE_ADD, AT_FDCWD, pattern, 0) ? nullptr : REAL(mkdtemp)(pattern);
}

GUARD(truncate, CHANGE_SIZE, AT_FDCWD, (const char *path, off_t size), (to.path, size));
ALSO(truncate64, truncate);
GUARD(chmod, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, mode_t mode),
      (fm_socket_path(to.path, &(struct sockaddr_un){}), mode));
GUARD(lchmod, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, mode_t mode), (to.path, mode));
GUARD(fchmodat, CHANGE_ATTRIBUTES, folder_fd,
      (int folder_fd, const char *path, mode_t mode, int flags), (folder_fd, to.path, mode, flags));

WRAPPER int fchmod(int fd, mode_t mode)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchmod)(fd, mode);
}

GUARD(chown, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, uid_t user, gid_t group),
      (to.path, user, group));
GUARD(lchown, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, uid_t user, gid_t group),
      (to.path, user, group));
GUARD(fchownat, CHANGE_ATTRIBUTES, folder_fd,
      (int folder_fd, const char *path, uid_t user, gid_t group, int flags),
      (folder_fd, to.path, user, group, flags));

WRAPPER int fchown(int fd, uid_t user, gid_t group)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchown)(fd, user, group);
}

GUARD(utime, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, const struct utimbuf *times),
      (to.path, times));
GUARD(utimes, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, const struct timeval times[2]),
      (to.path, times));
GUARD(lutimes, CHANGE_ATTRIBUTES, AT_FDCWD, (const char *path, const struct timeval times[2]),
      (to.path, times));
GUARD(futimesat, CHANGE_ATTRIBUTES, folder_fd,
      (int folder_fd, const char *path, const struct timeval times[2]),
      (folder_fd, to.path, times));

WRAPPER int futimes(int fd, const struct timeval times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimes)(fd, times);
}

GUARD(utimensat, CHANGE_ATTRIBUTES, folder_fd,
      (int folder_fd, const char *path, const struct timespec times[2], int flags),
      (folder_fd, to.path, times, flags));

WRAPPER int futimens(int fd, const struct timespec times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimens)(fd, times);
}

/* An access list is another way to set the mode. */
GUARD(setxattr, CHANGE_ATTRIBUTES, AT_FDCWD,
      (const char *path, const char *name, const void *value, size_t size, int flags),
      (to.path, name, value, size, flags));
GUARD(lsetxattr, CHANGE_ATTRIBUTES, AT_FDCWD,
      (const char *path, const char *name, const void *value, size_t size, int flags),
      (to.path, name, value, size, flags));

WRAPPER int fsetxattr(int fd, const char *name, const void *value, size_t size, int flags)
{
	return is_ours(fd) ? (int)libc_result(-EPERM)
	                   : REAL(fsetxattr)(fd, name, value, size, flags);
}

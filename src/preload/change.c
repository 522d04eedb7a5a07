/* These calls would change a file or folder. In sysfs they are refused, as on Linux. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "preload/fm_sockets.h"
#include "preload/libc.h"
#include "preload/path.h"

/* It makes `call`, in which the path is `to.path`, unless that path is ours. */
#define GUARDED(change, folder_fd, given, flags, call)                                             \
	({                                                                                         \
		REDIRECT to = path_redirect_at(folder_fd, given, flags);                           \
		to.ours ? (int)libc_result(place_refuse(to.ours, change)) : (call);                \
	})

/* These define a wrapper that does no more than that. The first is for a call on an entry. */
#define GUARD(name, change, folder_fd, parameters, arguments)                                      \
	GUARD_AS(name, change, folder_fd, AT_SYMLINK_NOFOLLOW, parameters, arguments)
#define GUARD_ATTRIBUTES(name, folder_fd, flags, parameters, arguments)                            \
	GUARD_AS(name, CHANGE_ATTRIBUTES, folder_fd, flags, parameters, arguments)
#define GUARD_AS(name, change, folder_fd, flags, parameters, arguments)                            \
	WRAPPER int name parameters                                                                \
	{                                                                                          \
		return GUARDED(change, folder_fd, path, flags, REAL(name) arguments);              \
	}

static bool is_ours(int fd)
{
	REDIRECT to = descriptor_redirect(fd);

	return to.ours;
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
	return GUARDED(CHANGE_ADD, AT_FDCWD, path, AT_SYMLINK_NOFOLLOW,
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
	REDIRECT from = path_redirect(old_fd, old, false);
	REDIRECT to = path_redirect(new_fd, new, false);

	if (!from.ours && !to.ours)
		return REAL(renameat2)(old_fd, from.path, new_fd, to.path, flags);
	return (int)libc_result(from.ours && to.ours ? place_refuse(from.ours, CHANGE_REMOVE)
	                                             : -EXDEV);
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
	REDIRECT from = path_redirect(old_fd, old, false);
	REDIRECT to = path_redirect(new_fd, new, false);

	if (!from.ours && !to.ours)
		return REAL(linkat)(old_fd, from.path, new_fd, to.path, flags);
	return (int)libc_result(from.ours && to.ours ? place_refuse(to.ours, CHANGE_ADD) : -EXDEV);
}

WRAPPER int link(const char *old, const char *new)
{
	return linkat(AT_FDCWD, old, AT_FDCWD, new, 0);
}

/* libc fills the name in and makes the file by itself. */
WRAPPER int mkostemps(char *pattern, int suffix_length, int flags)
{
	return GUARDED(CHANGE_CREATE, AT_FDCWD, pattern, AT_SYMLINK_NOFOLLOW,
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
	return GUARDED(CHANGE_ADD, AT_FDCWD, pattern, AT_SYMLINK_NOFOLLOW, 0)
	               ? nullptr
	               : REAL(mkdtemp)(pattern);
}

GUARD_AS(truncate, CHANGE_SIZE, AT_FDCWD, 0, (const char *path, off_t size), (to.path, size));
ALSO(truncate64, truncate);
GUARD_ATTRIBUTES(chmod, AT_FDCWD, 0, (const char *path, mode_t mode),
                 (fm_socket_path(to.path, &(struct sockaddr_un){}), mode));
GUARD_ATTRIBUTES(lchmod, AT_FDCWD, AT_SYMLINK_NOFOLLOW, (const char *path, mode_t mode),
                 (to.path, mode));
GUARD_ATTRIBUTES(fchmodat, folder_fd, flags,
                 (int folder_fd, const char *path, mode_t mode, int flags),
                 (folder_fd, to.path, mode, flags));

WRAPPER int fchmod(int fd, mode_t mode)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchmod)(fd, mode);
}

GUARD_ATTRIBUTES(chown, AT_FDCWD, 0, (const char *path, uid_t user, gid_t group),
                 (to.path, user, group));
GUARD_ATTRIBUTES(lchown, AT_FDCWD, AT_SYMLINK_NOFOLLOW, (const char *path, uid_t user, gid_t group),
                 (to.path, user, group));
GUARD_ATTRIBUTES(fchownat, folder_fd, flags,
                 (int folder_fd, const char *path, uid_t user, gid_t group, int flags),
                 (folder_fd, to.path, user, group, flags));

WRAPPER int fchown(int fd, uid_t user, gid_t group)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchown)(fd, user, group);
}

GUARD_ATTRIBUTES(utime, AT_FDCWD, 0, (const char *path, const struct utimbuf *times),
                 (to.path, times));
GUARD_ATTRIBUTES(utimes, AT_FDCWD, 0, (const char *path, const struct timeval times[2]),
                 (to.path, times));
GUARD_ATTRIBUTES(lutimes, AT_FDCWD, AT_SYMLINK_NOFOLLOW,
                 (const char *path, const struct timeval times[2]), (to.path, times));
GUARD_ATTRIBUTES(futimesat, folder_fd, 0,
                 (int folder_fd, const char *path, const struct timeval times[2]),
                 (folder_fd, to.path, times));

WRAPPER int futimes(int fd, const struct timeval times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimes)(fd, times);
}

GUARD_ATTRIBUTES(utimensat, folder_fd, flags,
                 (int folder_fd, const char *path, const struct timespec times[2], int flags),
                 (folder_fd, to.path, times, flags));

WRAPPER int futimens(int fd, const struct timespec times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimens)(fd, times);
}

/* An access list is another way to set the mode. */
GUARD_ATTRIBUTES(setxattr, AT_FDCWD, 0,
                 (const char *path, const char *name, const void *value, size_t size, int flags),
                 (to.path, name, value, size, flags));
GUARD_ATTRIBUTES(lsetxattr, AT_FDCWD, AT_SYMLINK_NOFOLLOW,
                 (const char *path, const char *name, const void *value, size_t size, int flags),
                 (to.path, name, value, size, flags));

WRAPPER int fsetxattr(int fd, const char *name, const void *value, size_t size, int flags)
{
	return is_ours(fd) ? (int)libc_result(-EPERM)
	                   : REAL(fsetxattr)(fd, name, value, size, flags);
}

GUARD_ATTRIBUTES(removexattr, AT_FDCWD, 0, (const char *path, const char *name), (to.path, name));
GUARD_ATTRIBUTES(lremovexattr, AT_FDCWD, AT_SYMLINK_NOFOLLOW, (const char *path, const char *name),
                 (to.path, name));

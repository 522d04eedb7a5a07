/* The calls that would change a file or folder. In sysfs they are refused, as Linux does. */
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

/* Makes `call`, in which the path is `to.path`, unless that is ours. */
#define GUARDED(change, folder_fd, given, call)                                                    \
	({                                                                                         \
		REDIRECT to = path_redirect_change(folder_fd, given);                              \
		to.inside ? (int)libc_result(sysfs_refuse(to.path, change)) : (call);              \
	})

static bool is_ours(int fd)
{
	REDIRECT to = path_redirect_change(fd, NULL);

	return to.inside;
}

WRAPPER int unlink(const char *path)
{
	return GUARDED(CHANGE_REMOVE, AT_FDCWD, path,
	               REAL(unlink)(fm_socket_path(to.path, &(struct sockaddr_un){ 0 })));
}

WRAPPER int unlinkat(int folder_fd, const char *path, int flags)
{
	return GUARDED(CHANGE_REMOVE, folder_fd, path, REAL(unlinkat)(folder_fd, to.path, flags));
}

WRAPPER int rmdir(const char *path)
{
	return GUARDED(CHANGE_REMOVE, AT_FDCWD, path, REAL(rmdir)(to.path));
}

WRAPPER int remove(const char *path)
{
	return GUARDED(CHANGE_REMOVE, AT_FDCWD, path, REAL(remove)(to.path));
}

WRAPPER int mkdir(const char *path, mode_t mode)
{
	/* AddressSanitizer calls this as it starts, before its own strcmp() works. */
	if (!libc_is_ready)
		return (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
	return GUARDED(CHANGE_ADD, AT_FDCWD, path,
	               is_fm_folder(to.path) ? 0 : REAL(mkdir)(to.path, mode));
}

WRAPPER int mkdirat(int folder_fd, const char *path, mode_t mode)
{
	return GUARDED(CHANGE_ADD, folder_fd, path, REAL(mkdirat)(folder_fd, to.path, mode));
}

WRAPPER int mknod(const char *path, mode_t mode, dev_t device)
{
	return GUARDED(CHANGE_ADD, AT_FDCWD, path, REAL(mknod)(to.path, mode, device));
}

WRAPPER int mknodat(int folder_fd, const char *path, mode_t mode, dev_t device)
{
	return GUARDED(CHANGE_ADD, folder_fd, path,
	               REAL(mknodat)(folder_fd, to.path, mode, device));
}

WRAPPER int mkfifo(const char *path, mode_t mode)
{
	return GUARDED(CHANGE_ADD, AT_FDCWD, path, REAL(mkfifo)(to.path, mode));
}

WRAPPER int mkfifoat(int folder_fd, const char *path, mode_t mode)
{
	return GUARDED(CHANGE_ADD, folder_fd, path, REAL(mkfifoat)(folder_fd, to.path, mode));
}

WRAPPER int symlink(const char *target, const char *path)
{
	return GUARDED(CHANGE_ADD, AT_FDCWD, path, REAL(symlink)(target, to.path));
}

WRAPPER int symlinkat(const char *target, int folder_fd, const char *path)
{
	return GUARDED(CHANGE_ADD, folder_fd, path, REAL(symlinkat)(target, folder_fd, to.path));
}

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
	return GUARDED(CHANGE_ADD, AT_FDCWD, pattern, 0) ? NULL : REAL(mkdtemp)(pattern);
}

WRAPPER int truncate(const char *path, off_t size)
{
	return GUARDED(CHANGE_SIZE, AT_FDCWD, path, REAL(truncate)(to.path, size));
}
ALSO(truncate64, truncate);

WRAPPER int chmod(const char *path, mode_t mode)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path,
	               REAL(chmod)(fm_socket_path(to.path, &(struct sockaddr_un){ 0 }), mode));
}

WRAPPER int lchmod(const char *path, mode_t mode)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(lchmod)(to.path, mode));
}

WRAPPER int fchmodat(int folder_fd, const char *path, mode_t mode, int flags)
{
	return GUARDED(CHANGE_ATTRIBUTES, folder_fd, path,
	               REAL(fchmodat)(folder_fd, to.path, mode, flags));
}

WRAPPER int fchmod(int fd, mode_t mode)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchmod)(fd, mode);
}

WRAPPER int chown(const char *path, uid_t user, gid_t group)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(chown)(to.path, user, group));
}

WRAPPER int lchown(const char *path, uid_t user, gid_t group)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(lchown)(to.path, user, group));
}

WRAPPER int fchownat(int folder_fd, const char *path, uid_t user, gid_t group, int flags)
{
	return GUARDED(CHANGE_ATTRIBUTES, folder_fd, path,
	               REAL(fchownat)(folder_fd, to.path, user, group, flags));
}

WRAPPER int fchown(int fd, uid_t user, gid_t group)
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(fchown)(fd, user, group);
}

WRAPPER int utime(const char *path, const struct utimbuf *times)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(utime)(to.path, times));
}

WRAPPER int utimes(const char *path, const struct timeval times[2])
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(utimes)(to.path, times));
}

WRAPPER int lutimes(const char *path, const struct timeval times[2])
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path, REAL(lutimes)(to.path, times));
}

WRAPPER int futimesat(int folder_fd, const char *path, const struct timeval times[2])
{
	return GUARDED(CHANGE_ATTRIBUTES, folder_fd, path,
	               REAL(futimesat)(folder_fd, to.path, times));
}

WRAPPER int futimes(int fd, const struct timeval times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimes)(fd, times);
}

WRAPPER int utimensat(int folder_fd, const char *path, const struct timespec times[2], int flags)
{
	return GUARDED(CHANGE_ATTRIBUTES, folder_fd, path,
	               REAL(utimensat)(folder_fd, to.path, times, flags));
}

WRAPPER int futimens(int fd, const struct timespec times[2])
{
	return is_ours(fd) ? (int)libc_result(-EPERM) : REAL(futimens)(fd, times);
}

/* An access list is another way to set the mode. */
WRAPPER int setxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path,
	               REAL(setxattr)(to.path, name, value, size, flags));
}

WRAPPER int lsetxattr(const char *path, const char *name, const void *value, size_t size, int flags)
{
	return GUARDED(CHANGE_ATTRIBUTES, AT_FDCWD, path,
	               REAL(lsetxattr)(to.path, name, value, size, flags));
}

WRAPPER int fsetxattr(int fd, const char *name, const void *value, size_t size, int flags)
{
	return is_ours(fd) ? (int)libc_result(-EPERM)
	                   : REAL(fsetxattr)(fd, name, value, size, flags);
}

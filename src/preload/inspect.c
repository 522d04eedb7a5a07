/* These calls look at a path: stat, access, links, attributes and the working folder. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "preload/libc.h"
#include "preload/path.h"
#include "preload/verbs_file.h"

/* An ordinary user cannot make device nodes, so the folder has plain files in their place. */
static bool is_device_node(const struct redirect *redirect, unsigned *minor)
{
	struct sysfs_file file;

	if (!path_find(redirect, &file) || file.kind < SYSFS_UMAD)
		return false;
	*minor = file.index;
	return true;
}

static void make_device_node(struct stat *status, unsigned minor)
{
	status->st_mode = (status->st_mode & ~S_IFMT) | S_IFCHR;
	status->st_rdev = makedev(UMAD_DEVICE_MAJOR, minor);
}

WRAPPER int fstat(int fd, struct stat *status)
{
	int result = REAL(fstat)(fd, status);

	if (!result && is_verbs(fd, nullptr))
		make_device_node(status, verbs_file_minor(fd));
	return result;
}
ALSO(fstat64, fstat);

WRAPPER int fstatat(int folder_fd, const char *path, struct stat *status, int flags)
{
	REDIRECT redirect = path_redirect(folder_fd, path);
	int result = REAL(fstatat)(folder_fd, redirect.path, status, flags);
	unsigned minor;

	/* Files that share an inode may differ, and an archiver must not take them for one. */
	if (!result && redirect.inside)
		status->st_nlink = 1;
	if (!result && is_device_node(&redirect, &minor))
		make_device_node(status, minor);
	return result;
}
ALSO(fstatat64, fstatat);

WRAPPER int statx(int folder_fd, const char *path, int flags, unsigned mask, struct statx *status)
{
	REDIRECT redirect = path_redirect(folder_fd, path);
	int result = REAL(statx)(folder_fd, redirect.path, flags, mask, status);

	if (!result && redirect.inside)
		status->stx_nlink = 1;
	if (!result && is_device_node(&redirect, &status->stx_rdev_minor)) {
		status->stx_mode = (status->stx_mode & ~S_IFMT) | S_IFCHR;
		status->stx_rdev_major = UMAD_DEVICE_MAJOR;
	}
	return result;
}

WRAPPER int stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, path, status, 0);
}
ALSO(stat64, stat);

WRAPPER int lstat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALSO(lstat64, lstat);

/* Programs that were built before glibc 2.33 call these four. */
WRAPPER int __fxstatat(int, int folder_fd, const char *path, struct stat *status, int flags)
{
	return fstatat(folder_fd, path, status, flags);
}
ALSO(__fxstatat64, __fxstatat);

WRAPPER int __fxstat(int, int fd, struct stat *status)
{
	return fstat(fd, status);
}
ALSO(__fxstat64, __fxstat);

WRAPPER int __xstat(int version, const char *path, struct stat *status)
{
	return __fxstatat(version, AT_FDCWD, path, status, 0);
}
ALSO(__xstat64, __xstat);

WRAPPER int __lxstat(int version, const char *path, struct stat *status)
{
	return __fxstatat(version, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALSO(__lxstat64, __lxstat);

/* This defines a wrapper that only leads `path` to the host's folder. */
#define REDIRECTED(type, name, folder_fd, parameters, arguments)                                   \
	WRAPPER type name parameters                                                               \
	{                                                                                          \
		REDIRECT to = path_redirect(folder_fd, path);                                      \
		return REAL(name) arguments;                                                       \
	}

REDIRECTED(int, statfs, AT_FDCWD, (const char *path, struct statfs *status), (to.path, status));
ALSO(statfs64, statfs);
REDIRECTED(int, access, AT_FDCWD, (const char *path, int mode), (to.path, mode));
REDIRECTED(int, euidaccess, AT_FDCWD, (const char *path, int mode), (to.path, mode));
ALSO(eaccess, euidaccess);
REDIRECTED(int, faccessat, folder_fd, (int folder_fd, const char *path, int mode, int flags),
           (folder_fd, to.path, mode, flags));
REDIRECTED(ssize_t, readlink, AT_FDCWD, (const char *path, char *target, size_t size),
           (to.path, target, size));
REDIRECTED(ssize_t, readlinkat, folder_fd,
           (int folder_fd, const char *path, char *target, size_t size),
           (folder_fd, to.path, target, size));
REDIRECTED(ssize_t, __readlink_chk, AT_FDCWD,
           (const char *path, char *target, size_t size, size_t room),
           (to.path, target, size, room));
REDIRECTED(ssize_t, getxattr, AT_FDCWD,
           (const char *path, const char *name, void *value, size_t size),
           (to.path, name, value, size));
REDIRECTED(ssize_t, lgetxattr, AT_FDCWD,
           (const char *path, const char *name, void *value, size_t size),
           (to.path, name, value, size));
REDIRECTED(ssize_t, listxattr, AT_FDCWD, (const char *path, char *names, size_t size),
           (to.path, names, size));
REDIRECTED(ssize_t, llistxattr, AT_FDCWD, (const char *path, char *names, size_t size),
           (to.path, names, size));
REDIRECTED(int, chdir, AT_FDCWD, (const char *path), (to.path));

WRAPPER char *getcwd(char *buffer, size_t size)
{
	return path_restore(REAL(getcwd)(buffer, size));
}

WRAPPER char *__getcwd_chk(char *buffer, size_t size, size_t room)
{
	return path_restore(REAL(__getcwd_chk)(buffer, size, room));
}

WRAPPER char *realpath(const char *path, char *resolved)
{
	REDIRECT to = path_redirect(AT_FDCWD, path);

	return path_restore(REAL(realpath)(to.path, resolved));
}

WRAPPER char *__realpath_chk(const char *path, char *resolved, size_t room)
{
	REDIRECT to = path_redirect(AT_FDCWD, path);

	return path_restore(REAL(__realpath_chk)(to.path, resolved, room));
}

WRAPPER char *canonicalize_file_name(const char *path)
{
	return realpath(path, nullptr);
}

/* These calls look at a file: stat, access, links and attributes. */
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "preload/libc.h"
#include "preload/path.h"

WRAPPER int fstat(int fd, struct stat *status)
{
	int result = REAL(fstat)(fd, status);

	if (!result && unlikely(may_have_label(status))) {
		REDIRECT to = descriptor_redirect(fd);

		if (to.ours)
			place_stat(to.ours, status);
	}
	return result;
}
ALSO(fstat64, fstat);

[[gnu::noinline]] static int stat_any(int folder_fd, const char *path, struct stat *status,
                                      int flags)
{
	REDIRECT to = path_redirect_at(folder_fd, path, flags);

	return to.ours ? (int)libc_result(place_stat(to.ours, status))
	               : REAL(fstatat)(folder_fd, to.path, status, flags);
}

WRAPPER int fstatat(int folder_fd, const char *path, struct stat *status, int flags)
{
	return (path_is_plain(folder_fd, path) ? REAL(fstatat) : stat_any)(folder_fd, path, status,
	                                                                   flags);
}
ALSO(fstatat64, fstatat);

[[gnu::noinline]] static int statx_any(int folder_fd, const char *path, int flags, unsigned mask,
                                       struct statx *status)
{
	REDIRECT to = path_redirect_at(folder_fd, path, flags);

	return to.ours ? (int)libc_result(place_statx(to.ours, status))
	               : REAL(statx)(folder_fd, to.path, flags, mask, status);
}

WRAPPER int statx(int folder_fd, const char *path, int flags, unsigned mask, struct statx *status)
{
	return (path_is_plain(folder_fd, path) ? REAL(statx) : statx_any)(folder_fd, path, flags,
	                                                                  mask, status);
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

WRAPPER int faccessat(int folder_fd, const char *path, int mode, int flags)
{
	REDIRECT to = path_redirect_at(folder_fd, path, flags);

	return to.ours ? (int)libc_result(place_access(to.ours, mode))
	               : REAL(faccessat)(folder_fd, to.path, mode, flags);
}

WRAPPER int access(const char *path, int mode)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);

	return to.ours ? (int)libc_result(place_access(to.ours, mode))
	               : REAL(access)(to.path, mode);
}

WRAPPER int euidaccess(const char *path, int mode)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);

	return to.ours ? (int)libc_result(place_access(to.ours, mode))
	               : REAL(euidaccess)(to.path, mode);
}
ALSO(eaccess, euidaccess);

/* This defines one that asks the real file system on which a file of ours seems to be. */
#define LOOKS_AT_TOP(type, name, follows, parameters, ...)                                         \
	WRAPPER type name parameters                                                               \
	{                                                                                          \
		REDIRECT to = path_redirect(AT_FDCWD, path, follows);                              \
                                                                                                   \
		if (to.ours && to.ours->failure)                                                   \
			return (type)libc_result(to.ours->failure);                                \
		path = to.ours ? place_top(to.ours) : to.path;                                     \
		return REAL(name)(__VA_ARGS__);                                                    \
	}

LOOKS_AT_TOP(int, statfs, true, (const char *path, struct statfs *status), path, status);
ALSO(statfs64, statfs);
LOOKS_AT_TOP(int, statvfs, true, (const char *path, struct statvfs *status), path, status);
ALSO(statvfs64, statvfs);
LOOKS_AT_TOP(long, pathconf, true, (const char *path, int name), path, name);
LOOKS_AT_TOP(ssize_t, getxattr, true,
             (const char *path, const char *name, void *value, size_t size), path, name, value,
             size);
LOOKS_AT_TOP(ssize_t, lgetxattr, false,
             (const char *path, const char *name, void *value, size_t size), path, name, value,
             size);
LOOKS_AT_TOP(ssize_t, listxattr, true, (const char *path, char *names, size_t size), path, names,
             size);
LOOKS_AT_TOP(ssize_t, llistxattr, false, (const char *path, char *names, size_t size), path, names,
             size);
LOOKS_AT_TOP(int, inotify_add_watch, true, (int fd, const char *path, uint32_t mask), fd, path,
             mask);

WRAPPER int fstatfs(int fd, struct statfs *status)
{
	REDIRECT to = descriptor_redirect(fd);

	return to.ours ? REAL(statfs)(place_top(to.ours), status) : REAL(fstatfs)(fd, status);
}
ALSO(fstatfs64, fstatfs);

WRAPPER int fstatvfs(int fd, struct statvfs *status)
{
	REDIRECT to = descriptor_redirect(fd);

	return to.ours ? REAL(statvfs)(place_top(to.ours), status) : REAL(fstatvfs)(fd, status);
}
ALSO(fstatvfs64, fstatvfs);

WRAPPER ssize_t readlinkat(int folder_fd, const char *path, char *target, size_t size)
{
	REDIRECT to = path_redirect_at(folder_fd, path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);

	return to.place && (to.ours || place_is_process_link(to.place))
	               ? libc_result(place_readlink(to.place, target, size))
	               : REAL(readlinkat)(folder_fd, to.path, target, size);
}

WRAPPER ssize_t readlink(const char *path, char *target, size_t size)
{
	return readlinkat(AT_FDCWD, path, target, size);
}

WRAPPER ssize_t __readlinkat_chk(int folder_fd, const char *path, char *target, size_t size,
                                 size_t room)
{
	return size > room ? REAL(__readlinkat_chk)(folder_fd, path, target, size, room)
	                   : readlinkat(folder_fd, path, target, size);
}

WRAPPER ssize_t __readlink_chk(const char *path, char *target, size_t size, size_t room)
{
	return __readlinkat_chk(AT_FDCWD, path, target, size, room);
}

WRAPPER char *realpath(const char *path, char *resolved)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);

	if (!to.ours)
		return REAL(realpath)(to.path, resolved);
	if (libc_result(to.ours->failure))
		return nullptr;
	return resolved ? memcpy(resolved, to.ours->path, strlen(to.ours->path) + 1)
	                : strdup(to.ours->path);
}

WRAPPER char *__realpath_chk(const char *path, char *resolved, size_t room)
{
	return room < PATH_MAX ? REAL(__realpath_chk)(path, resolved, room)
	                       : realpath(path, resolved);
}

WRAPPER char *canonicalize_file_name(const char *path)
{
	return realpath(path, nullptr);
}

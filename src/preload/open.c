#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "host/sysfs/access.h"
#include "preload/descriptor.h"
#include "preload/libc.h"
#include "preload/path.h"
#include "preload/verbs_file.h"

static int open_plain(const char *path, int flags)
{
	int fd = REAL(openat)(AT_FDCWD, path, flags);

	if (fd < 0)
		return -errno;
	descriptor_forget(fd);
	return fd;
}

static int open_emulated(const struct sysfs_file *file, const char *path, int flags)
{
	if (!fabric_is_served(file->fabric))
		return session_fail(-ENODEV);
	if (file->kind == SYSFS_UMAD)
		return descriptor_open(CALL_OPEN_UMAD, file->port, flags);
	if (file->kind == SYSFS_UVERBS)
		return verbs_file_open(file);
	if (file->kind == SYSFS_ISSM)
		return descriptor_open(flags & O_NONBLOCK ? CALL_TRY_ISSM : CALL_OPEN_ISSM,
		                       file->port, flags);
	return flags & O_ACCMODE ? descriptor_open(CALL_OPEN_DESCRIPTION, file->port, flags)
	                         : descriptor_open_value(file, path, flags);
}

/* It returns what open() does. */
static int open_inside(const struct redirect *redirect, int flags)
{
	int saved = errno, result;
	struct sysfs_file file;
	bool is_emulated;

	pthread_testcancel();
	result = verbs_file_alias(redirect->inside);
	if (result >= 0)
		return result;
	is_emulated = open_wants_contents(flags) && path_find(redirect, &file);
	result = sysfs_judge_open(redirect->path, is_emulated ? &file : nullptr, flags & INT_MAX);
	if (result >= 0)
		result = is_emulated ? open_emulated(&file, redirect->inside, result)
		                     : open_plain(redirect->path, result);
	errno = saved;
	return (int)libc_result(result);
}

static struct redirect redirect_open(int folder_fd, const char *path, int flags)
{
	return open_would_change(flags) ? path_redirect_change(folder_fd, path)
	                                : path_redirect(folder_fd, path);
}

static int open_any(int folder_fd, const char *path, int flags, mode_t mode)
{
	REDIRECT to = redirect_open(folder_fd, path, flags);

	return to.inside ? open_inside(&to, flags) : REAL(openat)(folder_fd, to.path, flags, mode);
}

static mode_t mode_argument(int flags, va_list arguments)
{
	return flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
}

WRAPPER int openat(int folder_fd, const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = mode_argument(flags, arguments);
	va_end(arguments);
	return open_any(folder_fd, path, flags, mode);
}
ALSO(openat64, openat);

WRAPPER int open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode;

	va_start(arguments, flags);
	mode = mode_argument(flags, arguments);
	va_end(arguments);
	return open_any(AT_FDCWD, path, flags, mode);
}
ALSO(open64, open);

WRAPPER int __openat_2(int folder_fd, const char *path, int flags)
{
	return open_any(folder_fd, path, flags, 0);
}
ALSO(__openat64_2, __openat_2);

WRAPPER int __open_2(const char *path, int flags)
{
	return open_any(AT_FDCWD, path, flags, 0);
}
ALSO(__open64_2, __open_2);

WRAPPER int creat(const char *path, mode_t mode)
{
	return open_any(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode);
}
ALSO(creat64, creat);

static int stream_flags(const char *mode)
{
	int access = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;

	return access | (*mode == 'r' ? 0 : O_CREAT) | (strchr(mode, 'x') ? O_EXCL : 0) |
	       (strchr(mode, 'e') ? O_CLOEXEC : 0);
}

WRAPPER FILE *fopen(const char *path, const char *mode)
{
	REDIRECT to = redirect_open(AT_FDCWD, path, stream_flags(mode));
	FILE *stream;
	int fd;

	if (!to.inside)
		return REAL(fopen)(to.path, mode);
	fd = open_inside(&to, stream_flags(mode));
	stream = fd < 0 ? nullptr : fdopen(fd, mode);
	if (!stream && fd >= 0)
		close(fd);
	return stream;
}
ALSO(fopen64, fopen);

WRAPPER FILE *freopen(const char *path, const char *mode, FILE *stream)
{
	REDIRECT to = redirect_open(AT_FDCWD, path, stream_flags(mode));
	int saved = errno, fd;

	descriptor_forget(fileno(stream));
	errno = saved;
	if (!to.inside)
		return REAL(freopen)(to.path, mode, stream);
	fd = open_inside(&to, stream_flags(mode));
	if (fd < 0)
		return nullptr;
	/* libc sets the stream up on a stand-in, and our file then takes its descriptor. */
	stream = REAL(freopen)("/dev/null", mode, stream);
	if (stream)
		dup3(fd, fileno(stream), stream_flags(mode) & O_CLOEXEC);
	close(fd);
	return stream;
}
ALSO(freopen64, freopen);

/* Opening files. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/descriptor.h"
#include "preload/libc.h"
#include "preload/path.h"
#include "preload/verbs_file.h"

static int open_real(const char *path, int flags)
{
	int fd = REAL(openat)(AT_FDCWD, path, flags);

	return fd < 0 ? -errno : fd;
}

static int open_inside(const struct redirect *redirect, int flags)
{
	bool writing = (flags & O_ACCMODE) != O_RDONLY;
	int alias = verbs_file_alias(redirect->inside);
	struct sysfs_file file;

	if (alias >= 0)
		return alias;
	if (flags & (O_PATH | O_DIRECTORY) || !path_find(redirect, &file))
		return writing || flags & O_CREAT ? -EACCES : open_real(redirect->path, flags);
	if (!fabric_is_served(file.fabric))
		return -ENODEV;
	if (file.kind == SYSFS_UMAD)
		return descriptor_open(CALL_OPEN_UMAD, file.port, flags);
	if (file.kind == SYSFS_UVERBS)
		return verbs_file_open(&file);
	if (file.kind == SYSFS_ISSM)
		return descriptor_open(flags & O_NONBLOCK ? CALL_TRY_ISSM : CALL_OPEN_ISSM,
		                       file.port, flags);
	if (!writing)
		return descriptor_open_value(&file, redirect->inside, flags);
	return file.kind == SYSFS_DESCRIPTION
	               ? descriptor_open(CALL_OPEN_DESCRIPTION, file.port, flags)
	               : -EACCES;
}

static int open_any(int folder_fd, const char *path, int flags, mode_t mode)
{
	struct redirect redirect;
	int saved, result;

	path = path_redirect(&redirect, folder_fd, path);
	if (!redirect.inside)
		return REAL(openat)(folder_fd, path, flags, mode);
	saved = errno;
	result = open_inside(&redirect, flags);
	errno = saved;
	return (int)libc_result(result);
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

	return access | (*mode == 'r' ? 0 : O_CREAT) | (strchr(mode, 'e') ? O_CLOEXEC : 0);
}

WRAPPER FILE *fopen(const char *path, const char *mode)
{
	struct redirect redirect;
	FILE *stream;
	int fd;

	path = path_redirect(&redirect, AT_FDCWD, path);
	if (!redirect.inside)
		return REAL(fopen)(path, mode);
	fd = (int)libc_result(open_inside(&redirect, stream_flags(mode)));
	stream = fd < 0 ? NULL : fdopen(fd, mode);
	if (!stream && fd >= 0)
		close(fd);
	return stream;
}
ALSO(fopen64, fopen);

WRAPPER FILE *freopen(const char *path, const char *mode, FILE *stream)
{
	struct redirect redirect;
	int fd;

	path = path_redirect(&redirect, AT_FDCWD, path);
	if (!redirect.inside)
		return REAL(freopen)(path, mode, stream);
	fd = (int)libc_result(open_inside(&redirect, stream_flags(mode)));
	if (fd < 0)
		return NULL;
	/* libc sets the stream up on a stand-in, and our file then takes its descriptor. */
	stream = REAL(freopen)("/dev/null", mode, stream);
	if (stream)
		dup3(fd, fileno(stream), stream_flags(mode) & O_CLOEXEC);
	close(fd);
	return stream;
}
ALSO(freopen64, freopen);

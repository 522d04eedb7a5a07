#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "preload/descriptor.h"
#include "preload/glance.h"
#include "preload/libc.h"
#include "preload/library.h"
#include "preload/path.h"
#include "preload/verbs_file.h"

static int open_device(const struct place *place, int flags)
{
	if (!fabric_is_served(place->file.fabric))
		return session_fail(-ENODEV);
	switch (place->file.kind) {
	case SYSFS_UMAD:
		return descriptor_open(CALL_OPEN_UMAD, place, flags);
	case SYSFS_UVERBS:
		return verbs_file_open(place);
	case SYSFS_RDMA_CM:
		return descriptor_open(CALL_OPEN_CM, place, flags);
	case SYSFS_ISSM:
		return descriptor_open(flags & O_NONBLOCK ? CALL_TRY_ISSM : CALL_OPEN_ISSM, place,
		                       flags);
	default:
		return descriptor_open(CALL_OPEN_DESCRIPTION, place, flags);
	}
}

/* It returns what open() does. */
[[gnu::noinline]] static int open_ours(const struct place *place, int flags)
{
	int saved = errno, result;

	pthread_testcancel();
	result = place_judge_open(place, flags);
	if (!result)
		result = open_needs_server(&place->file, flags) ? open_device(place, flags)
		         : verbs_file_hides(&place->file) ? verbs_file_alias()
		                                          : descriptor_open_plain(place, flags);
	errno = saved;
	return (int)libc_result(result);
}

int open_redirected(int folder_fd, const struct redirect *to, int flags, mode_t mode)
{
	return to->ours ? open_ours(to->ours, flags)
	                : descriptor_note_foreign(REAL(openat)(folder_fd, to->path, flags, mode));
}

static struct redirect redirect_open(int folder_fd, const char *path, int flags)
{
	return path_redirect_how(folder_fd, path, &(struct open_how){ .flags = (unsigned)flags });
}

[[gnu::noinline]] static int open_resolved(int folder_fd, const char *path, int flags, mode_t mode,
                                           const void *caller)
{
	REDIRECT to = redirect_open(folder_fd, path, flags);

	return glance_open(to.ours, flags, caller) ? GLANCE_FD
	                                           : open_redirected(folder_fd, &to, flags, mode);
}

/* Being inline, it knows the caller of the wrapper. */
static ALWAYS_INLINE int open_any(int folder_fd, const char *path, int flags, mode_t mode)
{
	return path_is_plain(folder_fd, path)
	               ? descriptor_note_foreign(REAL(openat)(folder_fd, path, flags, mode))
	               : open_resolved(folder_fd, path, flags, mode, CALLER);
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

	if (!to.ours)
		return REAL(fopen)(to.path, mode);
	fd = open_ours(to.ours, stream_flags(mode));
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
	if (!to.ours)
		return REAL(freopen)(to.path, mode, stream);
	fd = open_ours(to.ours, stream_flags(mode));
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

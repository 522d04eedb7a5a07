/*
 * A direct system call is answered by the real kernel. It carries a mark in the place of a sixth
 * argument, which tells the preload's syscall() and the supervisor's filter to let it pass.
 */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DIRECT_MARK 0x7fab0fab0fab0fabL

/* It takes up to five arguments, returns the result or -errno, and keeps errno. */
#define DIRECT(name, ...) DIRECT_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0)
#define DIRECT_PADDED(number, a, b, c, d, e, ...)                                                  \
	direct_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

static inline long direct_call(long number, long a, long b, long c, long d, long e)
{
	int saved = errno;
	long result = syscall(number, a, b, c, d, e, DIRECT_MARK);

	result = result == -1 ? -errno : result;
	errno = saved;
	return result;
}

/* It reads the start of a real file as text, which is empty on failure, and returns `text`. */
char *direct_read_text(const char *path, char *text, size_t size);

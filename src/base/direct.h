/*
 * A direct system call is answered by the real kernel. It does not pass through the preload's
 * syscall(), and has a mark for a sixth argument, by which the supervisor's filter lets it pass.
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

#if defined(__x86_64__)
#define DIRECT_MARK_REGISTER "r9"
#elif defined(__aarch64__)
#define DIRECT_MARK_REGISTER "x5"
#endif

static inline long direct_call(long number, long a, long b, long c, long d, long e)
{
	/* The analyser cannot see that the kernel writes through an argument. */
#if defined(__x86_64__) && !defined(__clang_analyzer__)
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = DIRECT_MARK;

	__asm__ volatile("syscall"
	                 : "+a"(number)
	                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
	                 : "rcx", "r11", "memory");
	return number;
#elif defined(__aarch64__) && !defined(__clang_analyzer__)
	register long x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c,
			 x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = DIRECT_MARK,
			 x8 __asm__("x8") = number;

	__asm__ volatile("svc 0"
	                 : "+r"(x0)
	                 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
	                 : "memory");
	return x0;
#else
	/* Here the preload's syscall() has to go by the mark too. */
	int saved = errno;
	long result = syscall(number, a, b, c, d, e, DIRECT_MARK);

	result = result == -1 ? -errno : result;
	errno = saved;
	return result;
#endif
}

/* It leaves the mark where the next call of libc is likely to pass it on to the kernel. */
static inline void direct_mark_next_call(void)
{
#ifdef DIRECT_MARK_REGISTER
	register long mark __asm__(DIRECT_MARK_REGISTER) = DIRECT_MARK;

	__asm__ volatile("" : : "r"(mark));
#endif
}

/* It reads the start of a real file as text, which is empty on failure, and returns `text`. */
char *direct_read_text(const char *path, char *text, size_t size);

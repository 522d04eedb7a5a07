/* These calls wait for something else, and give up at a time. */
#include <linux/futex.h>
#include <mqueue.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <threads.h>

#include "preload/slow/slow.h"

#define PASSES(type, name, parameters, ...)                                                        \
	WRAPPER type name parameters                                                               \
	{                                                                                          \
		return REAL(name)(__VA_ARGS__);                                                    \
	}
#define TIME     const struct timespec *time
#define ON_WALL  DEADLINE(CLOCK_REALTIME, time)
#define ON_CLOCK clock, DEADLINE(clock, time)

/* glibc declares poll()'s array write-only, which it is not. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

/* clang-format off */
PASSES(int, poll, (struct pollfd *fds, nfds_t count, int ms), fds, count, real_ms(ms))
PASSES(int, ppoll, (struct pollfd *fds, nfds_t count, TIME, const sigset_t *mask), fds, count, SPAN(time), mask)
PASSES(int, pselect, (int limit, fd_set *in, fd_set *out, fd_set *others, TIME, const sigset_t *mask),
       limit, in, out, others, SPAN(time), mask)
PASSES(int, epoll_wait, (int set, struct epoll_event *events, int most, int ms), set, events, most, real_ms(ms))
PASSES(int, epoll_pwait, (int set, struct epoll_event *events, int most, int ms, const sigset_t *mask),
       set, events, most, real_ms(ms), mask)
#if __GLIBC_PREREQ(2, 35)
PASSES(int, epoll_pwait2, (int set, struct epoll_event *events, int most, TIME, const sigset_t *mask),
       set, events, most, SPAN(time), mask)
#endif
PASSES(int, sigtimedwait, (const sigset_t *signals, siginfo_t *info, TIME), signals, info, SPAN(time))
PASSES(int, semtimedop, (int id, struct sembuf *steps, size_t count, TIME), id, steps, count, SPAN(time))

PASSES(int, sem_timedwait, (sem_t *semaphore, TIME), semaphore, ON_WALL)
PASSES(int, sem_clockwait, (sem_t *semaphore, clockid_t clock, TIME), semaphore, ON_CLOCK)
PASSES(int, pthread_cond_clockwait, (pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock, TIME),
       condition, lock, ON_CLOCK)
PASSES(int, pthread_mutex_timedlock, (pthread_mutex_t *lock, TIME), lock, ON_WALL)
PASSES(int, pthread_mutex_clocklock, (pthread_mutex_t *lock, clockid_t clock, TIME), lock, ON_CLOCK)
PASSES(int, pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock, TIME), lock, ON_WALL)
PASSES(int, pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock, TIME), lock, ON_WALL)
PASSES(int, pthread_rwlock_clockrdlock, (pthread_rwlock_t *lock, clockid_t clock, TIME), lock, ON_CLOCK)
PASSES(int, pthread_rwlock_clockwrlock, (pthread_rwlock_t *lock, clockid_t clock, TIME), lock, ON_CLOCK)
PASSES(int, pthread_timedjoin_np, (pthread_t thread, void **result, TIME), thread, result, ON_WALL)
PASSES(int, pthread_clockjoin_np, (pthread_t thread, void **result, clockid_t clock, TIME), thread, result, ON_CLOCK)
PASSES(int, cnd_timedwait, (cnd_t *condition, mtx_t *lock, TIME), condition, lock, ON_WALL)
PASSES(int, mtx_timedlock, (mtx_t *lock, TIME), lock, ON_WALL)
PASSES(int, mq_timedsend, (mqd_t queue, const char *bytes, size_t size, unsigned priority, TIME),
       queue, bytes, size, priority, ON_WALL)
PASSES(ssize_t, mq_timedreceive, (mqd_t queue, char *bytes, size_t size, unsigned *priority, TIME),
       queue, bytes, size, priority, ON_WALL)
/* clang-format on */

/* Before glibc 2.36, the next definition of this name would be an ancient one. */
WRAPPER int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock, TIME)
{
	return pthread_cond_clockwait(condition, lock, clock_of_deadline(time), time);
}

WRAPPER int select(int limit, fd_set *in, fd_set *out, fd_set *others, struct timeval *left)
{
	int result;

	if (left)
		*left = real_timeval(*left);
	result = REAL(select)(limit, in, out, others, left);
	shorten_timeval(left);
	return result;
}

static bool is_timeout(int level, int name, socklen_t size)
{
	return level == SOL_SOCKET && (name == SO_RCVTIMEO || name == SO_SNDTIMEO) &&
	       size == sizeof(struct timeval);
}

WRAPPER int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	struct timeval real;

	if (value && is_timeout(level, name, size)) {
		real = real_timeval(*(const struct timeval *)value);
		value = &real;
	}
	return REAL(setsockopt)(fd, level, name, value, size);
}

WRAPPER int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
	int result = REAL(getsockopt)(fd, level, name, value, size);

	if (!result && is_timeout(level, name, *size))
		shorten_timeval(value);
	return result;
}

static const struct timespec *futex_limit(int operation, TIME, struct timespec *room)
{
	if ((operation & FUTEX_CMD_MASK) == FUTEX_WAIT)
		return real_span(time, room);
	if ((operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET)
		return time;
	return real_deadline(operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC,
	                     time, room);
}

/* Rust, C++ and Node.js wait on futexes and read clocks through this. */
WRAPPER long syscall(long number, ...)
{
	struct timespec room;
	va_list arguments;
	long a[6];

	va_start(arguments, number);
	for (unsigned i = 0; i < ARRAY_SIZE(a); i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);
	if (number == SYS_clock_gettime)
		return clock_gettime((clockid_t)a[0], pointer_from(a[1]));
	if (number == SYS_futex)
		a[3] = (long)futex_limit((int)a[1], pointer_from(a[3]), &room);
	return REAL(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

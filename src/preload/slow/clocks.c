/* libc's own calls pass no wrapper, so each way to read a clock or to sleep needs one. */
#include <threads.h>

#include "base/clock.h"
#include "preload/slow/slow.h"

/* A sanitizer's free() may call this inside our first dlsym(), which must not be entered again. */
WRAPPER int clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = libc_is_ready ? REAL(clock_gettime)(clock, now)
	                           : (int)libc_result(DIRECT(clock_gettime, clock, now));

	if (!result)
		*now = timespec_from_ns(
			slowdown_reading(this_slowdown(), clock, timespec_to_ns(*now)));
	return result;
}

static struct timespec reading_of(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now;
}

WRAPPER int gettimeofday(struct timeval *now, void *zone)
{
	struct timespec exact = reading_of(CLOCK_REALTIME);

	if (!is_null(now))
		TIMESPEC_TO_TIMEVAL(now, &exact);
	return zone ? REAL(gettimeofday)(&(struct timeval){}, zone) : 0;
}

WRAPPER time_t time(time_t *copy)
{
	time_t now = reading_of(CLOCK_REALTIME).tv_sec;

	return copy ? *copy = now : now;
}

WRAPPER int timespec_get(struct timespec *now, int base)
{
	if (base != TIME_UTC)
		return REAL(timespec_get)(now, base);
	*now = reading_of(CLOCK_REALTIME);
	return base;
}

WRAPPER clock_t clock(void)
{
	return (clock_t)(timespec_to_ns(reading_of(CLOCK_PROCESS_CPUTIME_ID)) /
	                 (NS_PER_S / CLOCKS_PER_SEC));
}

WRAPPER int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                            struct timespec *left)
{
	bool is_span = !(flags & TIMER_ABSTIME);
	int failure = REAL(clock_nanosleep)(clock, flags,
	                                    is_span ? SPAN(time) : DEADLINE(clock, time), left);

	if (failure == EINTR && is_span)
		shorten(left);
	return failure;
}

WRAPPER int nanosleep(const struct timespec *span, struct timespec *left)
{
	return (int)libc_result(-clock_nanosleep(CLOCK_REALTIME, 0, span, left));
}

WRAPPER int thrd_sleep(const struct timespec *span, struct timespec *left)
{
	int failure = clock_nanosleep(CLOCK_REALTIME, 0, span, left);

	return !failure ? 0 : failure == EINTR ? -1 : -2;
}

WRAPPER int usleep(useconds_t us)
{
	struct timespec span = timespec_from_ns(us * NS_PER_US);

	return nanosleep(&span, nullptr);
}

WRAPPER unsigned sleep(unsigned seconds)
{
	struct timespec left = { seconds };

	return nanosleep(&left, &left) ? left.tv_sec : 0;
}

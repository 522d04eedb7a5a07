/* Timers are set in slow time, and tell what is left in it. */
#include <signal.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "preload/slow/slow.h"

static struct itimerspec real_setting(const struct itimerspec *slow, bool is_deadline)
{
	const struct timespec *first = &slow->it_value;

	return (struct itimerspec){ *SPAN(&slow->it_interval),
		                    *(is_deadline ? DEADLINE(clock_of_deadline(first), first)
		                                  : SPAN(first)) };
}

static int tell(int result, struct itimerspec *setting)
{
	if (!result && setting) {
		shorten(&setting->it_interval);
		shorten(&setting->it_value);
	}
	return result;
}

WRAPPER int timer_settime(timer_t timer, int flags, const struct itimerspec *setting,
                          struct itimerspec *old)
{
	struct itimerspec real = real_setting(setting, flags & TIMER_ABSTIME);

	return tell(REAL(timer_settime)(timer, flags, &real, old), old);
}

WRAPPER int timer_gettime(timer_t timer, struct itimerspec *setting)
{
	return tell(REAL(timer_gettime)(timer, setting), setting);
}

WRAPPER int timerfd_settime(int fd, int flags, const struct itimerspec *setting,
                            struct itimerspec *old)
{
	struct itimerspec real = real_setting(setting, flags & TFD_TIMER_ABSTIME);

	return tell(REAL(timerfd_settime)(fd, flags, &real, old), old);
}

WRAPPER int timerfd_gettime(int fd, struct itimerspec *setting)
{
	return tell(REAL(timerfd_gettime)(fd, setting), setting);
}

static int tell_in_us(int result, struct itimerval *setting)
{
	if (!result && setting) {
		shorten_timeval(&setting->it_interval);
		shorten_timeval(&setting->it_value);
	}
	return result;
}

WRAPPER int setitimer(__itimer_which_t which, const struct itimerval *setting,
                      struct itimerval *old)
{
	struct itimerval real = {};

	if (setting)
		real = (struct itimerval){ real_timeval(setting->it_interval),
			                   real_timeval(setting->it_value) };
	return tell_in_us(REAL(setitimer)(which, &real, old), old);
}

WRAPPER int getitimer(__itimer_which_t which, struct itimerval *setting)
{
	return tell_in_us(REAL(getitimer)(which, setting), setting);
}

WRAPPER unsigned alarm(unsigned seconds)
{
	struct itimerval old = {};

	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = seconds }, &old);
	return old.it_value.tv_sec + (old.it_value.tv_usec > 0);
}

WRAPPER useconds_t ualarm(useconds_t first_us, useconds_t interval_us)
{
	struct itimerval old;

	if (setitimer(ITIMER_REAL, &(struct itimerval){ { 0, interval_us }, { 0, first_us } },
	              &old))
		return -1;
	return old.it_value.tv_sec * (NS_PER_S / NS_PER_US) + old.it_value.tv_usec;
}

#include <stdlib.h>

#include "base/clock.h"
#include "ipc/environment.h"
#include "preload/slow/slow.h"

#define US_PER_S 1000000

/* The fauxfab command has this, and keeps real time. */
extern const bool fauxfab_keeps_real_time __attribute__((weak, visibility("default")));

/* Another library's constructor may ask the time before ours has run. */
const struct slowdown *this_slowdown(void)
{
	static struct slowdown slowdown;

	if (unlikely(!slowdown.factor))
		slowdown = slowdown_parse(&fauxfab_keeps_real_time ? "" : getenv(ENV_SLOWDOWN) ?: "");
	return &slowdown;
}

/* A program may clear its environment later. */
[[gnu::constructor]] static void read_early(void)
{
	this_slowdown();
}

/* A longer time is as good as for ever, and stays so. */
static bool is_finite(const struct timespec *time)
{
	return time && (uint64_t)time->tv_sec <= UINT32_MAX && (uint64_t)time->tv_nsec < NS_PER_S;
}

const struct timespec *real_span(const struct timespec *slow, struct timespec *room)
{
	if (!is_finite(slow))
		return slow;
	*room = timespec_from_ns(slowdown_span(this_slowdown(), timespec_to_ns(*slow)));
	return room;
}

/* No machine has been up for half of the time since 1970. */
clockid_t clock_of_deadline(const struct timespec *deadline)
{
	return deadline->tv_sec > time(nullptr) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

const struct timespec *real_deadline(clockid_t clock, const struct timespec *slow,
                                     struct timespec *room)
{
	if (!is_finite(slow))
		return slow;
	*room = timespec_from_ns(slowdown_deadline(this_slowdown(), clock, timespec_to_ns(*slow)));
	return room;
}

static struct timeval timeval_from_us(uint64_t us)
{
	return (struct timeval){ (time_t)(us / US_PER_S), (long)(us % US_PER_S) };
}

struct timeval real_timeval(struct timeval slow)
{
	if ((uint64_t)slow.tv_sec > UINT32_MAX || (uint64_t)slow.tv_usec >= US_PER_S)
		return slow;
	return timeval_from_us(
		slowdown_span(this_slowdown(), slow.tv_sec * US_PER_S + slow.tv_usec));
}

int real_ms(int slow_ms)
{
	return slow_ms < 0 ? slow_ms : (int)MIN(slowdown_span(this_slowdown(), slow_ms), INT32_MAX);
}

/* Both round up, since a 0 would say that a timer has stopped. */
void shorten(struct timespec *left)
{
	if (left)
		*left = timespec_from_ns(
			DIV_ROUND_UP(timespec_to_ns(*left), this_slowdown()->factor));
}

void shorten_timeval(struct timeval *left)
{
	if (left)
		*left = timeval_from_us(
			DIV_ROUND_UP((uint64_t)left->tv_sec * US_PER_S + left->tv_usec,
		                     this_slowdown()->factor));
}

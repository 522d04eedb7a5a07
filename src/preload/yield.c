#include "preload/yield.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/direct.h"
#include "preload/libc.h"

/* A thread that runs for this long between two yields is working, and not waiting. */
#define WORK_NS (200 * NS_PER_US)
/* A sleep adds at most this part to a wait. */
#define SLEEP_PART    4
#define SPIN_NS       (2 * NS_PER_MS) /* No shorter wait has a sleep. */
#define MOST_SLEEP_NS (50 * NS_PER_MS)

struct thread_usage {
	uint64_t at_ns, run_ns;
	long blocks;
};

static _Atomic unsigned clock_factor; /* It is 0 until yields are intercepted. */
[[gnu::tls_model("initial-exec")]] static thread_local struct wait {
	uint64_t since_ns;               /* It is 0 unless the thread waits. */
	struct thread_usage first, last; /* These are empty until it has spun. */
	uint64_t slept_ns;
} this_wait;

void yield_intercept(unsigned slowdown)
{
	clock_factor = slowdown;
}

void yield_end_wait(void)
{
	this_wait = (struct wait){};
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

static struct thread_usage read_usage(uint64_t now_ns)
{
	struct rusage usage = {};

	DIRECT(getrusage, RUSAGE_THREAD, &usage);
	return (struct thread_usage){ now_ns, ns_of(usage.ru_utime) + ns_of(usage.ru_stime),
		                      usage.ru_nvcsw };
}

/* It returns 0 unless the thread has waited long, and others have mostly had the processor. */
static uint64_t time_to_sleep(void)
{
	uint64_t now_ns = monotonic_ns() * clock_factor, measured_ns;
	struct thread_usage usage;

	/* Most waits are short, and are spared a system call. */
	this_wait.since_ns = this_wait.since_ns ?: now_ns;
	if (now_ns < this_wait.since_ns + SPIN_NS)
		return 0;
	usage = read_usage(now_ns);
	if (!this_wait.first.at_ns)
		this_wait.first = this_wait.last = usage;
	if (usage.blocks > this_wait.last.blocks ||
	    usage.run_ns > this_wait.last.run_ns + WORK_NS) {
		this_wait = (struct wait){ now_ns };
		return 0;
	}
	this_wait.last = usage;
	measured_ns = now_ns - this_wait.first.at_ns;
	return measured_ns - this_wait.slept_ns > 3 * (usage.run_ns - this_wait.first.run_ns)
	               ? MIN((SPIN_NS + measured_ns) / SLEEP_PART, MOST_SLEEP_NS)
	               : 0;
}

/* A sleep that has run its course is part of the wait, and no sign of its end. */
static void note_sleep(uint64_t sleep_ns)
{
	this_wait.slept_ns += sleep_ns;
	this_wait.last.blocks++;
}

void yield_give_way(struct context *context)
{
	uint64_t sleep_ns = time_to_sleep();

	if (!sleep_ns)
		context_yield(context);
	else if (context_sleep(context, sleep_ns))
		note_sleep(sleep_ns);
}

/* UCX's second thread spins on this while its first is in a call of ours. */
WRAPPER int sched_yield(void)
{
	uint64_t sleep_ns = clock_factor ? time_to_sleep() : 0;

	if (!sleep_ns)
		DIRECT(sched_yield, 0);
	else if (!DIRECT(nanosleep, (struct timespec[]){ timespec_from_ns(sleep_ns) }))
		note_sleep(sleep_ns);
	return 0;
}

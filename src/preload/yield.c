#include "preload/yield.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/direct.h"
#include "preload/libc.h"

/* A thread that runs for this long between two yields is working, and not waiting. */
#define WORK_NS (200 * NS_PER_US)
/* A sleep adds at most this part to a wait. */
#define SLEEP_PART     4
#define LEAST_SLEEP_NS (500 * NS_PER_US)
#define MOST_SLEEP_NS  (50 * NS_PER_MS)

static _Atomic unsigned clock_factor; /* It is 0 until yields are intercepted. */
[[gnu::tls_model("initial-exec")]] static thread_local struct wait {
	uint64_t first_yield_ns, since_ns; /* They are 0 unless the thread waits. */
	uint64_t slept_ns, first_run_ns, last_run_ns;
	long blocks;
} this_wait;

void yield_intercept(unsigned slowdown)
{
	clock_factor = slowdown;
}

void yield_end_wait(void)
{
	this_wait.first_yield_ns = this_wait.since_ns = 0;
}

static uint64_t ns_of(struct timeval time)
{
	return time.tv_sec * NS_PER_S + time.tv_usec * NS_PER_US;
}

/* It returns 0 unless the thread has waited long, and others have had the processor for most of
 * that. */
static uint64_t time_to_sleep(void)
{
	uint64_t now_ns = monotonic_ns() * clock_factor, run_ns, sleep_ns;
	struct rusage usage = {};

	/* Most waits are short, and are spared a system call. */
	this_wait.first_yield_ns = this_wait.first_yield_ns ?: now_ns;
	if (now_ns < this_wait.first_yield_ns + SLEEP_PART * LEAST_SLEEP_NS)
		return 0;
	DIRECT(getrusage, RUSAGE_THREAD, &usage);
	run_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
	if (!this_wait.since_ns || usage.ru_nvcsw > this_wait.blocks ||
	    run_ns > this_wait.last_run_ns + WORK_NS)
		this_wait = (struct wait){ this_wait.first_yield_ns, now_ns, .first_run_ns = run_ns,
			                   .blocks = usage.ru_nvcsw };
	this_wait.last_run_ns = run_ns;
	sleep_ns = MIN((now_ns - this_wait.since_ns) / SLEEP_PART, MOST_SLEEP_NS);
	return sleep_ns >= LEAST_SLEEP_NS && now_ns - this_wait.since_ns - this_wait.slept_ns >
	                                             3 * (run_ns - this_wait.first_run_ns)
	               ? sleep_ns
	               : 0;
}

void yield_give_way(struct context *context)
{
	uint64_t sleep_ns = time_to_sleep();

	if (!sleep_ns && context) {
		context_yield(context);
	} else if (!sleep_ns) {
		DIRECT(sched_yield, 0);
	} else if (context ? context_sleep(context, sleep_ns)
	                   : !DIRECT(nanosleep,
	                             (struct timespec[]){ timespec_from_ns(sleep_ns) })) {
		this_wait.slept_ns += sleep_ns;
		this_wait.blocks++;
	}
}

/* UCX's second thread spins on this while its first is in a call of ours. */
WRAPPER int sched_yield(void)
{
	if (clock_factor)
		yield_give_way(nullptr);
	else
		DIRECT(sched_yield, 0);
	return 0;
}

#include "base/clock.h"

#include <errno.h>
#include <unistd.h>

#define PAUSE_MAX_NS (100 * NS_PER_MS)

void sleep_ns(uint64_t ns)
{
	struct timespec left = timespec_from_ns(ns);

	TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

bool pause_before_retry(uint64_t begun_ns, uint64_t timeout_ns)
{
	uint64_t spent_ns = monotonic_ns() - begun_ns;

	if (spent_ns >= timeout_ns)
		return false;
	sleep_ns(MIN(NS_PER_MS + spent_ns / 8, PAUSE_MAX_NS));
	return true;
}

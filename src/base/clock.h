#pragma once

#include <time.h>

#include "base/util.h"

static inline uint64_t timespec_to_ns(struct timespec time)
{
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline struct timespec timespec_from_ns(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S),
		                  .tv_nsec = (long)(ns % NS_PER_S) };
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_to_ns(now);
}

/* It sleeps a little, or returns false if the time is up. */
bool pause_before_retry(uint64_t begun_ns, uint64_t timeout_ns);
void sleep_ns(uint64_t ns);

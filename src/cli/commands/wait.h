#pragma once

#include "base/error.h"

#define SETTLE_TIMEOUT_NS (60 * NS_PER_S)
bool wait_until_settled(const char *name, uint64_t timeout_ns, struct error *error);
/* It sleeps a little, or returns false if the time is up. */
bool pause_before_retry(uint64_t begun_ns, uint64_t timeout_ns);
void sleep_ns(uint64_t ns);

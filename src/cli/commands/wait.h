#pragma once

#include "base/error.h"

#define SETTLE_TIMEOUT_NS (60 * NS_PER_S)
bool wait_until_settled(const char *name, uint64_t timeout_ns, struct error *error);

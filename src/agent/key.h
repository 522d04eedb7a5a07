/* The M_Key and the CC_Key guard their agents by the same rules. */
#pragma once

#include "agent/agent.h"

/* It returns the current protection level, which is 0 once the lease has expired. */
unsigned key_protection(const struct fabric *fabric, const struct key_guard *guard);

/*
 * It checks the request's key, which a Get needs from protection level `gets_from` on. To refuse,
 * it sets the verdict and returns false. Only the writer changes a guard, and only one with a key.
 */
bool key_admits(struct request *request, const struct key_guard *guard, unsigned gets_from,
                struct drop refusal);

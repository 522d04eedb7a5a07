/* The keys that guard an agent: M_Key and CC_Key. */
#pragma once

#include "agent/agent.h"

/* The protection level now, which an expired lease has put back to 0. */
unsigned key_protection(const struct fabric *fabric, const struct key_guard *guard);

/*
 * Checks the request's key; a Get needs it from protection level `gets_from` on. If the request may
 * not go on, this returns false and sets its verdict. Only the writer changes the guard, and only
 * one that has a key.
 */
bool key_admits(struct request *request, const struct key_guard *guard, unsigned gets_from,
                struct drop refusal);

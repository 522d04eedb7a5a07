/*
 * On a large fabric nearly every step of a walk misses the cache, and each must wait for the last.
 * A scout goes ahead for many flows side by side, so that their misses overlap. It decides nothing.
 */
#pragma once

#include "traffic/network.h"

#define SCOUT_FLOWS 32

void scout_ahead(const struct network *network, const struct flow *flows, size_t count);

/*
 * The built-in subnet manager. It writes the image directly: LIDs, routes and port states, again
 * after every change. To programs it looks like the manager inside a switch, one in each island.
 */
#pragma once

#include "base/error.h"
#include "sim/sim.h"

struct manager;

/* Brings the whole fabric to Active, with LIDs from `first_lid` on, or returns NULL. */
struct manager *manager_start(struct sim *sim, uint32_t first_lid, struct error *error);

/* Whether it has addressed and routed everything. If not, it has done what it can for the rest. */
bool manager_is_coping(const struct manager *manager, struct error *error);

/* What it has programmed stays. */
void manager_stop(struct manager *manager);

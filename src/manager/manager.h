/*
 * The built-in subnet manager writes LIDs, routes and port states straight into the image, again
 * after every change. To programs it looks like the manager inside a switch, one in each island.
 */
#pragma once

#include "base/error.h"
#include "sim/sim.h"

struct manager;

/* It brings the whole fabric to Active, with LIDs from `first_lid` on, or returns null. */
struct manager *manager_start(struct sim *sim, uint32_t first_lid, struct error *error);

/* It returns false if some LIDs or routes are missing. The manager has still done the rest. */
bool manager_is_coping(const struct manager *manager, struct error *error);

/* What the manager has programmed stays in place. */
void manager_stop(struct manager *manager);

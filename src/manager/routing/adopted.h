/*
 * The built-in manager adopts the tables that it finds, as each switch's plan. While nothing is
 * wrong, the tables are the plans, with all their flaws. If a fault breaks the way to a LID, the
 * switches whose planned route no longer arrives take an up/down route, until it does again.
 */
#pragma once

#include "manager/routing/subnet.h"

/* A switch that has no table gets the manager's own routes as its plan. */
void adopted_begin(struct subnet *subnet);
/* It makes its own short write sections, and returns false if some routes would be too long. */
bool adopted_update(const struct subnet *subnet);

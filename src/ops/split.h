/* Faults can split a fabric. Subnets that the topology keeps apart are no split. */
#pragma once

#include "base/json.h"
#include "model/fabric.h"

/*
 * It returns two lists, both empty while the fabric is whole. "islands" has the parts of each
 * subnet that has fallen apart. "hosts_cut_off" names the hosts outside their subnet's main part,
 * or those ports of a host that still has another inside.
 */
json_t *split_json(const struct fabric *fabric);

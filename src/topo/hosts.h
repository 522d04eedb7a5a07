/*
 * A fabric does not say which adapters are in one machine, but descriptions usually do: the kernel
 * and its helpers write "node07 mlx5_0" or "node07 HCA-2". Any other adapter is a host by itself.
 */
#pragma once

#include "topo/draft.h"

#define HOST_MAX_ADAPTERS 32 /* libibumad sees no more than this. */

struct member;

struct grouping {
	struct member *members; /* Each node has one. */
	uint32_t host_count;
};

void hosts_group(const struct draft *draft, struct grouping *grouping);
/* It returns the host name's length if the node is first in a host that others can join, or 0. */
int hosts_shared_name(const struct grouping *grouping, size_t node);
/* It fills in the hosts of an image that has its nodes, and names each adapter's device. */
void hosts_store(const struct draft *draft, const struct grouping *grouping, struct fabric *fabric);
/* Once the adapters have their hosts, it adds the switches' own, and all names on the network. */
void hosts_finish(struct fabric *fabric);
void hosts_free(struct grouping *grouping);

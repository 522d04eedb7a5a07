/*
 * Which adapters are in one machine. A fabric does not say, but descriptions usually do: the kernel
 * and its helpers write "node07 mlx5_0" or "node07 HCA-2". Any other adapter is a host by itself.
 */
#pragma once

#include "topo/draft.h"

struct member;

struct grouping {
	struct member *members; /* by node */
	uint32_t host_count;
};

void hosts_group(const struct draft *draft, struct grouping *grouping);
/* The length of the name, if that node is the first of a host that others can join; else 0. */
int hosts_shared_name(const struct grouping *grouping, size_t node);
/* Fills in the hosts of an image that has its nodes, and names each adapter's device. */
void hosts_store(const struct draft *draft, const struct grouping *grouping, struct fabric *fabric);
void hosts_free(struct grouping *grouping);

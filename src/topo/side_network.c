/* The side network adds a RoCE adapter to each host, and Ethernet switches to join them. */
#include <stdio.h>
#include <string.h>

#include "topo/hosts.h"

#define LEAF_HOSTS 200 /* With this many, one spine takes all the hosts there can be. */
#define GUID_BASE  UINT64_C(0x02fab00000000000) /* It is locally administered. */

static struct draft_node *add_node(struct draft *draft, enum node_type type, unsigned port_count)
{
	struct draft_node *node = draft_add_node(draft, type, port_count);

	node->is_on_side = true;
	node->guid = GUID_BASE + 8 * draft->declared.count;
	return node;
}

static void add_cable(struct draft *draft, struct draft_node *lower, unsigned lower_port,
                      struct draft_node *upper, unsigned upper_port)
{
	struct draft_cable cable = { .ends = { { .node = lower, .number = lower_port },
		                               { .node = upper, .number = upper_port } } };

	draft_cable_measure(&cable, (struct rate){ WIDTH_4X, profiles[PROFILE_HNS].default_speed });
	draft_add_cable(draft, &cable);
}

bool draft_add_side_network(struct draft *draft)
{
	struct draft_node *spine = nullptr, *leaf = nullptr;
	size_t before = draft->declared.count;
	struct grouping grouping;
	unsigned hosts = 0;

	if (draft->layer != LINK_INFINIBAND)
		return error_set(draft->error, "--with-roce is for InfiniBand fabrics");
	hosts_group(draft, &grouping);
	for (size_t i = 0; i < before; i++) {
		int length = hosts_shared_name(&grouping, i);
		struct draft_node *adapter;

		if (!length)
			continue;
		if (hosts == LEAF_HOSTS) {
			spine = add_node(draft, NODE_SWITCH, NODE_MAX_PORTS);
			strcpy(spine->description, "ethernet-spine");
			add_cable(draft, leaf, LEAF_HOSTS + 1, spine, 1);
		}
		if (hosts % LEAF_HOSTS == 0) {
			leaf = add_node(draft, NODE_SWITCH, LEAF_HOSTS + 1);
			sprintf(leaf->description, "ethernet%u", hosts / LEAF_HOSTS + 1);
			if (spine)
				add_cable(draft, leaf, LEAF_HOSTS + 1, spine,
				          hosts / LEAF_HOSTS + 1);
		}
		adapter = add_node(draft, NODE_ADAPTER, 1);
		snprintf(adapter->description, sizeof(adapter->description), "%.*s %s0", length,
		         draft_node_title(draft->declared.items[i]), profiles[PROFILE_HNS].driver);
		add_cable(draft, adapter, 1, leaf, hosts++ % LEAF_HOSTS + 1);
	}
	hosts_free(&grouping);
	return hosts || error_set(draft->error, "--with-roce needs adapters that are described by "
	                                        "host and device, as in \"node07 mlx5_0\"");
}

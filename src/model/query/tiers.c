#include "model/query/tiers.h"

#include "base/memory.h"

/* A spine may have a few hosts of its own, such as a manager's, but far fewer than its leaves. */
static bool is_leaf(const struct fabric *fabric, const struct node *node, const uint8_t *hosts)
{
	unsigned own = hosts[node_index(fabric, node)];

	for_each_port_of(port, fabric, node)
		if (own && port_is_trunk(fabric, port) && hosts[port->peer_node] > 2 * own)
			return false;
	return own;
}

/* It gives a tier to all that `rising` leads to from `done` on, and returns the new count. */
static uint32_t climb(const struct fabric *fabric, struct tiers *tiers, uint32_t done,
                      uint32_t count)
{
	for (; done < count; done++) {
		for_each_port_of(port, fabric, &fabric->nodes[tiers->rising[done]]) {
			if (port_is_trunk(fabric, port) &&
			    tiers->of_node[port->peer_node] == NONE) {
				tiers->of_node[port->peer_node] = tiers->of_node[port->node] + 1;
				tiers->rising[count++] = port->peer_node;
			}
		}
	}
	return count;
}

void tiers_find(const struct fabric *fabric, struct tiers *tiers)
{
	uint8_t *hosts = NEW(uint8_t, fabric->size.nodes);
	uint32_t count = 0;

	tiers->of_node = NEW(uint32_t, fabric->size.nodes);
	tiers->rising = NEW(uint32_t, fabric->size.switches);
	for_each_switch(node, fabric)
		for_each_port_of(port, fabric, node)
			hosts[port->node] += port_has_host(fabric, port);
	for_each_switch(node, fabric) {
		bool leaf = is_leaf(fabric, node, hosts);

		tiers->of_node[node_index(fabric, node)] = leaf ? 0 : NONE;
		if (leaf)
			tiers->rising[count++] = node_index(fabric, node);
	}
	count = climb(fabric, tiers, 0, count);
	/* An island with no hosts starts wherever it is found. */
	for_each_switch(node, fabric) {
		if (tiers->of_node[node_index(fabric, node)] == NONE) {
			tiers->of_node[node_index(fabric, node)] = 0;
			tiers->rising[count] = node_index(fabric, node);
			count = climb(fabric, tiers, count, count + 1);
		}
	}
	free(hosts);
}

void tiers_free(struct tiers *tiers)
{
	free(tiers->of_node);
	free(tiers->rising);
}

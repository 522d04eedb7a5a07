/* This operation picks the targets of a scenario's random faults. */
#include <inttypes.h>

#include "model/query/tiers.h"
#include "ops/operation.h"

#define KINDS "host, switch, leaf, spine, link, trunk, host-link or free-port"

enum kind {
	HOST,
	SWITCH,
	LEAF,
	SPINE,
	LINK,
	TRUNK,
	HOST_LINK,
	FREE_PORT,
};

static const char *const kinds[] = { "host", "switch", "leaf",      "spine",
	                             "link", "trunk",  "host-link", "free-port" };

struct values {
	enum kind kind;
	uint64_t chance;
};

/* A node's first port stands for the node, and one end of a link for the link. */
static bool is_of_kind(const struct fabric *fabric, const struct tiers *tiers,
                       const struct port *port, enum kind kind)
{
	const struct node *node = port_node(fabric, port);
	bool leads_link = port->peer != NONE && port->peer > port_index(fabric, port);

	switch (kind) {
	case HOST:
		return port->number == 1 && node->host != NONE &&
		       !fabric->hosts[node->host].is_appliance &&
		       fabric->hosts[node->host].first_adapter == port->node;
	case SWITCH:
		return !port->number;
	case LEAF:
	case SPINE:
		return !port->number && !tiers->of_node[port->node] == (kind == LEAF);
	case TRUNK:
		return leads_link && node_is_switch(node) && port_is_trunk(fabric, port);
	case HOST_LINK:
		return port_has_host(fabric, port);
	case FREE_PORT:
		return port->peer == NONE && port_is_external(fabric, port);
	default:
		return leads_link;
	}
}

static json_t *name_of(const struct fabric *fabric, const struct port *port, enum kind kind)
{
	const struct node *node = port_node(fabric, port);

	if (kind == HOST)
		return json_text(host_label(fabric, &fabric->hosts[node->host]).text);
	return kind < LINK ? json_text(node_label(fabric, node).text) : port_json(fabric, port);
}

static json_t *run_pick(struct invocation *invocation, const struct values *given)
{
	const struct fabric *fabric = invocation->fabric;
	ARRAY(const struct port *) found = {};
	enum kind kind = given->kind;
	json_t *name = nullptr;
	struct tiers tiers;

	tiers_find(fabric, &tiers);
	for_each_port(port, fabric)
		if (port_layer(port) == fabric_layer(fabric) &&
		    is_of_kind(fabric, &tiers, port, kind))
			*array_push(&found) = port;
	if (found.count)
		name = name_of(fabric, found.items[given->chance % found.count], kind);
	else
		error_set(invocation->error, "the fabric has no %s to pick", kinds[kind]);
	tiers_free(&tiers);
	free(found.items);
	return name;
}

const struct operation pick_operation = {
	.name = "pick",
	.parameters = {
		{ "kind", AS(CHOICE, kind), .expected = "a list, or " KINDS, CHOICES(kinds) },
		{ "chance", AS(NUMBER, chance) },
	},
	.moment = AT_ANY_YIELD,
	.run = run_pick,
};

/* Operations on whole nodes share this. A host's name stands for all its adapters. */
#pragma once

#include "ops/operation.h"

struct nodes {
	struct node *first;
	bool is_whole_host;
};

/* This is the parameter of a member called `nodes`. */
#define NODES "node", AS(OWN, nodes), .parse = parse_nodes
#define for_each_named(it, fabric, nodes)                                                          \
	for (struct node *it = (nodes).first; (it);                                                \
	     (it) = node_at(fabric, (nodes).is_whole_host ? (it)->next_adapter : NONE))

bool parse_nodes(struct invocation *invocation, const char *name, void *value);
json_t *node_json(const struct fabric *fabric, const struct node *node);

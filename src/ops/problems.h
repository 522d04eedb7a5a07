/* What is wrong with a fabric: saying it, and putting it right. */
#pragma once

#include "server/server.h"
#include "topo/json.h"

/* Also closes its open files, and ends a manager that we run on it. */
void server_set_power(struct server *server, struct node *node, bool on);

void mend_link(struct server *server, struct port *port);
void mend_node(struct server *server, struct node *node);
void mend_all(struct server *server);

/* Adds up to `most` problems to `list`, the nodes' first, and returns how many there are. */
size_t list_problems(const struct server *server, json_t *list, size_t most);

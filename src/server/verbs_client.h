/* The server introduces verbs contexts to each other, and does what only the writer can. */
#pragma once

#include "server/connection.h"
#include "verbs/protocol.h"

void verbs_clients_init(struct server *server);
void verbs_clients_free(struct server *server);

/* It answers CALL_OPEN_VERBS. */
void verbs_client_open(struct connection *connection);

/* It adds the objects of an adapter's contexts to `total`, and returns how many those are. */
unsigned verbs_clients_count(const struct server *server, const struct node *node,
                             struct census *total);

/* It gives a datagram that has reached `walk->port` to the contexts that may want it. */
void verbs_clients_deliver(struct server *server, const struct walk *walk,
                           const struct frame *frame);

/* It acts on the body of a CALL_REPORT from a context on `node`. */
void verbs_report(struct server *server, const struct node *node, const void *body, size_t size);

/* The server introduces verbs contexts to each other, and does what only the writer can. */
#pragma once

#include "server/connection.h"
#include "verbs/protocol.h"

struct verbs_client {
	struct verbs_client *prev, *next; /* These link the clients of one adapter. */
	struct connection *connection;
	pid_t pid;
	unsigned slot;
	int events, census;        /* The second is -1 until the context has sent it. */
	bool has_joined;           /* It has queue pairs, and listens. */
	struct qp_sender *senders; /* Their queue pairs' numbers find them. */
};

void verbs_clients_init(struct server *server);
void verbs_clients_free(struct server *server);

/* It answers CALL_OPEN_VERBS. */
void verbs_client_open(struct connection *connection);

/* It returns the first of an adapter's, or null. */
const struct verbs_client *verbs_clients_at(const struct server *server, const struct node *node);

/* It gives a datagram that has reached `walk->port` to the contexts that may want it. */
void verbs_clients_deliver(struct server *server, const struct walk *walk,
                           const struct frame *frame);

/* It acts on the body of a CALL_REPORT from a context on `node`. */
void verbs_report(struct server *server, const struct node *node, const void *body, size_t size);

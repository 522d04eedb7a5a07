/* The server's side of an open umad file. Nothing that it reads from the shared area is trusted. */
#pragma once

#include "server/connection.h"

/* Answers the call that opens one. */
void umad_client_open(struct connection *connection);

/*
 * Takes a fair share of each busy client's requests, and wakes those who have got something.
 * Returns whether more are waiting, in which case the server must not sleep.
 */
bool umad_clients_serve(struct server *server);

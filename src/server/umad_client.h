/* The server serves each open umad file, and trusts nothing that it reads from the shared area. */
#pragma once

#include "server/connection.h"

/* It answers CALL_OPEN_UMAD. */
void umad_client_open(struct connection *connection);

/*
 * It takes a fair share of each busy client's requests, and wakes those who have got something. It
 * returns whether more are waiting or about to come, in which case the server must not sleep.
 */
bool umad_clients_serve(struct server *server);

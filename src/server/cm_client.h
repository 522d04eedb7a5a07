/* An open rdma_cm file is a connection, which is readable while an event waits. */
#pragma once

#include "server/connection.h"

/* It answers CALL_OPEN_CM. */
void cm_client_open(struct connection *connection, struct message *call);

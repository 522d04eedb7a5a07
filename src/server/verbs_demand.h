/* A busy queue pair is a sender in the model of traffic, for as long as its context says so. */
#pragma once

#include "server/verbs_client.h"

/* It acts on the body of a CALL_DEMAND. */
void verbs_demand(struct verbs_client *client, const void *body, size_t size);
void verbs_demands_end(struct verbs_client *client);

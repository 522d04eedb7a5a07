/* Each context keeps a table of its objects, which the server reads without waiting for it. */
#pragma once

#include "server/verbs_client.h"

/* It returns how many a context has, and gives them in an array that the caller frees. */
size_t census_read(const struct verbs_client *client, struct resource **resources);

/* It lists the first `most` of the programs' connections, and counts all. */
json_t *connections_of_programs(struct emulator *emulator, uint64_t most, size_t *count);

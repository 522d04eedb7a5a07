/* A topology may be the folder that ibdiagnet2, ibdiagnet or OpenSM has written. */
#pragma once

#include "base/error.h"

/* The caller frees both paths. The second is null if the folder has no routes. */
struct dumps {
	char *topology, *routes;
};

/* It chooses the files that tell the most. */
bool dumps_find(struct dumps *dumps, const char *folder, struct error *error);

/* A topology may be the folder that ibdiagnet2, ibdiagnet or OpenSM has written. */
#pragma once

#include "base/error.h"

/* The caller frees the paths. The last two are null if the folder has no such file. */
struct dumps {
	char *topology, *routes, *cables;
};

/* It chooses the files that tell the most. */
bool dumps_find(struct dumps *dumps, const char *folder, struct error *error);

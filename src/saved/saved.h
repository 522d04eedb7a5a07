/* A saved fabric is a file from which a fabric goes on. docs/saved-format.md describes it. */
#pragma once

#include "saved/activity.h"
#include "topo/topo.h"

/* The fabric must be a private copy, which this leaves stopped and changed. */
bool saved_write(struct fabric *copy, struct activity *activity, int fd, struct error *error);

/* With this among its options, topo_load() takes a saved fabric too. The caller frees the activity.
 */
struct saved_loader {
	struct topo_loader loader;
	struct activity activity;
	bool has_loaded;
};

void saved_loader_init(struct saved_loader *saved, struct topo_options *options);

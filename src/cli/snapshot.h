/* A snapshot is a copy that the server has made of its fabric, for work that takes long. */
#pragma once

#include "base/error.h"
#include "model/fabric.h"

struct snapshot {
	int image_fd, tally_fd, activity_fd;
};

bool snapshot_take(struct snapshot *snapshot, const char *fabric_name, struct error *error);
/* Each call gives a fabric of its own, which the caller may change. It returns 0 or -errno. */
int snapshot_open(const struct snapshot *snapshot, struct fabric *fabric);
/* It does the same, but says why not. */
bool snapshot_open_first(const struct snapshot *snapshot, struct fabric *fabric,
                         struct error *error);
void snapshot_close(struct snapshot *snapshot);

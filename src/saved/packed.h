/* A packed copy of a fabric takes little time and memory until the day that it is needed. */
#pragma once

#include "base/memory.h"
#include "model/copy.h"

struct packed_stretch {
	struct stretch stretch;
	void *bytes;
	size_t size;
};

struct packed_fabric {
	struct fabric_size size;
	uint64_t time_ns;
	ARRAY(struct packed_stretch) stretches;
};

void fabric_pack(struct packed_fabric *packed, const struct fabric *fabric);

/* It makes what fabric_copy would have made, and returns 0 or -errno. */
int fabric_unpack(struct fabric *copy, const struct packed_fabric *packed, struct task *task);

void packed_fabric_free(struct packed_fabric *packed);

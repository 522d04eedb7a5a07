/*
 * A pipe carries packets from one verbs context to another. Each end also holds a socket, on which
 * it rings the other, and whose closing tells that the other is gone.
 */
#pragma once

#include "ipc/ring.h"

/* A receiver says for which packets it wants to be rung. */
enum pipe_wish : uint8_t {
	WISH_NONE,
	WISH_ONE_SIDED,
	WISH_ALL,
};

struct pipe {
	struct ring ring;
	/* An end that wants to be rung sets its flag, and the end that rings clears it. */
	alignas(CACHE_LINE) _Atomic enum pipe_wish wish;
	alignas(CACHE_LINE) _Atomic bool wants_room;
	struct ring_storage storage;
};

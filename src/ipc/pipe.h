/*
 * A pipe carries packets from one verbs context to another. Each end also holds a socket, on which
 * it rings the other, and whose closing tells that the other is gone.
 */
#pragma once

#include "ipc/ring.h"

struct pipe {
	struct ring ring;
	/* An end that wants to be rung sets its flag, and the end that rings clears it. */
	alignas(CACHE_LINE) _Atomic bool wants_packets;
	alignas(CACHE_LINE) _Atomic bool wants_room;
	struct ring_storage storage;
};

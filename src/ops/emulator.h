/* An emulator is all that keeps one fabric going. Operations act on it. */
#pragma once

#include "base/json.h"
#include "manager/kind.h"
#include "ops/lateness.h"
#include "saved/activity.h"
#include "saved/packed.h"
#include "traffic/traffic.h"

struct emulator {
	struct sim sim;
	struct traffic traffic;
	struct management management;
	struct ethernet *ethernet;
	struct lateness lateness;
	const char *topology; /* It is spelt as the user gave it. */
	/* It started with these. */
	struct packed_fabric initial;
	const struct activity *activity;
	bool starts_on_first_node; /* Programs that name no host start there, even on a switch. */
	/* It lists the open umad files, and closes the one at place `dropped` in the list. */
	json_t *(*list_clients)(struct emulator *emulator, uint64_t dropped);
	/* It lists the first `most` connections between programs, and counts all. */
	json_t *(*list_connections)(struct emulator *emulator, uint64_t most, size_t *count);
	/* It closes the files of each device on which a program is a manager. */
	void (*evict_managers)(struct emulator *emulator);
};

/* It sets the activity going, and then the managers. The sim and the traffic must be ready. */
void emulator_start(struct emulator *emulator);
void emulator_stop(struct emulator *emulator);

/* It says what work is under way, or "" if none is. */
struct error emulator_progress(const struct emulator *emulator);

/* The result shares the emulator's flows. */
struct activity emulator_activity(const struct emulator *emulator);

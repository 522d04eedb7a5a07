/* An activity is what goes on in a fabric besides what its image holds. */
#pragma once

#include "base/random.h"
#include "traffic/flow.h"

enum saved_manager : uint8_t {
	SAVED_WITHOUT_MANAGER,
	SAVED_WITH_BUILTIN,
	SAVED_WITH_REAL, /* It is a program, and so cannot be saved. */
};

struct activity {
	uint64_t seed;
	struct random damage, pairing; /* These decide for lossy cables, and for patterns. */
	uint32_t first_lid, last_flow_id;
	enum saved_manager manager;
	ARRAY(struct flow) flows; /* The activity owns these and their members. */
};

void activity_seed(struct activity *activity, uint64_t seed);
void activity_free(struct activity *activity);

/* These carry one between two processes of one build. The first returns a descriptor or -errno. */
int activity_pack(const struct activity *activity);
bool activity_unpack(struct activity *activity, int fd);

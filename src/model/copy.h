/* A copy of a fabric stands still, so that it can be studied, saved or gone back to. */
#pragma once

#include "model/fabric.h"

/* Most of a fabric's two files is holes, which must stay so. A stretch has none. */
struct stretch {
	bool is_of_tallies;
	size_t start, size, next_hole;
};

/* A zeroed stretch comes before the first. It returns false after the last. */
bool fabric_next_stretch(const struct fabric *fabric, struct stretch *stretch);
const void *stretch_bytes(const struct fabric *fabric, struct stretch stretch);

/* These fill a new fabric with the stretches of another, and then make it a copy as of that time.
 */
void *stretch_room(struct fabric *copy, struct stretch stretch);
void fabric_stand_still(struct fabric *copy, uint64_t time_ns);

/* The writer makes a new image with the same content, and returns 0 or -errno. */
int fabric_copy(struct fabric *copy, struct fabric *fabric);

/*
 * The writer puts everything back as it is in a copy that it made before any program ran. It emits
 * no event, and leaves the clock stopped at the copy's time.
 */
void fabric_restore(struct fabric *fabric, const struct fabric *copy);

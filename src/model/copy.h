/* A copy of a fabric stands still, so that it can be studied, saved or gone back to. */
#pragma once

#include "model/fabric.h"

/* The writer makes a new image with the same content, and returns 0 or -errno. */
int fabric_copy(struct fabric *copy, const struct fabric *fabric);

/*
 * The writer puts everything back as it is in a copy that it made before any program ran. It emits
 * no event, and leaves the clock stopped at the copy's time.
 */
void fabric_restore(struct fabric *fabric, const struct fabric *copy);

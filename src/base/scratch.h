/* Scratch memory serves code on a small stack, or in a signal handler that cannot malloc(). */
#pragma once

#include <limits.h>

#define SCRATCH_BYTES (4 * PATH_MAX)

/* Both keep errno. The first returns null if memory is short, and the second accepts null. */
void *scratch_take(void);
void scratch_give_back(void *scratch);

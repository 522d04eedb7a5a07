/* Scratch memory serves code on a small stack, or in a signal handler that cannot malloc(). */
#pragma once

#include <limits.h>

#define SCRATCH_BYTES (3 * PATH_MAX)

/* Both keep errno. The first returns NULL if memory is short, and the second accepts NULL. */
void *scratch_take(void);
void scratch_give_back(void *scratch);

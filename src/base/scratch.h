/* Room for code in a program, which may be on a small stack or in a signal handler that cannot
 * malloc(). */
#pragma once

#include <limits.h>

#define SCRATCH_BYTES (3 * PATH_MAX)

/* NULL if memory is short. Both keep errno. */
void *scratch_take(void);
/* Takes NULL too. */
void scratch_give_back(void *scratch);

/*
 * libibumad reads each of a port's 128 P_Keys, several times over, and a real descriptor for each
 * would be half the time of a small tool. It only opens, reads once and closes, and shows nobody
 * the number. So it gets one that no descriptor can have, and the kernel is not asked.
 */
#pragma once

#include <limits.h>

#include "host/vfs/place.h"

#define GLANCE_FD INT_MAX

/* It returns whether the caller may have GLANCE_FD for the place, which may be null. */
bool glance_open(const struct place *place, int flags, const void *caller);
/* For a thread that has none open, these give -EBADF. */
ssize_t glance_read(void *buffer, size_t size);
int glance_close(void);

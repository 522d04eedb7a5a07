#pragma once

#include "host/sysfs/sysfs.h"
#include "preload/descriptor.h"

/* Which value a descriptor holds: told at its opening, or found out for one that was inherited. */
void reread_note(int fd, const struct sysfs_file *file);
bool reread_adopt(int fd);

/* Call it before a read of any descriptor at its position. It returns `fd`. */
int reread_here(int fd);

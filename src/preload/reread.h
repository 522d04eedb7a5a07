#pragma once

#include "host/sysfs/sysfs.h"
#include "preload/descriptor.h"

/* Which value a descriptor holds: told at its opening, or found out for one that was inherited. */
void reread_note(int fd, const struct sysfs_file *file);
bool reread_adopt(int fd);

/* Before a read of any descriptor, at an offset or at its position. Both return `fd`. */
int reread_at(int fd, off_t offset);
int reread_here(int fd);

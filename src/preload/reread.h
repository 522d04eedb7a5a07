#pragma once

#include "host/sysfs/sysfs.h"
#include "preload/descriptor.h"

/* A descriptor's value is noted at its opening, or found out if the descriptor was inherited. */
void reread_note(int fd, const struct sysfs_file *file);
bool reread_adopt(int fd);

/* Call it before a read of any descriptor at its position. It is false if the device is gone. */
bool reread_here(int fd);

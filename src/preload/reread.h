#pragma once

#include "host/sysfs/sysfs.h"
#include "preload/descriptor.h"

/* A descriptor's value is noted at its opening, or at the first use of one that was inherited. */
void reread_note(int fd, const struct sysfs_file *file, bool is_fresh);

const struct sysfs_file *reread_file(int fd);

/* Call one of these before a read of any descriptor. They return 0, or -errno if that must fail. */
int reread_here(int fd);
int reread_at(int fd, off_t offset);

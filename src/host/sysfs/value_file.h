/*
 * An open sysfs value is a memfd that holds its text and is named by its path. So anyone who gets
 * the descriptor can tell what it is, and bring it up to date before it is read from the start.
 */
#pragma once

#include "host/sysfs/sysfs.h"

/* It heeds only O_CLOEXEC among the flags of open(), and returns a descriptor or -errno. */
int value_file_open(const struct sysfs_file *file, const char *path, int flags);

/* It returns the path that a descriptor stands for, given its link's target in /proc, or null. */
const char *value_file_path(char *link_target);

/* If the device is gone, it empties the file and returns false. */
bool value_file_refresh(int fd, const struct sysfs_file *file);

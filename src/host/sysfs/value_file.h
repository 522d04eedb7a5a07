/*
 * An open sysfs value: a memfd that holds its text, and has its path for a name. So anyone who gets
 * the descriptor can tell what it is, and bring it up to date before it is read from the start.
 */
#pragma once

#include "host/sysfs/sysfs.h"

/* Of the flags of open() it heeds O_CLOEXEC. Returns a descriptor or -errno. */
int value_file_open(const struct sysfs_file *file, const char *path, int flags);

/* The path that a descriptor stands for, from where its link in /proc leads; else NULL. */
const char *value_file_path(char *link_target);

void value_file_refresh(int fd, const struct sysfs_file *file);

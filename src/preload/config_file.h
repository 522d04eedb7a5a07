/* A vendor's tools write to an adapter's PCI configuration space, to reach its registers. */
#pragma once

#include <sys/types.h>

/* It returns what pwrite() does for a value of sysfs, or -errno. */
ssize_t config_file_write(int fd, const void *bytes, size_t size, off_t offset);

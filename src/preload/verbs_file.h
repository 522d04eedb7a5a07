/* An open uverbs device: a memfd, so that the provider can map its queues, and a context. */
#pragma once

#include <sys/types.h>

#include "host/sysfs.h"

/* Returns the descriptor or -errno. */
int verbs_file_open(const struct sysfs_file *file);
ssize_t verbs_file_write(int fd, const void *bytes, size_t size);
/* Ends the context, before the descriptor is closed. */
void verbs_file_release(int fd);
/* A duplicate looks like the device, but takes no commands. */
void verbs_file_copy(int original, int duplicate);
unsigned verbs_file_minor(int fd);

/*
 * libibverbs must not see an adapter's PCI identity, or it tries the real provider. Returns a
 * descriptor to read in its place, or -errno if this is any other opening.
 */
int verbs_file_alias(const char *path);

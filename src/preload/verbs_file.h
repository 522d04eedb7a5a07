/* An open uverbs device: a memfd, so that the provider can map its queues, and a context. */
#pragma once

#include <sys/types.h>

#include "host/sysfs.h"

/* Returns the descriptor or -errno. */
int verbs_file_open(const struct sysfs_file *file);
ssize_t verbs_file_write(int fd, const void *bytes, size_t size);
/* Ends the context, before the descriptor is closed. */
void verbs_file_release(int fd);
unsigned verbs_file_minor(int fd);

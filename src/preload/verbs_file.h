/* An open uverbs device is a context and a memfd, from which the provider maps its queues. */
#pragma once

#include <sys/types.h>

#include "preload/descriptor.h"
#include "preload/library.h"

/* This is rdma-core's rxe provider, which writes to the device for each work request. */
extern struct library provider;

static inline bool is_verbs(int fd, const void *caller)
{
	return descriptor_noted_kind(fd) == FD_VERBS &&
	       (library_holds(&provider, caller) || descriptor_is(fd, FD_VERBS));
}

/* It returns the descriptor or -errno. */
int verbs_file_open(const struct place *place);
ssize_t verbs_file_write(int fd, const void *bytes, size_t size);
/*
 * It ends the context if the descriptor `is_open` and about to be closed. One that was closed
 * unseen leaves its context to run on, as its mapped queues would in the kernel.
 */
void verbs_file_release(int fd, bool is_open);
/* A duplicate looks like the device, but takes no commands. */
void verbs_file_copy(int duplicate);

/* libibverbs must not see an adapter's PCI identity, or it tries the real provider. */
bool verbs_file_hides(const struct sysfs_file *file);
/* It returns a descriptor to read in that file's place, or -errno. */
int verbs_file_alias(void);

/* Memory that one process makes and others map. It takes no room in /dev/shm and leaves no file. */
#pragma once

#include "base/util.h"

enum shared_access {
	SHARED_READ,
	SHARED_WRITE,
};

/*
 * Makes and maps `size` bytes of zeros; pages cost nothing until touched. Nobody can resize them,
 * so no mapping ever faults. Returns the descriptor or -errno.
 */
int shared_create(const char *name, size_t size, enum shared_access for_others, void **memory);

/* Maps all of `fd`, which stays the caller's. Returns 0 or -errno. */
int shared_map(int fd, enum shared_access access, void **memory, size_t *size);

/* A descriptor that holds a copy of `bytes`, positioned at the start, or -errno. */
int shared_from_bytes(const char *name, const void *bytes, size_t size);

/*
 * The size of a descriptor from shared_from_bytes(), or -errno. Reading it cannot block: any other
 * kind of descriptor is refused.
 */
int64_t shared_size(int fd);

/* Reads the first `size` bytes. Returns 0 or -errno. */
int shared_read(int fd, void *bytes, size_t size);

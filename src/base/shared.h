/* One process makes this memory and others map it. It uses no /dev/shm and leaves no file. */
#pragma once

#include "base/util.h"

enum shared_access {
	SHARED_READ,
	SHARED_WRITE,
	SHARED_COPY, /* A page that is written becomes the mapping's own. */
};

/*
 * It makes and maps `size` bytes of zeros; pages cost nothing until touched. Nobody can resize
 * them, so no mapping ever faults. It returns the descriptor or -errno.
 */
int shared_create(const char *name, size_t size, enum shared_access for_others, void **memory);

/* It maps all of `fd`, which stays the caller's, and returns 0 or -errno. */
int shared_map(int fd, enum shared_access access, void **memory, size_t *size);

/* It returns a descriptor that holds a copy of `bytes`, positioned at the start, or -errno. */
int shared_from_bytes(const char *name, const void *bytes, size_t size);

/* It returns the size or -errno. It refuses all but memory files, so reading cannot block. */
int64_t shared_size(int fd);

/* It reads the first `size` bytes, and returns 0 or -errno. */
int shared_read(int fd, void *bytes, size_t size);

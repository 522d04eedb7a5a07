/*
 * A descriptor that is kept inside someone else's program, with the file that it stood for. The
 * program may close it unseen and get the number again, so the number alone is never used.
 */
#pragma once

#include "base/util.h"

/* All zeros refers to nothing. */
struct fd_ref {
	uint64_t device, inode;
	int number;
};

/* The file must have an inode of its own, as a socket or a memfd does and an eventfd does not. */
struct fd_ref fd_ref_of(int fd);

/* The descriptor if it still stands for that file, else -1. It costs one system call. */
int fd_ref_get(const struct fd_ref *ref);

/* Closes the descriptor if it still stands for that file. */
void fd_ref_close(struct fd_ref *ref);

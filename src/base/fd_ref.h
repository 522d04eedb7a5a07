/*
 * A reference pairs a descriptor kept inside someone else's program with its file. The program may
 * close it unseen and get the number again, so the number alone is never used.
 */
#pragma once

#include "base/util.h"

/* A zeroed reference refers to nothing. */
struct fd_ref {
	uint64_t device, inode;
	int number;
};

/* The file must have an inode of its own, as a socket or a memfd does and an eventfd does not. */
struct fd_ref fd_ref_of(int fd);

/* It returns the descriptor if that still stands for the file, else -1, in one system call. */
int fd_ref_get(const struct fd_ref *ref);

/* It closes the descriptor only if that still stands for the file. */
void fd_ref_close(struct fd_ref *ref);

/* These follow a ring that a program drives through syscall(). */
#pragma once

struct io_uring_params;

/* It returns as syscall() does. */
int uring_setup(unsigned entries, struct io_uring_params *parameters);
void uring_before_enter(int fd, unsigned flags);
/* Call it when the ring's descriptor is closed. */
void uring_release(int fd);

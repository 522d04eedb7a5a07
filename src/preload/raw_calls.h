#pragma once

#include <linux/openat2.h>

/* It stands for the system call, for which libc has no function. */
int open_by_how(int folder_fd, const char *path, const struct open_how *how);

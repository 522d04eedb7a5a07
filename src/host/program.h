/* These say how a program is started on a host. They are safe in a child of vfork(). */
#pragma once

#include <limits.h>

#include "base/util.h"

/*
 * It looks for a program as execvp() does, in the folders of `search`, which may be null. It
 * returns 0 or -errno, and on success moves `*search` on, so that another call finds the next.
 */
int program_find(const char *name, const char **search, char path[PATH_MAX]);

/* A static or Go program makes its own system calls. A script goes by its interpreter. */
bool program_bypasses_libc(const char *path);

/* So may the one that a debugger starts, which must find that program and no other in its place. */
bool program_needs_supervisor(const char *path);

bool program_is_ssh(const char *path);

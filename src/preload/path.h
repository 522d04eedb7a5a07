/* The RDMA parts of /sys and /dev are redirected into the host's own folder. */
#pragma once

#include "base/path.h"
#include "base/scratch.h"
#include "host/sysfs/sysfs.h"

struct redirect {
	const char *path; /* libc gets this path. */
	/* This is the normalised path as the program sees it, or null if it is not ours. */
	const char *inside;
	void *scratch; /* It holds those two, unless they are the caller's path. */
};

/* A relative path starts at `folder_fd`. Both functions keep errno. */
struct redirect path_redirect(int folder_fd, const char *path);
/* A call that changes a file may also name it by a link in /proc, or by `folder_fd` alone. */
struct redirect path_redirect_change(int folder_fd, const char *path);

static inline void redirect_end(const struct redirect *redirect)
{
	if (redirect->scratch)
		scratch_give_back(redirect->scratch);
}

/* A variable of this type holds the result of either function until its block ends. */
#define REDIRECT __attribute__((cleanup(redirect_end))) struct redirect

/* It finds the emulated file that a redirected path names, if there is one. */
bool path_find(const struct redirect *redirect, struct sysfs_file *file);

/* It turns a real path inside a host's folder back into the one that programs should see. */
char *path_restore(char *path);

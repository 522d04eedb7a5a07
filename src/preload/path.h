/* Leading the RDMA parts of /sys and /dev into the host's own folder. */
#pragma once

#include "base/path.h"
#include "base/scratch.h"
#include "host/sysfs/sysfs.h"

struct redirect {
	const char *path; /* what to give to libc */
	/* The normalised path as the program sees it, or NULL if it is not ours. */
	const char *inside;
	void *scratch; /* which holds those two, if they are not the caller's path */
};

/* For a path relative to `folder_fd`. Both keep errno. */
struct redirect path_redirect(int folder_fd, const char *path);
/*
 * The same for a call that would change a file, which may also name it by a link in /proc, or by
 * `folder_fd` alone.
 */
struct redirect path_redirect_change(int folder_fd, const char *path);

static inline void redirect_end(const struct redirect *redirect)
{
	if (redirect->scratch)
		scratch_give_back(redirect->scratch);
}

/* The type of a variable that holds the result of either, until its block ends. */
#define REDIRECT __attribute__((cleanup(redirect_end))) struct redirect

/* The emulated file that a redirected path names, if any. */
bool path_find(const struct redirect *redirect, struct sysfs_file *file);

/* Turns a real path inside a host's folder back into the one that programs should see. */
char *path_restore(char *path);

/* Leading the RDMA parts of /sys and /dev into the host's own folder. */
#pragma once

#include <alloca.h>
#include <limits.h>

#include "base/path.h"
#include "host/sysfs.h"

struct redirect {
	const char *path; /* what to give to libc */
	/* The normalised path as the program sees it, or NULL if it is not ours. */
	const char *inside;
	char buffer[PATH_MAX];
};

/* Fills in `redirect` for a path relative to `folder_fd`, and returns its `path`. Keeps errno. */
const char *path_redirect(struct redirect *redirect, int folder_fd, const char *path);

/* For passing a path straight on; the result lasts until the function returns. */
#define REDIRECTED(folder_fd, path) path_redirect(alloca(sizeof(struct redirect)), folder_fd, path)

/* The emulated file that a redirected path names, if any. */
bool path_find(const struct redirect *redirect, struct sysfs_file *file);

/* Turns a real path inside the host's folder back into the one that programs should see. */
char *path_restore(char *path);

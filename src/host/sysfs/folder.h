/* These functions write a host's sysfs as real files, and return 0 or -errno. */
#pragma once

#include "base/memory.h"
#include "host/sysfs/sysfs.h"

/* The caller sets the first three members and zeroes the rest. */
struct sysfs_folder {
	const struct fabric *fabric;
	const struct host *host;
	int root;                /* It stands for /sys. */
	ARRAY(uint64_t) written; /* It holds a hash of each value. */
};

static inline const char *sysfs_relative(const char *path)
{
	return path + sizeof("/sys");
}

/* It leaves a file that is already there, unless its adapter is off. */
int sysfs_folder_write(struct sysfs_folder *folder);
/* It replaces each file whose value has changed, so that no program reads half of one. */
int sysfs_folder_refresh(struct sysfs_folder *folder);

/* A host's sysfs as real files. These return 0 or -errno. */
#pragma once

#include "base/memory.h"
#include "host/sysfs/sysfs.h"

/* Start with zeros but for the first four. */
struct sysfs_folder {
	const struct fabric *fabric;
	const struct host *host;
	int root;
	const char *top;         /* the path that `root` stands for: "" or "/sys" */
	ARRAY(uint64_t) written; /* a hash of each value */
};

/* Leaves what is already there, unless its adapter is off. */
int sysfs_folder_write(struct sysfs_folder *folder);
/* Replaces each file whose value has changed, so that no reader sees half of one. */
int sysfs_folder_refresh(struct sysfs_folder *folder);

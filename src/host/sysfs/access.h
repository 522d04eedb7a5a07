/*
 * These functions answer as Linux does to a program that would change sysfs or a device node. All
 * programs of a host share its folder, so none may, not even root. `real` is the path in there.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>

#include "host/sysfs/sysfs.h"

enum sysfs_change {
	CHANGE_CREATE,     /* It creates a plain file. */
	CHANGE_ADD,        /* It adds any other kind of entry. */
	CHANGE_REMOVE,     /* It removes or renames an entry. */
	CHANGE_ATTRIBUTES, /* It sets the mode, owner, times or the like. */
	CHANGE_SIZE,
};

/* It always returns -errno. */
int sysfs_refuse(const char *real, enum sysfs_change change);

/* Neither a rename nor a link can cross from one file system to another. */
static inline int sysfs_refuse_pair(bool both_are_ours, const char *real, enum sysfs_change change)
{
	return both_are_ours ? sysfs_refuse(real, change) : -EXDEV;
}

/* A mere path or a folder is opened as the real file that it is. */
static inline bool open_wants_contents(int flags)
{
	return !(flags & (O_PATH | O_DIRECTORY));
}

static inline bool open_would_change(int flags)
{
	return !(flags & O_PATH) && flags & (O_ACCMODE | O_CREAT | O_TRUNC);
}

/*
 * It judges the flags of an open(), and returns those that are safe to pass on, or -errno. `file`
 * is what sysfs_find() has found there, or null.
 */
int sysfs_judge_open(const char *real, const struct sysfs_file *file, int flags);

/* It returns what programs call a real path in any host's folder, or null for any other path. */
const char *sysfs_path_of(const char *fabric_folder, const char *real);

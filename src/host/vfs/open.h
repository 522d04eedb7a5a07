/*
 * Opening one of our files gives a real descriptor with a label. That of a value is a memfd that
 * holds its text, and is brought up to date before it is read from the start.
 */
#pragma once

#include "host/vfs/place.h"

/* It judges the flags of an open() as Linux would, and returns 0 or -errno. */
int place_judge_open(const struct place *place, int flags);

/* A device node, or a description that is to be written, needs a connection to the server. */
static inline bool open_needs_server(const struct sysfs_file *file, int flags)
{
	return !(flags & O_PATH) &&
	       (file->kind >= SYSFS_UMAD || (file->kind == SYSFS_DESCRIPTION && flags & O_ACCMODE));
}

/* It opens any other file, after that judgement. */
int place_open(const struct place *place, int flags);

/* It finds the value that an absolute path without links names, even of a device that is gone. */
bool value_find(const struct session *session, const char *path, struct sysfs_file *file);
/* It returns 0, or if a read must fail, it empties the file and returns -errno. */
int value_refresh(int fd, const struct sysfs_file *file);
/* It makes reads fail with EINVAL until the next seek. */
void value_spoil(int fd);
/* It turns a seek that depends on a value's size into one from the start, or returns -errno. */
off_t value_seek(off_t offset, int whence);

enum file_change {
	CHANGE_CREATE,     /* It creates a plain file. */
	CHANGE_ADD,        /* It adds any other kind of entry. */
	CHANGE_REMOVE,     /* It removes or renames an entry. */
	CHANGE_ATTRIBUTES, /* It sets the mode, owner, times or the like. */
	CHANGE_SIZE,
};

/* Nobody may change our files, not even root. It returns the -errno that Linux would. */
int place_refuse(const struct place *place, enum file_change change);

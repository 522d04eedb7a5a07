/*
 * This is the one resolver. It follows a path as the host's kernel would, through the real
 * machine's folders and the tree of host/sysfs/, for the preload and the supervisor alike. The
 * functions that act on its result return as the system calls do, with -errno for a failure.
 */
#pragma once

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>

#include "host/session.h"
#include "host/sysfs/sysfs.h"

struct place {
	const struct process *process;
	struct sysfs_file file;
	int failure;          /* Unless it is 0, the path has come to nothing in our tree. */
	bool lacks_only_last; /* With a failure, all but the path's last name was there. */
	bool is_detour;       /* The real kernel would not get here by the path as it was given. */
	char path[PATH_MAX];  /* It is absolute, and has no link in it. */
	alignas(uint64_t) char ahead[2 * PATH_MAX];
};

/*
 * This quick test makes no system call. If it is false the path needs no resolving, provided that
 * it is absolute or starts from a folder that is not near.
 */
bool path_may_lead_in(const char *path);
/* It takes a folder's or descriptor's target in /proc, and may change it. */
bool folder_is_near(char *target);

/* It gives where a descriptor or AT_FDCWD leads, as /proc has it, or else "". */
char *process_descriptor_target(const struct process *process, int fd, char *target, size_t size);

/*
 * An empty path stands for `folder_fd` itself. The flags of `how` say whether a link in the last
 * place is followed, and its limits are those of openat2().
 */
void place_resolve_how(struct place *place, const struct process *process, int folder_fd,
                       const char *path, const struct open_how *how);

/* A descriptor's stand-in is a socket, or has been removed from its folder. */
static inline bool may_have_label(const struct stat *status)
{
	return !status->st_nlink || S_ISSOCK(status->st_mode);
}

/* Any other place is the real kernel's to act on. */
static inline bool place_is_ours(const struct place *place)
{
	return place->failure || place->file.kind > SYSFS_SHARED;
}

/* mstflint's own driver names its nodes in /dev as in 0000:3b:00.0_mstconf. */
static inline bool is_mstflints(const char *name)
{
	return strstr(name, "_mstc");
}

/* What has been learnt of the real sysfs is trusted for at most this long. */
#define REAL_SYSFS_PERIOD_NS NS_PER_S

/* The real entry at this path, whose folders have been let pass, belongs to real hardware. */
bool path_is_hidden(const char *path);

/* These act on a place that is ours. */
int place_stat(const struct place *place, struct stat *status);
int place_statx(const struct place *place, struct statx *status);
int place_access(const struct place *place, int mode);
/* The file seems to be on the file system of this real folder, at the top of its path. */
const char *place_top(const struct place *place);
/* It also reads a link of /proc to a process's file, since that may be a stand-in. */
ssize_t place_readlink(struct place *place, char *target, size_t size);
bool place_is_process_link(const struct place *place);

uint64_t path_inode(const char *path);
mode_t file_mode(const struct sysfs_file *file);

/* Our folders, and the real ones that gain or lose entries, are listed by place_list(). */
bool place_is_listed(const struct place *place);
/* It works like getdents64(), and moves `*position` on. It may use up `place->ahead`. */
ssize_t place_list(struct place *place, uint64_t *position, void *buffer, size_t size);

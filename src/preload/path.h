/* A wrapper asks here whether its path is the host's own, or the real kernel's to look up. */
#pragma once

#include "base/scratch.h"
#include "host/vfs/open.h"

struct redirect {
	const char *path;         /* Unless the place is ours, libc gets this path. */
	const struct place *ours; /* It is null for a real file. */
	struct place *place;      /* It is null if the path needed no resolving. */
};

/*
 * It is true for a path that surely is the real kernel's. The commonest wrappers then jump to libc,
 * because each return that follows a system call is mispredicted.
 */
bool path_is_plain(int folder_fd, const char *path);

/* All of these keep errno. A relative path starts at `folder_fd`, and an empty one is not ours. */
struct redirect path_redirect(int folder_fd, const char *path, bool follows);
/* It takes the flags of the calls that end in "at", by which an empty path may be ours. */
struct redirect path_redirect_at(int folder_fd, const char *path, int flags);
/* This one gives no path. */
struct redirect descriptor_redirect(int fd);
/* It resolves any folder that we might list. */
struct redirect folder_redirect(int fd);
/* It takes the arguments of openat2(). */
struct redirect path_redirect_how(int folder_fd, const char *path, const struct open_how *how);

static inline void redirect_end(const struct redirect *redirect)
{
	if (redirect->place)
		scratch_give_back(redirect->place);
}

/* A variable of this type holds the result of those functions until its block ends. */
#define REDIRECT __attribute__((cleanup(redirect_end))) struct redirect

static inline bool redirect_is_listed(const struct redirect *redirect)
{
	return redirect->place && place_is_listed(redirect->place);
}

/* Call it after the working folder has changed. */
void path_forget_folder(void);

/* It works like openat() on a path that has been redirected. */
int open_redirected(int folder_fd, const struct redirect *to, int flags, mode_t mode);

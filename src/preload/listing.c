/*
 * Most folders need only their path changed. A few are listed from a copy: /sys/class and /dev,
 * which gain our entries, and the devices, whose order decides which one a tool picks and so must
 * not depend on the file system.
 */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "preload/libc.h"
#include "preload/path.h"
#include "preload/session.h"

#define COPIES_MAX 16 /* If more are open at once, the rest are listed as they are. */

struct listing {
	DIR *_Atomic folder;
	struct dirent **entries;
	int count, next;
};

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **a, const struct dirent **b);

static struct listing copies[COPIES_MAX];
static _Atomic unsigned copy_count;

static int is_ours(const struct dirent *entry)
{
	return sysfs_may_own(entry->d_name);
}

static int is_theirs(const struct dirent *entry)
{
	return !is_ours(entry);
}

static void entries_free(struct dirent **entries, int count)
{
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
}

/* It lists a folder's real entries, with ours in place of any real RDMA ones. */
static int scan_mixed(const char *path, struct dirent ***entries)
{
	struct dirent **ours = nullptr, **all;
	char *inside;
	int count = REAL(scandir)(path, entries, is_theirs, nullptr);
	int our_count;

	if (count < 0 || !session_get() || asprintf(&inside, "%s%s", session_root(), path) < 0)
		return count;
	our_count = REAL(scandir)(inside, &ours, is_ours, versionsort);
	free(inside);
	all = our_count > 0 ? reallocarray(*entries, count + our_count, sizeof(struct dirent *))
	                    : nullptr;
	if (!all) {
		entries_free(ours, our_count);
		return count;
	}
	memcpy(all + count, ours, our_count * sizeof(struct dirent *));
	free(ours);
	*entries = all;
	return count + our_count;
}

/* It returns -1 for a folder that needs no copy. */
static int scan_special(const struct redirect *redirect, struct dirent ***entries)
{
	char path[sizeof(SYSFS_CLASSES) + 1];

	if (redirect->inside)
		return strcmp(redirect->inside, SYSFS_DEVICES)
		               ? -1
		               : REAL(scandir)(redirect->path, entries, nullptr, versionsort);
	if (*redirect->path == '/' && path_normalise(path, sizeof(path), "", redirect->path) &&
	    (!strcmp(path, SYSFS_CLASSES) || !strcmp(path, "/dev")))
		return scan_mixed(path, entries);
	return -1;
}

static struct listing *listing_of(const DIR *folder)
{
	for (struct listing *listing = copies; copy_count && listing < copies + COPIES_MAX;
	     listing++)
		if (listing->folder == folder)
			return listing;
	return nullptr;
}

static void listing_add(DIR *folder, struct dirent **entries, int count)
{
	for (struct listing *listing = copies; listing < copies + COPIES_MAX; listing++) {
		DIR *none = nullptr;

		if (atomic_compare_exchange_strong(&listing->folder, &none, folder)) {
			listing->entries = entries;
			listing->count = count;
			listing->next = 0;
			copy_count++;
			return;
		}
	}
	entries_free(entries, count);
}

WRAPPER DIR *opendir(const char *path)
{
	REDIRECT redirect = path_redirect(AT_FDCWD, path);
	DIR *folder = REAL(opendir)(redirect.path);
	struct dirent **entries = nullptr;
	int saved = errno;
	int count = folder ? scan_special(&redirect, &entries) : -1;

	if (count >= 0)
		listing_add(folder, entries, count);
	errno = saved;
	return folder;
}

WRAPPER struct dirent *readdir(DIR *folder)
{
	struct listing *listing = listing_of(folder);

	if (!listing)
		return REAL(readdir)(folder);
	return listing->next < listing->count ? listing->entries[listing->next++] : nullptr;
}
ALSO(readdir64, readdir);

WRAPPER void rewinddir(DIR *folder)
{
	struct listing *listing = listing_of(folder);

	if (listing)
		listing->next = 0;
	REAL(rewinddir)(folder);
}

WRAPPER int closedir(DIR *folder)
{
	struct listing *listing = listing_of(folder);

	if (listing && listing->entries) {
		entries_free(listing->entries, listing->count);
		listing->entries = nullptr;
		copy_count--;
		listing->folder = nullptr;
	}
	return REAL(closedir)(folder);
}

WRAPPER int scandirat(int folder_fd, const char *path, struct dirent ***entries,
                      entry_filter *filter, entry_order *order)
{
	REDIRECT redirect = path_redirect(folder_fd, path);

	return REAL(scandirat)(folder_fd, redirect.path, entries, filter,
	                       order || !redirect.inside ? order : versionsort);
}
ALSO(scandirat64, scandirat);

WRAPPER int scandir(const char *path, struct dirent ***entries, entry_filter *filter,
                    entry_order *order)
{
	return scandirat(AT_FDCWD, path, entries, filter, order);
}
ALSO(scandir64, scandir);

static void *glob_open(const char *path)
{
	return opendir(path);
}

static struct dirent *glob_read(void *folder)
{
	return readdir(folder);
}

static void glob_close(void *folder)
{
	closedir(folder);
}

/* libc's own calls would pass us by, so it is told to list with our functions. */
WRAPPER int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	int result;

	if (flags & GLOB_ALTDIRFUNC)
		return REAL(glob)(pattern, flags, on_error, found);
	found->gl_opendir = glob_open;
	found->gl_readdir = glob_read;
	found->gl_closedir = glob_close;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	result = REAL(glob)(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return result;
}
ALSO(glob64, glob);

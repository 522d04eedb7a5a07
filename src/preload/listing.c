/* A folder that we list is opened by libc like any other, but its entries come from place_list().
 */
#include <dirent.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/direct.h"
#include "preload/descriptor.h"
#include "preload/libc.h"
#include "preload/path.h"

struct listing {
	uint64_t position; /* This is that of the next entry to be returned. */
	size_t at, size;
	bool has_last; /* No entry follows those in `records`. */
	alignas(struct dirent) char records[32 << 10];
};

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **a, const struct dirent **b);

static struct listing *listings[DESCRIPTOR_LIMIT];

static struct listing *listing_of(DIR *folder)
{
	return (unsigned)dirfd(folder) < DESCRIPTOR_LIMIT ? listings[dirfd(folder)] : nullptr;
}

WRAPPER ssize_t getdents64(int fd, void *buffer, size_t size)
{
	REDIRECT to = folder_redirect(fd);
	uint64_t position;
	ssize_t result;

	if (!redirect_is_listed(&to))
		return REAL(getdents64)(fd, buffer, size);
	position = DIRECT(lseek, fd, 0, SEEK_CUR);
	result = place_list(to.place, &position, buffer, size);
	DIRECT(lseek, fd, position, SEEK_SET);
	return libc_result(result);
}

static DIR *open_listed(int fd)
{
	struct listing *listing = fd < DESCRIPTOR_LIMIT ? malloc(sizeof(*listing)) : nullptr;
	DIR *folder = listing ? REAL(fdopendir)(fd) : nullptr;

	if (folder)
		listings[fd] = memset(listing, 0, offsetof(struct listing, records));
	else
		free(listing);
	errno = fd < DESCRIPTOR_LIMIT ? errno : EMFILE;
	return folder;
}

WRAPPER DIR *fdopendir(int fd)
{
	REDIRECT to = folder_redirect(fd);

	return redirect_is_listed(&to) ? open_listed(fd) : REAL(fdopendir)(fd);
}

static DIR *open_folder(int folder_fd, const struct redirect *to)
{
	int cancel_state, fd;
	DIR *folder;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	fd = open_redirected(folder_fd, to, O_DIRECTORY | O_CLOEXEC, 0);
	folder = fd < 0 ? nullptr : open_listed(fd);
	if (!folder && fd >= 0)
		close(fd);
	pthread_setcancelstate(cancel_state, nullptr);
	return folder;
}

WRAPPER DIR *opendir(const char *path)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);
	DIR *folder;

	if (to.ours || redirect_is_listed(&to))
		return open_folder(AT_FDCWD, &to);
	folder = REAL(opendir)(to.path);
	if (folder)
		descriptor_forget(dirfd(folder));
	return folder;
}

WRAPPER int closedir(DIR *folder)
{
	int fd = is_null(folder) ? -1 : dirfd(folder);

	if (descriptor_forget(fd) && listings[fd]) {
		free(listings[fd]);
		listings[fd] = nullptr;
	}
	return REAL(closedir)(folder);
}

static bool refill(struct listing *listing, int fd)
{
	REDIRECT to = folder_redirect(fd);
	ssize_t size = redirect_is_listed(&to)
	                       ? place_list(to.place, &(uint64_t){ listing->position },
	                                    listing->records, sizeof(listing->records))
	                       : 0;

	listing->at = 0;
	listing->size = MAX(size, 0);
	listing->has_last = size > 0 && size + sizeof(struct dirent) <= sizeof(listing->records);
	return libc_result(size) > 0;
}

WRAPPER struct dirent *readdir(DIR *folder)
{
	struct listing *listing = listing_of(folder);
	struct dirent *entry;

	if (!listing)
		return REAL(readdir)(folder);
	if (listing->at == listing->size && (listing->has_last || !refill(listing, dirfd(folder))))
		return nullptr;
	entry = (struct dirent *)(listing->records + listing->at);
	listing->at += entry->d_reclen;
	listing->position = entry->d_off;
	return entry;
}
ALSO(readdir64, readdir);

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* Old programs still call it. */
WRAPPER int readdir_r(DIR *folder, struct dirent *room, struct dirent **result)
{
	const struct dirent *entry;

	if (!listing_of(folder))
		return REAL(readdir_r)(folder, room, result);
	entry = readdir(folder);
	*result = entry ? memcpy(room, entry,
	                         offsetof(struct dirent, d_name) + strlen(entry->d_name) + 1)
	                : nullptr;
	return 0;
}
ALSO(readdir64_r, readdir_r);

WRAPPER long telldir(DIR *folder)
{
	return listing_of(folder) ? (long)listing_of(folder)->position : REAL(telldir)(folder);
}

static bool seek_listing(struct listing *listing, long position)
{
	if (listing) {
		listing->position = position;
		listing->at = listing->size;
		listing->has_last = false;
	}
	return listing;
}

WRAPPER void seekdir(DIR *folder, long position)
{
	if (!seek_listing(listing_of(folder), position))
		REAL(seekdir)(folder, position);
}

WRAPPER void rewinddir(DIR *folder)
{
	if (!seek_listing(listing_of(folder), 0))
		REAL(rewinddir)(folder);
}

/* It returns the count, or -1 if memory is short. */
static int collect(DIR *folder, struct dirent ***entries, entry_filter *filter)
{
	struct dirent **all = nullptr, **more, *entry;
	int count = 0;

	while ((entry = readdir(folder))) {
		if (filter && !filter(entry))
			continue;
		more = reallocarray(all, count + 1, sizeof(entry));
		all = more ?: all;
		if (!more || !(all[count] = malloc(entry->d_reclen))) {
			while (count--)
				free(all[count]);
			free(all);
			return -1;
		}
		memcpy(all[count++], entry, entry->d_reclen);
	}
	*entries = all;
	return count;
}

WRAPPER int scandirat(int folder_fd, const char *path, struct dirent ***entries,
                      entry_filter *filter, entry_order *order)
{
	REDIRECT to = path_redirect(folder_fd, path, true);
	DIR *folder;
	int count;

	if (!to.ours && !redirect_is_listed(&to))
		return REAL(scandirat)(folder_fd, to.path, entries, filter, order);
	folder = open_folder(folder_fd, &to);
	if (!folder)
		return -1;
	count = collect(folder, entries, filter);
	closedir(folder);
	if (count > 0 && order)
		qsort(*entries, count, sizeof(struct dirent *), (comparison_fn_t)order);
	return count;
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

/* This is nftw(3) on top of our fts(3). */
#include <fts.h>
#include <ftw.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/libc.h"
#include "preload/path.h"
#include "preload/walk.h"

#define NOT_REPORTED (-1)

struct tour {
	__nftw_func_t visit;
	__ftw_func_t visit_plainly;
	int flags;
	void *seen; /* A walk that follows links enters each folder once. */
};

static int compare_folders(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct stat, st_ino) + sizeof(ino_t));
}

static bool is_new(struct tour *tour, const struct stat *status)
{
	struct stat *key = calloc(1, sizeof(*key)), **found;

	if (!key)
		return false;
	key->st_dev = status->st_dev;
	key->st_ino = status->st_ino;
	found = tsearch(key, &tour->seen, compare_folders);
	if (found && *found == key)
		return true;
	free(key);
	return false;
}

static int type_of(struct tour *tour, FTS *walk, FTSENT *entry)
{
	bool is_elsewhere = tour->flags & FTW_MOUNT && entry->fts_level &&
	                    entry->fts_info != FTS_NS && entry->fts_statp->st_dev != walk->fts_dev;

	if (is_elsewhere || (entry->fts_info == FTS_D && !is_new(tour, entry->fts_statp))) {
		fts_set(walk, entry, FTS_SKIP);
		entry->fts_number = NOT_REPORTED;
	}
	switch (entry->fts_number ? FTS_DC : entry->fts_info) {
	case FTS_D:
		return tour->flags & FTW_DEPTH || (!fts_children(walk, 0) && errno) ? NOT_REPORTED
		                                                                    : FTW_D;
	case FTS_DP:
		return tour->flags & FTW_DEPTH ? FTW_DP : NOT_REPORTED;
	case FTS_DC:
		return NOT_REPORTED;
	case FTS_DNR:
		return FTW_DNR;
	case FTS_NS:
		return FTW_NS;
	case FTS_SL:
		return FTW_SL;
	case FTS_SLNONE:
		return tour->visit ? FTW_SLN : FTW_NS;
	default:
		return FTW_F;
	}
}

static int report(const struct tour *tour, const FTSENT *entry, int type)
{
	struct FTW place = { (int)(basename(entry->fts_path) - entry->fts_path), entry->fts_level };
	int before = tour->flags & FTW_CHDIR && place.base ? open(".", O_PATH | O_CLOEXEC) : -1;
	int result = before >= 0 ? chdir(strndupa(entry->fts_path, place.base)) : 0;

	if (!result)
		result = tour->visit ? tour->visit(entry->fts_path, entry->fts_statp, type, &place)
		                     : tour->visit_plainly(entry->fts_path, entry->fts_statp, type);
	if (before >= 0) {
		result = fchdir(before) ?: result;
		close(before);
	}
	return result;
}

/* It returns the result if that ends the walk, and else 0. */
static int obey(const struct tour *tour, FTS *walk, FTSENT *entry, int result)
{
	if (!(tour->flags & FTW_ACTIONRETVAL) ||
	    (result != FTW_SKIP_SUBTREE && result != FTW_SKIP_SIBLINGS))
		return result;
	for (; entry; entry = result == FTW_SKIP_SIBLINGS ? entry->fts_link : nullptr)
		fts_set(walk, entry, FTS_SKIP);
	return 0;
}

static int take_tour(const char *path, struct tour tour)
{
	char *root = strdupa(path);
	int result = 0, type;
	FTSENT *entry;
	FTS *walk;

	for (char *end = strchr(root, '\0'); end > root + 1 && end[-1] == '/'; end--)
		end[-1] = '\0';
	walk = fts_open((char *[]){ root, nullptr },
	                tour.flags & FTW_PHYS ? FTS_PHYSICAL : FTS_LOGICAL, nullptr);
	if (!walk)
		return -1;
	while (!result && (entry = fts_read(walk))) {
		if (entry->fts_info == FTS_NS && !entry->fts_level)
			result = (int)libc_result(-entry->fts_errno);
		else if ((type = type_of(&tour, walk, entry)) != NOT_REPORTED)
			result = obey(&tour, walk, entry, report(&tour, entry, type));
	}
	fts_close(walk);
	tdestroy(tour.seen, free);
	return result;
}

WRAPPER int nftw(const char *path, __nftw_func_t visit, int most_fds, int flags)
{
	return walk_is_ours(path) ? take_tour(path, (struct tour){ visit, .flags = flags })
	                          : REAL(nftw)(path, visit, most_fds, flags);
}
ALSO(nftw64, nftw);

WRAPPER int ftw(const char *path, __ftw_func_t visit, int most_fds)
{
	return walk_is_ours(path) ? take_tour(path, (struct tour){ .visit_plainly = visit })
	                          : REAL(ftw)(path, visit, most_fds);
}
ALSO(ftw64, ftw);

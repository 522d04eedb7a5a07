/* This is fts(3) on top of the wrappers. It never changes the working folder. */
#include "preload/walk.h"

#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "preload/libc.h"
#include "preload/path.h"

#define OURS BIT(30) /* Among the options, it tells our walks from libc's. */

typedef int entry_order(const FTSENT **a, const FTSENT **b);

bool walk_is_ours(const char *path)
{
	REDIRECT to = path_redirect(AT_FDCWD, path, true);

	return to.place && (to.place->is_detour || to.ours || redirect_is_listed(&to));
}

static FTSENT *entry_make(FTSENT *parent, const char *folder, const char *name)
{
	size_t length = strlen(folder), path_size = length + strlen(name) + 2;
	const char *last = length || !*basename(name) ? name : basename(name);
	size_t own_size = ROUND_UP(sizeof(FTSENT) + strlen(last), alignof(struct stat));
	char *room = calloc(1, own_size + sizeof(struct stat) + path_size);
	FTSENT *entry = (FTSENT *)room;

	if (!entry)
		return nullptr;
	entry->fts_parent = parent;
	entry->fts_level = (short)(parent ? parent->fts_level + 1 : FTS_ROOTPARENTLEVEL);
	entry->fts_instr = FTS_NOINSTR;
	entry->fts_statp = (struct stat *)(room + own_size);
	entry->fts_path = entry->fts_accpath = (char *)(entry->fts_statp + 1);
	entry->fts_pathlen = snprintf(entry->fts_path, path_size, "%s%s%s", folder,
	                              length && folder[length - 1] != '/' ? "/" : "", name);
	entry->fts_namelen = strlen(last);
	memcpy(room + offsetof(FTSENT, fts_name), last, entry->fts_namelen);
	return entry;
}

static void list_free(FTSENT *entry)
{
	for (FTSENT *next; entry; entry = next) {
		next = entry->fts_link;
		free(entry);
	}
}

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
}

static unsigned short classify(FTSENT *entry, bool follows)
{
	struct stat *status = entry->fts_statp;

	if (follows ? stat(entry->fts_path, status) : lstat(entry->fts_path, status)) {
		entry->fts_errno = errno;
		return follows && !lstat(entry->fts_path, status) ? FTS_SLNONE : FTS_NS;
	}
	if (!S_ISDIR(status->st_mode))
		return S_ISLNK(status->st_mode)   ? FTS_SL
		       : S_ISREG(status->st_mode) ? FTS_F
		                                  : FTS_DEFAULT;
	entry->fts_dev = status->st_dev;
	entry->fts_ino = status->st_ino;
	entry->fts_nlink = status->st_nlink;
	if (entry->fts_level && is_dots(entry->fts_name))
		return FTS_DOT;
	for (FTSENT *above = entry->fts_parent; above->fts_parent; above = above->fts_parent)
		if (above->fts_dev == entry->fts_dev && above->fts_ino == entry->fts_ino)
			return entry->fts_cycle = above, FTS_DC;
	return FTS_D;
}

static FTSENT *examine(const FTS *walk, FTSENT *entry, bool follows)
{
	entry->fts_info = classify(entry, follows || walk->fts_options & FTS_LOGICAL);
	return entry;
}

/* It keeps the list in the walk's order, or else in that of arrival. */
static bool add(const FTS *walk, FTSENT **list, FTSENT *entry, bool follows)
{
	if (!entry)
		return false;
	examine(walk, entry, follows);
	while (*list && (!walk->fts_compar || walk->fts_compar(list, &entry) <= 0))
		list = &(*list)->fts_link;
	entry->fts_link = *list;
	*list = entry;
	return true;
}

/* errno is 0 for a folder that is empty. */
static FTSENT *read_children(const FTS *walk, FTSENT *parent)
{
	DIR *folder = opendir(parent->fts_path);
	const struct dirent *found;
	FTSENT *list = nullptr;
	int failure = 0;

	if (!folder)
		return nullptr;
	while (!failure && (found = readdir(folder)))
		if ((walk->fts_options & FTS_SEEDOT || !is_dots(found->d_name)) &&
		    !add(walk, &list, entry_make(parent, parent->fts_path, found->d_name), false))
			failure = ENOMEM;
	closedir(folder);
	if (failure)
		list_free(list);
	errno = failure;
	return failure ? nullptr : list;
}

WRAPPER int fts_close(FTS *walk)
{
	if (!(walk->fts_options & OURS))
		return REAL(fts_close)(walk);
	list_free(walk->fts_child);
	for (FTSENT *entry = walk->fts_cur, *parent; entry; entry = parent) {
		parent = entry->fts_parent;
		list_free(entry);
	}
	free(walk);
	return 0;
}
ALSO(fts64_close, fts_close);

/* The walk starts at a parent of the roots, as if that had just been returned. */
WRAPPER FTS *fts_open(char *const *paths, int options, entry_order *order)
{
	bool is_ours = false, is_whole;
	FTS *walk;

	for (char *const *path = paths; *path; path++)
		is_ours |= walk_is_ours(*path);
	if (!is_ours || options & ~FTS_OPTIONMASK)
		return REAL(fts_open)(paths, options, order);
	walk = malloc(sizeof(*walk));
	if (!walk)
		return nullptr;
	*walk = (FTS){ entry_make(nullptr, "", ""), .fts_compar = (comparison_fn_t)order,
		       .fts_options = (int)(options | OURS) };
	for (is_whole = walk->fts_cur; is_whole && *paths; paths++)
		is_whole = add(walk, &walk->fts_child, entry_make(walk->fts_cur, "", *paths),
		               options & FTS_COMFOLLOW);
	return is_whole ? walk : (fts_close(walk), nullptr);
}
ALSO(fts64_open, fts_open);

WRAPPER FTSENT *fts_children(FTS *walk, int options)
{
	if (!(walk->fts_options & OURS))
		return REAL(fts_children)(walk, options);
	errno = 0;
	if (!walk->fts_child && walk->fts_cur->fts_info == FTS_D)
		walk->fts_child = read_children(walk, walk->fts_cur);
	return walk->fts_child;
}
ALSO(fts64_children, fts_children);

/* It goes to `entry` or the first after it that is not skipped, and else back to their parent. */
static FTSENT *move_to(FTS *walk, FTSENT *entry, FTSENT *parent)
{
	for (FTSENT *next; entry && entry->fts_instr == FTS_SKIP; entry = next) {
		next = entry->fts_link;
		free(entry);
	}
	walk->fts_cur = entry ?: parent;
	if (!entry) {
		parent->fts_info = parent->fts_errno ? FTS_DNR : FTS_DP;
		errno = 0;
		return parent->fts_parent ? parent : nullptr;
	}
	if (!entry->fts_level)
		walk->fts_dev = entry->fts_dev;
	if (entry->fts_instr == FTS_FOLLOW)
		examine(walk, entry, true)->fts_instr = FTS_NOINSTR;
	return entry;
}

WRAPPER FTSENT *fts_read(FTS *walk)
{
	FTSENT *entry = walk->fts_cur, *parent, *next;
	unsigned instruction;

	if (!(walk->fts_options & OURS))
		return REAL(fts_read)(walk);
	instruction = entry->fts_instr;
	entry->fts_instr = FTS_NOINSTR;
	parent = entry->fts_parent;
	if (instruction == FTS_AGAIN ||
	    (instruction == FTS_FOLLOW &&
	     (entry->fts_info == FTS_SL || entry->fts_info == FTS_SLNONE)))
		return examine(walk, entry, instruction == FTS_FOLLOW);
	if (parent && entry->fts_info != FTS_D) {
		next = entry->fts_link;
		free(entry);
		return move_to(walk, next, parent);
	}
	if (instruction == FTS_SKIP ||
	    (walk->fts_options & FTS_XDEV && entry->fts_dev != walk->fts_dev)) {
		list_free(walk->fts_child);
		next = nullptr;
	} else {
		next = fts_children(walk, 0);
		entry->fts_errno = errno;
	}
	walk->fts_child = nullptr;
	return move_to(walk, next, entry);
}
ALSO(fts64_read, fts_read);

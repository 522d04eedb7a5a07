/* A listing has a folder's real entries that are not hidden, and then ours in the tables' order. */
#include <dirent.h>

#include "base/direct.h"
#include "base/text.h"
#include "host/vfs/place.h"

struct lister {
	struct place *place;
	size_t folder_length;
	uint64_t passed, *position;
	char *start, *at, *end;
};

bool place_is_listed(const struct place *place)
{
	const char *path = place->path;

	return !place->failure && (place->file.kind == SYSFS_FOLDER || !strcmp(path, "/dev") ||
	                           (place->file.kind <= SYSFS_SHARED && take_text(&path, "/sys") &&
	                            (!*path || *path == '/')));
}

/* The result lasts until the next call. */
static const char *path_of(const struct lister *lister, const char *name)
{
	char *path = lister->place->path;

	snprintf(path + lister->folder_length, PATH_MAX - lister->folder_length, "/%s", name);
	return path;
}

/* It returns true once the buffer is full. */
static bool emit(struct lister *lister, const char *name, uint64_t inode, uint8_t type)
{
	size_t size = ROUND_UP(offsetof(struct dirent64, d_name) + strlen(name) + 1, 8);
	struct dirent64 *entry = (struct dirent64 *)lister->at;

	if (lister->passed++ < *lister->position)
		return false;
	if (size > (size_t)(lister->end - lister->at))
		return true;
	memset(entry, 0, size);
	entry->d_ino = inode;
	entry->d_off = (off_t)++ * lister->position;
	entry->d_reclen = size;
	entry->d_type = type;
	memcpy(entry->d_name, name, strlen(name) + 1);
	lister->at += size;
	return false;
}

static bool shows_real(const struct lister *lister, const char *name)
{
	struct sysfs_file file = lister->place->file;
	enum sysfs_claim claim = file.kind == SYSFS_SHARED ? sysfs_claim(&file, name) : CLAIM_NONE;

	return claim != CLAIM_ALWAYS && (claim != CLAIM_IF_FOUND || !sysfs_enter(&file, name)) &&
	       !path_is_hidden(path_of(lister, name));
}

/* It returns true once the buffer is full, or -errno. */
static int list_real(struct lister *lister)
{
	char *records = lister->place->ahead;
	long fd = DIRECT(openat, AT_FDCWD, lister->place->path, O_DIRECTORY | O_CLOEXEC), size = fd;
	bool is_full = false;

	if (fd < 0)
		return (int)fd;
	while (!is_full &&
	       (size = DIRECT(getdents64, fd, records, sizeof(lister->place->ahead))) > 0)
		for (const struct dirent64 *entry = (void *)records;
		     !is_full && (char *)entry < records + size;
		     entry = (void *)((char *)entry + entry->d_reclen))
			is_full = shows_real(lister, entry->d_name) &&
			          emit(lister, entry->d_name, entry->d_ino, entry->d_type);
	DIRECT(close, fd);
	return size < 0 ? (int)size : is_full;
}

static bool list_dots(struct lister *lister)
{
	char *path = lister->place->path, *last = strrchr(path, '/');
	uint64_t own = path_inode(path), parent;

	*last = '\0';
	parent = path_inode(path);
	*last = '/';
	return emit(lister, ".", own, DT_DIR) || emit(lister, "..", parent, DT_DIR);
}

static int list_own(void *context, const char *name, const struct sysfs_file *file)
{
	struct lister *lister = context;
	const char *path = path_of(lister, name);

	return !sysfs_is_gone(file) &&
	       (file->kind != SYSFS_SHARED || DIRECT(faccessat, AT_FDCWD, path, F_OK)) &&
	       emit(lister, name, path_inode(path), IFTODT(file_mode(file)));
}

ssize_t place_list(struct place *place, uint64_t *position, void *buffer, size_t size)
{
	struct lister lister = { place,  strlen(place->path),  0, position, buffer,
		                 buffer, (char *)buffer + size };
	struct sysfs_file *file = &place->file;
	const struct session *session =
		file->kind != SYSFS_REAL && !file->host ? process_session(place->process) : nullptr;
	int outcome;

	if (session) {
		file->fabric = &session->fabric;
		file->host = session->host;
	}
	outcome = file->kind == SYSFS_FOLDER ? list_dots(&lister) : list_real(&lister);
	if (!outcome && file->kind != SYSFS_REAL)
		outcome = sysfs_list(file, list_own, &lister);
	place->path[lister.folder_length] = '\0';
	return lister.at > lister.start ? lister.at - lister.start
	       : outcome > 0            ? -EINVAL
	                                : outcome;
}

#include "host/vfs/open.h"

#include <stdlib.h>
#include <string.h>

#include "base/direct.h"
#include "base/scratch.h"

static_assert(2 * SYSFS_VALUE_MAX <= SCRATCH_BYTES, "a value has room beside its last one");

int place_refuse(const struct place *place, enum file_change change)
{
	/* Others are stopped by the folder's mode. Root finds that sysfs lacks the operation. */
	int for_entry = geteuid() || change == CHANGE_CREATE ? -EACCES : -EPERM;
	bool adds = change == CHANGE_CREATE || change == CHANGE_ADD;

	if (place->failure)
		return adds && place->failure == -ENOENT && place->lacks_only_last ? for_entry
		                                                                   : place->failure;
	if (adds)
		return -EEXIST;
	return change == CHANGE_REMOVE ? for_entry : change == CHANGE_SIZE ? -EACCES : -EPERM;
}

int place_judge_open(const struct place *place, int flags)
{
	enum sysfs_kind kind = place->file.kind;

	if (flags & O_PATH)
		flags &= O_PATH | O_DIRECTORY;
	if (place->failure)
		return flags & O_CREAT ? place_refuse(place, CHANGE_CREATE) : place->failure;
	if (flags & O_CREAT && flags & O_EXCL)
		return -EEXIST;
	if (kind == SYSFS_FOLDER)
		return (flags & O_TMPFILE) == O_TMPFILE          ? -EOPNOTSUPP
		       : flags & (O_ACCMODE | O_CREAT | O_TRUNC) ? -EISDIR
		                                                 : 0;
	if (flags & O_DIRECTORY)
		return -ENOTDIR;
	if (kind == SYSFS_LINK)
		return flags & O_PATH ? 0 : -ELOOP;
	return flags & O_ACCMODE && !sysfs_may_write(&place->file) ? -EACCES : 0;
}

static int file_of(const char *text, ssize_t length, const char *path, int flags)
{
	int fd = length < 0 ? (int)length : label_make_file(path, flags);

	if (fd < 0 || DIRECT(pwrite64, fd, text, length, 0) == length)
		return fd;
	DIRECT(close, fd);
	return -ENOMEM;
}

static int open_text(const struct place *place, int flags)
{
	char *text = nullptr;
	size_t length = 0;
	FILE *out = open_memstream(&text, &length);
	int fd;

	if (!out)
		return -ENOMEM;
	sysfs_print(&place->file, out);
	fd = fclose(out) ? -ENOMEM : file_of(text, (ssize_t)length, place->path, flags);
	free(text);
	return fd;
}

/* No byte fits behind this offset, so the kernel itself refuses, whoever reads and however. */
void value_spoil(int fd)
{
	DIRECT(lseek, fd, INT64_MAX, SEEK_SET);
}

/* Linux opens a value that it cannot show, and fails the read. */
static int open_value(const struct place *place, int flags, char *text)
{
	int length = sysfs_read(&place->file, text);
	int fd = file_of(text, length == -EINVAL ? 0 : length, place->path, flags);

	if (length == -EINVAL && fd >= 0)
		value_spoil(fd);
	return fd;
}

int place_open(const struct place *place, int flags)
{
	char *text;
	int fd;

	if (place->file.kind == SYSFS_FOLDER)
		return label_make_folder(place->path, flags,
		                         identity_value(place->process->identity, IDENTITY_FOLDER));
	if (flags & O_PATH)
		return label_make_file(place->path, flags);
	if (place->file.kind == SYSFS_TEXT)
		return open_text(place, flags);
	if (!fabric_is_served(place->file.fabric))
		return -ENODEV;
	text = scratch_take();
	fd = text ? open_value(place, flags, text) : -ENOMEM;
	scratch_give_back(text);
	return fd;
}

bool value_find(const struct session *session, const char *path, struct sysfs_file *file)
{
	*file = sysfs_root(&session->fabric, session->host);
	return sysfs_descend(file, path) && sysfs_is_value(file);
}

static int refresh(int fd, const struct sysfs_file *file, char *now, char *then)
{
	int shown = sysfs_read(file, now), length = MAX(shown, 0);
	long old_length = DIRECT(pread64, fd, then, SYSFS_VALUE_MAX, 0);

	if (shown < 0 && shown != -ENODEV && shown != -EINVAL)
		return 0;
	if ((old_length != length || memcmp(now, then, length) != 0) &&
	    DIRECT(pwrite64, fd, now, length, 0) == length && length < old_length)
		DIRECT(ftruncate, fd, length);
	return MIN(shown, 0);
}

int value_refresh(int fd, const struct sysfs_file *file)
{
	char *room = scratch_take();
	int result = room ? refresh(fd, file, room, room + SYSFS_VALUE_MAX) : 0;

	scratch_give_back(room);
	return result;
}

/* cp looks for holes in a file that has no blocks, and would pad its copy up to one. */
off_t value_seek(off_t offset, int whence)
{
	if (whence == SEEK_END)
		return offset < -SYSFS_VALUE_MAX ? -EINVAL : SYSFS_VALUE_MAX + offset;
	if (offset < 0 || offset >= SYSFS_VALUE_MAX)
		return -ENXIO;
	return whence == SEEK_HOLE ? SYSFS_VALUE_MAX : offset;
}

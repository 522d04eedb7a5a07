#include "host/sysfs/folder.h"

#include "ipc/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define MODE_FOLDER 0755
#define GONE        1 /* It replaces the hash of a file that is gone. */
#define SCRATCH     ".fauxfab-next"

/* A link's target ends with a zero. */
struct contents {
	size_t length;
	char bytes[SYSFS_VALUE_MAX];
};

struct writer {
	struct sysfs_folder *folder;
	size_t values;
	/* The power may change at any moment, so a walk looks once at each node's. */
	const struct node *node;
	bool is_gone;
	char last_path[SYSFS_PATH_MAX];
	struct contents now, last;
};

static uint64_t hash(const struct contents *contents)
{
	uint64_t sum = contents->length;

	for (size_t i = 0; i < contents->length; i++)
		sum = random_mix(sum + (uint8_t)contents->bytes[i]);
	return sum;
}

/* It makes the path relative, or returns false for one outside the folder. */
static bool is_inside(const struct writer *writer, const char **path)
{
	return (!*writer->folder->top || take_text(path, writer->folder->top)) &&
	       take_text(path, "/");
}

/* It reads the file, and returns its hash. One that cannot be read just now stays as `before`. */
static uint64_t read_entry(struct writer *writer, const struct sysfs_file *file, uint64_t before)
{
	int length = 0;

	if (file->node != writer->node) {
		writer->node = file->node;
		writer->is_gone = sysfs_is_gone(file);
	}
	if (writer->is_gone)
		return GONE;
	if (file->kind == SYSFS_LINK || file->kind == SYSFS_VALUE ||
	    file->kind == SYSFS_DESCRIPTION)
		length = sysfs_read(file, writer->now.bytes);
	writer->now.length = MAX(length, 0);
	return length == -EBUSY || length == -ENODEV ? before : hash(&writer->now);
}

static int write_file(int root, const char *path, enum sysfs_kind kind,
                      const struct contents *contents)
{
	mode_t mode = kind == SYSFS_VALUE ? 0444 : kind == SYSFS_DESCRIPTION ? 0644 : 0600;
	int fd = openat(root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int failure =
		fd < 0 || (contents->length && write(fd, contents->bytes, contents->length) < 0)
			? -errno
			: 0;

	if (fd >= 0)
		close(fd);
	return failure;
}

/* Most files repeat the one before, as P_Keys do, and a link is far cheaper than a new file. */
static bool link_to_last(struct writer *writer, const char *path)
{
	int root = writer->folder->root;

	if (*writer->last_path && writer->now.length == writer->last.length &&
	    !memcmp(writer->now.bytes, writer->last.bytes, writer->now.length) &&
	    !linkat(root, writer->last_path, root, path, 0))
		return true;
	snprintf(writer->last_path, sizeof(writer->last_path), "%s", path);
	writer->last.length = writer->now.length;
	memcpy(writer->last.bytes, writer->now.bytes, writer->now.length);
	return false;
}

static int put_entry(struct writer *writer, const char *path, const struct sysfs_file *file)
{
	int root = writer->folder->root, failure = 0;

	if (writer->is_gone) {
		char *whole = format("/proc/self/fd/%d/%s", root, path);

		remove_tree(whole);
		free(whole);
	} else if (file->kind == SYSFS_FOLDER)
		failure = mkdirat(root, path, MODE_FOLDER) ? -errno : 0;
	else if (file->kind == SYSFS_LINK)
		failure = symlinkat(writer->now.bytes, root, path) ? -errno : 0;
	else if (file->kind != SYSFS_VALUE || !link_to_last(writer, path))
		failure = write_file(root, path, file->kind, &writer->now);
	return failure == -EEXIST ? 0 : failure;
}

static int write_entry(void *context, const char *path, const struct sysfs_file *file)
{
	struct writer *writer = context;
	uint64_t written;

	if (!is_inside(writer, &path))
		return 0;
	written = *array_push(&writer->folder->written) = read_entry(writer, file, GONE);
	return written == GONE && !writer->is_gone ? 0 : put_entry(writer, path, file);
}

int sysfs_folder_write(struct sysfs_folder *folder)
{
	return sysfs_walk(folder->fabric, folder->host, write_entry,
	                  &(struct writer){ .folder = folder });
}

static int refresh_entry(void *context, const char *path, const struct sysfs_file *file)
{
	struct writer *writer = context;
	int root = writer->folder->root, failure;
	uint64_t *written, before;

	if (!is_inside(writer, &path))
		return 0;
	written = &writer->folder->written.items[writer->values++];
	before = *written;
	*written = read_entry(writer, file, before);
	if (*written == before)
		return 0;
	if (*written == GONE || before == GONE)
		return put_entry(writer, path, file);
	unlinkat(root, SCRATCH, 0);
	failure = write_file(root, SCRATCH, file->kind, &writer->now);
	return failure ?: renameat(root, SCRATCH, root, path) ? -errno : 0;
}

int sysfs_folder_refresh(struct sysfs_folder *folder)
{
	return sysfs_walk(folder->fabric, folder->host, refresh_entry,
	                  &(struct writer){ .folder = folder });
}

#include "host/sysfs/folder.h"

#include "ipc/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "host/vfs/place.h"
#include "model/query/hosts.h"

#define GONE    1 /* It replaces the hash of a file that is gone. */
#define SCRATCH ".fauxfab-next"

/* A link's target ends with a zero. */
struct contents {
	size_t length;
	char bytes[SYSFS_VALUE_MAX];
};

struct writer {
	struct sysfs_folder *folder;
	size_t values;
	/* The power may change at any moment, so a walk looks once at each adapter's. */
	uint64_t adapters_seen, adapters_off;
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

static bool was_off(struct writer *writer, const struct sysfs_file *file)
{
	uint64_t bit = !file->node ? 0
	               : node_is_switch(file->node)
	                       ? 1
	                       : UINT64_C(1) << adapter_ordinal(file->fabric, file->node);

	if (!(writer->adapters_seen & bit) && sysfs_is_gone(file))
		writer->adapters_off |= bit;
	writer->adapters_seen |= bit;
	return writer->adapters_off & bit;
}

/* It reads the file, and returns its hash. One that cannot be read just now stays as `before`. */
static uint64_t read_entry(struct writer *writer, const char *path, const struct sysfs_file *file,
                           uint64_t before)
{
	int length = 0;

	writer->is_gone = was_off(writer, file);
	if (writer->is_gone)
		return GONE;
	if (file->kind == SYSFS_LINK)
		length = sysfs_read_link(file, path, writer->now.bytes);
	else if (sysfs_is_value(file))
		length = sysfs_read(file, writer->now.bytes);
	writer->now.length = MAX(length, 0);
	return length == -EBUSY || length == -ENODEV ? before : hash(&writer->now);
}

static int write_file(int root, const char *path, const struct sysfs_file *file,
                      const struct contents *contents)
{
	int fd = openat(root, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                file_mode(file) & ALLPERMS);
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
	} else if (file->kind <= SYSFS_FOLDER)
		failure = mkdirat(root, path, file_mode(file) & ALLPERMS) ? -errno : 0;
	else if (file->kind == SYSFS_LINK)
		failure = symlinkat(writer->now.bytes, root, path) ? -errno : 0;
	else if (file->kind != SYSFS_VALUE || !link_to_last(writer, path))
		failure = write_file(root, path, file, &writer->now);
	return failure == -EEXIST ? 0 : failure;
}

static int write_entry(void *context, const char *path, const struct sysfs_file *file)
{
	struct writer *writer = context;
	uint64_t written;

	written = *array_push(&writer->folder->written) = read_entry(writer, path, file, GONE);
	return written == GONE && !writer->is_gone ? 0
	                                           : put_entry(writer, sysfs_relative(path), file);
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

	written = &writer->folder->written.items[writer->values++];
	before = *written;
	*written = read_entry(writer, path, file, before);
	if (*written == before)
		return 0;
	if (*written == GONE || before == GONE)
		return put_entry(writer, sysfs_relative(path), file);
	unlinkat(root, SCRATCH, 0);
	failure = write_file(root, SCRATCH, file, &writer->now);
	return failure ?: renameat(root, SCRATCH, root, sysfs_relative(path)) ? -errno : 0;
}

int sysfs_folder_refresh(struct sysfs_folder *folder)
{
	return sysfs_walk(folder->fabric, folder->host, refresh_entry,
	                  &(struct writer){ .folder = folder });
}

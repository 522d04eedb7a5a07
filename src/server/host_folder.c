/*
 * A host's sysfs as real files, so that listing, stat and cd need no imitation. It is written when
 * a program on that host first asks, and the preload stands in for the values that have changed
 * since.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/sysfs.h"
#include "ipc/environment.h"
#include "server/connection.h"

#define MODE_FOLDER 0755

static mode_t file_mode(enum sysfs_kind kind)
{
	return kind == SYSFS_VALUE ? 0444 : kind == SYSFS_DESCRIPTION ? 0644 : 0600;
}

struct writer {
	int root;
	char last_path[SYSFS_PATH_MAX], last_text[SYSFS_VALUE_MAX];
};

/* Most files repeat the one before, as P_Keys do, and a link is far cheaper than a new file. */
static bool link_to_last(struct writer *writer, const char *path, const char *text)
{
	if (*writer->last_path && !strcmp(text, writer->last_text) &&
	    !linkat(writer->root, writer->last_path, writer->root, path, 0))
		return true;
	snprintf(writer->last_path, sizeof(writer->last_path), "%s", path);
	snprintf(writer->last_text, sizeof(writer->last_text), "%s", text);
	return false;
}

static int write_entry(void *context, const char *path, const struct sysfs_file *file)
{
	struct writer *writer = context;
	char text[SYSFS_VALUE_MAX] = "";
	int root = writer->root;
	int fd, length, failure;

	/* What exists is from an attempt that ran out of room. */
	if (file->kind == SYSFS_FOLDER)
		return mkdirat(root, path + 1, MODE_FOLDER) && errno != EEXIST ? -errno : 0;
	length = file->kind == SYSFS_UMAD || file->kind == SYSFS_ISSM ? 0 : sysfs_read(file, text);
	if (file->kind == SYSFS_LINK)
		return symlinkat(text, root, path + 1) && errno != EEXIST ? -errno : 0;
	if (file->kind == SYSFS_VALUE && link_to_last(writer, path + 1, text))
		return 0;
	fd = openat(root, path + 1, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file_mode(file->kind));
	if (fd < 0)
		return errno == EEXIST ? 0 : -errno;
	failure = length > 0 && write(fd, text, length) < 0 ? -errno : 0;
	close(fd);
	return failure;
}

static int mark_folder(void *context, const char *path, const struct sysfs_file *file)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
		                          { HOST_FOLDER_MARK_S, HOST_FOLDER_MARK_NS } };

	return file->kind == SYSFS_FOLDER && utimensat(*(int *)context, path + 1, times, 0) ? -errno
	                                                                                    : 0;
}

int host_folder_write(struct server *server, uint32_t host)
{
	const struct fabric *fabric = server->fabric;
	char name[sizeof(HOST_FOLDER_PREFIX) + 10];
	int root, failure;

	if (server->has_host_folder[host])
		return 0;
	snprintf(name, sizeof(name), HOST_FOLDER_PREFIX "%u", host);
	mkdirat(server->folder->fd, name, MODE_FOLDER);
	root = openat(server->folder->fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return -errno;
	failure = sysfs_walk(fabric, &fabric->hosts[host], write_entry,
	                     &(struct writer){ .root = root });
	if (!failure)
		failure = sysfs_walk(fabric, &fabric->hosts[host], mark_folder, &root);
	close(root);
	server->has_host_folder[host] = !failure;
	return failure;
}

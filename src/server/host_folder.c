/*
 * A host's sysfs is real files, so that listing, stat and cd need no imitation. It is written when
 * a program on that host first asks, and the preload stands in for the values.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/sysfs/folder.h"
#include "ipc/environment.h"
#include "server/connection.h"

#define MODE_FOLDER 0755

struct marking {
	const struct host *host;
	int root;
};

/* It marks what a program can get a real descriptor of, so neither links nor emulated files. */
static int mark_entry(void *context, const char *path, const struct sysfs_file *file)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
		                          { HOST_FOLDER_MARK_S, HOST_FOLDER_MARK_NS } };
	const struct marking *marking = context;

	if (!sysfs_owns(path) || sysfs_is_gone(file) || file->kind == SYSFS_LINK ||
	    sysfs_find(file->fabric, marking->host, path, &(struct sysfs_file){}))
		return 0;
	return utimensat(marking->root, path + 1, times, 0) ? -errno : 0;
}

int host_folder_write(struct server *server, uint32_t host)
{
	const struct fabric *fabric = server->fabric;
	char name[sizeof(HOST_FOLDER_PREFIX) + 10];
	struct sysfs_folder folder;
	int root, failure;

	if (server->has_host_folder[host])
		return 0;
	snprintf(name, sizeof(name), HOST_FOLDER_PREFIX "%u", host);
	mkdirat(server->folder->fd, name, MODE_FOLDER);
	root = openat(server->folder->fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return -errno;
	folder = (struct sysfs_folder){ fabric, &fabric->hosts[host], root, "" };
	failure = sysfs_folder_write(&folder);
	free(folder.written.items);
	if (!failure)
		failure = sysfs_walk(fabric, &fabric->hosts[host], mark_entry,
		                     &(struct marking){ folder.host, root });
	close(root);
	server->has_host_folder[host] = !failure;
	return failure;
}

void host_folder_update(struct server *server, uint32_t host)
{
	if (server->has_host_folder[host]) {
		server->has_host_folder[host] = false;
		host_folder_write(server, host);
	}
}

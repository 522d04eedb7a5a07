#include "ipc/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "ipc/environment.h"
#include "ipc/message.h"

#define NAME_MAX_LENGTH 64
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

/* Another command's sweep may hold the lock for a moment. */
#define CLAIM_ATTEMPTS 500
#define CLAIM_PAUSE_US 2000

#define REMOVE_MAX_FDS 16

bool fabric_name_check(const char *name, struct error *error)
{
	size_t length = strspn(name, NAME_CHARACTERS);

	if (!length || length > NAME_MAX_LENGTH || name[length])
		return error_set(error,
		                 "a fabric's name has 1 to %d letters, digits, dots, dashes and "
		                 "underscores; \"%s\" does not",
		                 NAME_MAX_LENGTH, name);
	return true;
}

/* The path has no link in it, since the preload compares it with what the kernel says. */
static char *base_path(void)
{
	const char *candidates[] = { getenv("XDG_RUNTIME_DIR"), getenv("TMPDIR"), "/tmp",
		                     "/dev/shm" };

	for (unsigned i = 0; i < ARRAY_SIZE(candidates); i++) {
		struct stat status;
		/* After su or sudo the first is someone else's. */
		bool usable = candidates[i] && !stat(candidates[i], &status) &&
		              S_ISDIR(status.st_mode) && !access(candidates[i], W_OK | X_OK) &&
		              (i || status.st_uid == geteuid());
		char *path = usable ? realpath(candidates[i], nullptr) : nullptr;

		if (path)
			return path;
	}
	return format("/tmp");
}

static char *entry_name(const char *name)
{
	return format("fauxfab-%u-%s", geteuid(), name);
}

char *folder_path(const char *name)
{
	const char *inherited = getenv(ENV_FOLDER);
	char *entry = entry_name(name);
	char *path;

	/* Inside a fabric, its name means that fabric, wherever the program has put TMPDIR. */
	if (inherited && strrchr(inherited, '/') && !strcmp(strrchr(inherited, '/') + 1, entry)) {
		path = format("%s", inherited);
	} else {
		char *base = base_path();

		path = format("%s/%s", base, entry);
		free(base);
	}
	free(entry);
	return path;
}

/* The folder may lie in /tmp, where anyone could have made one of that name. */
static int open_own(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (!fstat(fd, &status) && status.st_uid == geteuid() &&
	    !(status.st_mode & (S_IRWXG | S_IRWXO)))
		return fd;
	close(fd);
	return -EPERM;
}

static bool is_at(int fd, const char *path)
{
	struct stat held, named;

	return !fstat(fd, &held) && !lstat(path, &named) && held.st_ino == named.st_ino &&
	       held.st_dev == named.st_dev;
}

/* Whoever had the lock before may have removed the folder. */
static bool try_lock(int fd, const char *path)
{
	return !flock(fd, LOCK_EX | LOCK_NB) && is_at(fd, path);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
	remove(path);
	return 0;
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, REMOVE_MAX_FDS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

bool folder_remove_unused(const char *path)
{
	int fd = open_own(path);
	bool unused = fd >= 0 && try_lock(fd, path);

	if (unused)
		remove_tree(path);
	if (fd >= 0)
		close(fd);
	return unused;
}

static bool is_served(const char *path)
{
	int fd = socket_connect(path);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static int try_claim(const char *path)
{
	int fd;

	folder_remove_unused(path);
	if (mkdir(path, S_IRWXU) && errno != EEXIST)
		return -errno;
	fd = open_own(path);
	if (fd < 0)
		return fd == -ENOENT ? -EAGAIN : fd;
	if (try_lock(fd, path) && faccessat(fd, SOCKET_NAME, F_OK, 0))
		return fd;
	close(fd);
	return is_served(path) ? -EBUSY : -EAGAIN;
}

bool folder_claim(struct folder *folder, const char *name, struct error *error)
{
	*folder = (struct folder){ folder_path(name) };
	for (unsigned attempt = 0;
	     (folder->fd = try_claim(folder->path)) == -EAGAIN && attempt < CLAIM_ATTEMPTS;
	     attempt++)
		usleep(CLAIM_PAUSE_US);
	if (folder->fd >= 0)
		return true;

	if (folder->fd == -EBUSY || folder->fd == -EAGAIN)
		error_set(error,
		          "a fabric named \"%s\" is already running; stop it with `fauxfab down "
		          "--name %s`, or choose another --name",
		          name, name);
	else if (folder->fd == -EPERM || folder->fd == -ENOTDIR || folder->fd == -ELOOP)
		error_set(error, "%s is in the way: it is not a private folder of yours",
		          folder->path);
	else
		error_set(error, "cannot make %s: %s; set TMPDIR to a folder that you can write",
		          folder->path, strerror(-folder->fd));
	free(folder->path);
	return false;
}

bool folder_is_intact(const struct folder *folder)
{
	return is_at(folder->fd, folder->path) && !faccessat(folder->fd, SOCKET_NAME, F_OK, 0);
}

void folder_leave(struct folder *folder)
{
	if (folder->fd >= 0)
		close(folder->fd);
	free(folder->path);
}

void folder_release(struct folder *folder)
{
	if (!folder->is_lost && is_at(folder->fd, folder->path))
		remove_tree(folder->path);
	folder_leave(folder);
}

void folder_clear_away(struct folder *folder)
{
	TEMP_FAILURE_RETRY(flock(folder->fd, LOCK_EX));
	folder_release(folder);
}

static int may_be_fabric(const struct dirent *entry)
{
	return !strncmp(entry->d_name, "fauxfab-", strlen("fauxfab-"));
}

void folders_sweep(void (*visit)(void *context, const char *name), void *context)
{
	char *base = base_path(), *prefix = entry_name("");
	struct dirent **entries = nullptr;
	int count = scandir(base, &entries, may_be_fabric, versionsort);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		char *path = format("%s/%s", base, name);

		if (take_text(&name, prefix) && !folder_remove_unused(path) && visit)
			visit(context, name);
		free(path);
		free(entries[i]);
	}
	free(entries);
	free(prefix);
	free(base);
}

/* It goes by the descriptor, since the path may lead to a successor's folder at any moment. */
static int connect_inside(int folder_fd)
{
	char *path = format("/proc/self/fd/%d", folder_fd);
	int fd = socket_connect(path);

	free(path);
	return fd;
}

int folder_visit(struct folder *folder, const char *name, struct error *error)
{
	int fd;

	*folder = (struct folder){ folder_path(name) };
	folder->fd = open_own(folder->path);
	fd = folder->fd < 0 ? folder->fd : connect_inside(folder->fd);
	if (fd >= 0)
		return fd;
	if (fd == -ENOENT || fd == -ECONNREFUSED)
		error_set(error, "no fabric named \"%s\" is running; start one with `fauxfab up`",
		          name);
	else
		error_set(error, "cannot reach the fabric in %s: %s", folder->path, strerror(-fd));
	folder_leave(folder);
	return -1;
}

int folder_connect(const char *name, struct error *error)
{
	struct folder folder;
	int fd = folder_visit(&folder, name, error);

	if (fd >= 0)
		folder_leave(&folder);
	return fd;
}

#include "preload/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/sysfs/access.h"
#include "ipc/environment.h"
#include "preload/libc.h"
#include "preload/session.h"

#define LINK_MAX_LENGTH 48

struct workspace {
	char folder[PATH_MAX], result[2 * PATH_MAX];
};
static_assert(sizeof(struct workspace) <= SCRATCH_BYTES, "a path has room");

char *path_restore(char *path)
{
	const char *seen = path ? sysfs_path_of(session_folder(), path) : nullptr;

	return seen ? memmove(path, seen, strlen(seen) + 1) : path;
}

/* A copy may have the mark too, so it is only a reason to look closer. */
static bool has_mark(int folder_fd, const char *path)
{
	struct stat status;

	return !REAL(fstatat)(folder_fd, path, &status, AT_EMPTY_PATH) &&
	       status.st_mtim.tv_sec == HOST_FOLDER_MARK_S &&
	       status.st_mtim.tv_nsec == HOST_FOLDER_MARK_NS;
}

static void link_to(int fd, char link[LINK_MAX_LENGTH])
{
	snprintf(link, LINK_MAX_LENGTH,
	         fd == AT_FDCWD ? "/proc/thread-self/cwd" : "/proc/thread-self/fd/%d", fd);
}

/* `path` starts from where `link` leads, or from the root if `link` is null. */
static void resolve(struct redirect *redirect, const char *link, const char *path)
{
	struct workspace *room = redirect->scratch = scratch_take();
	size_t root_length = strlen(session_root());
	const char *from_inside;
	ssize_t length;
	char *seen;

	if (!room) {
		redirect->path = ""; /* It must not lead to a real device. */
		return;
	}
	seen = room->result + root_length;
	length = link ? REAL(readlink)(link, room->folder, sizeof(room->folder) - 1) : 0;
	room->folder[MAX(length, 0)] = '\0';
	from_inside = sysfs_path_of(session_folder(), room->folder);
	if ((link && *room->folder != '/') ||
	    !path_normalise(seen, PATH_MAX, from_inside ?: room->folder, path))
		return;
	if (sysfs_owns(seen)) {
		/* Attaching is what makes the server write the folder. */
		session_get();
		redirect->path = memcpy(room->result, session_root(), root_length);
		redirect->inside = seen;
	} else if (from_inside && sysfs_owns(from_inside)) {
		redirect->path = seen;
	}
}

static void resolve_at(struct redirect *redirect, int folder_fd, const char *path)
{
	char link[LINK_MAX_LENGTH];

	if (*path != '/')
		link_to(folder_fd, link);
	resolve(redirect, *path == '/' ? nullptr : link, path);
}

/* libc declares that a path is never null, but statx() and careless programs say otherwise. */
static bool is_empty(const char *path)
{
	__asm__("" : "+r"(path));
	return !path || !*path;
}

struct redirect path_redirect(int folder_fd, const char *path)
{
	struct redirect redirect = { path };
	int saved = errno;

	if (!is_empty(path) && (sysfs_may_own(path) || (*path != '/' && has_mark(folder_fd, ""))))
		resolve_at(&redirect, folder_fd, path);
	errno = saved;
	return redirect;
}

struct redirect path_redirect_change(int folder_fd, const char *path)
{
	size_t length = is_empty(path) ? 0 : path_link_length(path);
	struct redirect redirect = { path };
	char link[LINK_MAX_LENGTH] = "";
	int saved = errno;

	if (length && length < sizeof(link) && has_mark(AT_FDCWD, memcpy(link, path, length)))
		resolve(&redirect, link, path + length);
	else if (is_empty(path) && folder_fd != AT_FDCWD && has_mark(folder_fd, ""))
		resolve_at(&redirect, folder_fd, "");
	else
		redirect = path_redirect(folder_fd, path);
	errno = saved;
	return redirect;
}

bool path_find(const struct redirect *redirect, struct sysfs_file *file)
{
	const struct session *session = redirect->inside ? session_get() : nullptr;

	return session && sysfs_find(&session->fabric, session->host, redirect->inside, file);
}

#include "preload/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "ipc/environment.h"
#include "preload/libc.h"
#include "preload/session.h"

char *path_restore(char *path)
{
	const char *rest = path;

	if (path && take_text(&rest, session_root()) && *rest == '/')
		memmove(path, rest, strlen(rest) + 1);
	return path;
}

static bool is_host_folder(int folder_fd)
{
	struct stat status;

	return !REAL(fstatat)(folder_fd, "", &status, AT_EMPTY_PATH) &&
	       status.st_mtim.tv_sec == HOST_FOLDER_MARK_S &&
	       status.st_mtim.tv_nsec == HOST_FOLDER_MARK_NS;
}

static bool folder_path(int folder_fd, char path[PATH_MAX])
{
	char link[32];
	ssize_t length;

	if (folder_fd == AT_FDCWD)
		return path_restore(REAL(getcwd)(path, PATH_MAX));
	snprintf(link, sizeof(link), "/proc/self/fd/%d", folder_fd);
	length = REAL(readlink)(link, path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return *path_restore(path) == '/';
}

/* Apart, so that the common case needs no room on the stack for this. */
static __attribute__((noinline)) void resolve(struct redirect *redirect, int folder_fd,
                                              const char *path, bool from_inside)
{
	size_t root_length = strlen(session_root());
	char *seen = redirect->buffer + root_length;
	char folder[PATH_MAX];

	*folder = '\0';
	if ((*path != '/' && !folder_path(folder_fd, folder)) ||
	    !path_normalise(seen, sizeof(redirect->buffer) - root_length, folder, path))
		return;
	if (sysfs_owns(seen)) {
		/* Attaching is what makes the server write the folder. */
		session_get();
		redirect->path = memcpy(redirect->buffer, session_root(), root_length);
		redirect->inside = seen;
	} else if (from_inside) {
		redirect->path = seen;
	}
}

const char *path_redirect(struct redirect *redirect, int folder_fd, const char *path)
{
	int saved = errno;
	bool from_inside;

	redirect->path = path;
	redirect->inside = NULL;
	/* libc declares that it is never NULL, but statx() and careless programs say otherwise. */
	__asm__("" : "+r"(path));
	if (!path || !*path)
		return path;
	from_inside = *path != '/' && is_host_folder(folder_fd);
	if (from_inside || sysfs_may_own(path))
		resolve(redirect, folder_fd, path, from_inside);
	errno = saved;
	return redirect->path;
}

bool path_find(const struct redirect *redirect, struct sysfs_file *file)
{
	const struct session *session = redirect->inside ? session_get() : NULL;

	return session && sysfs_find(&session->fabric, session->host, redirect->inside, file);
}

#include "server/folder_watch.h"

#include <limits.h>
#include <sys/inotify.h>
#include <unistd.h>

static void check(evutil_socket_t fd, short, void *context)
{
	struct server *server = context;
	char events[sizeof(struct inotify_event) + NAME_MAX + 1];

	while (read(fd, events, sizeof(events)) > 0)
		;
	if (folder_is_intact(server->folder))
		return;
	server->folder->is_lost = true;
	error_set(server->emulator.management.error, "%s was removed, so the fabric has stopped",
	          server->folder->path);
	server_fail(server);
}

void folder_watch_start(struct server *server)
{
	int fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	bool is_watched = inotify_add_watch(fd, server->folder->path,
	                                    IN_DELETE | IN_MOVED_FROM | IN_MOVE_SELF) >= 0;

	server->folder_watch = event_new(server->events, fd,
	                                 EV_PERSIST | (is_watched ? EV_READ : 0), check, server);
	/* A user may have only so many watches. Without one, the server looks each second. */
	event_add(server->folder_watch, is_watched ? nullptr : &(struct timeval){ .tv_sec = 1 });
	check(fd, 0, server);
}

void folder_watch_stop(struct server *server)
{
	int fd = server->folder_watch ? event_get_fd(server->folder_watch) : -1;

	if (server->folder_watch)
		event_free(server->folder_watch);
	if (fd >= 0)
		close(fd);
}

/*
 * The Omni-Path manager's control sockets have fixed paths, where it would replace those of a real
 * one. Each emulated host gets its own instead, which also lets opafmcmd work without root.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "preload/fm_sockets.h"
#include "preload/libc.h"
#include "preload/path.h"
#include "preload/session.h"

#define FM_FOLDER "/var/lib/opa-fm"

const char *fm_socket_path(const char *path, struct sockaddr_un *room)
{
	const struct identity *identity = this_process()->identity;
	const char *name = path;

	if (!take_text(&name, FM_FOLDER "/") ||
	    (strncmp(name, "sm_", 3) != 0 && strncmp(name, "pm_", 3) != 0 &&
	     strncmp(name, "fe_", 3) != 0))
		return path;
	room->sun_family = AF_UNIX;
	/* A path that is too long must lead nowhere. */
	if (snprintf(room->sun_path, sizeof(room->sun_path), "%s/host%s-%s",
	             identity_value(identity, IDENTITY_FOLDER),
	             identity_value(identity, IDENTITY_HOST), name) >= (int)sizeof(room->sun_path))
		snprintf(room->sun_path, sizeof(room->sun_path), "/dev/null/%.32s", name);
	return room->sun_path;
}

/* It fills `path` with the file that an address names, or with "", and returns it. */
static const char *socket_address_path(const struct sockaddr *address, socklen_t size,
                                       char path[sizeof(struct sockaddr_un)])
{
	memset(path, 0, sizeof(struct sockaddr_un));
	if (address && size > sizeof(sa_family_t) && size <= sizeof(struct sockaddr_un) &&
	    address->sa_family == AF_UNIX)
		memcpy(path, ((const struct sockaddr_un *)address)->sun_path,
		       size - sizeof(sa_family_t));
	return path;
}

const struct sockaddr *fm_socket_address(const struct sockaddr *address, socklen_t *size,
                                         struct sockaddr_un *room)
{
	char path[sizeof(struct sockaddr_un)];

	if (fm_socket_path(socket_address_path(address, *size, path), room) == path)
		return address;
	*size = SUN_LEN(room);
	return (struct sockaddr *)room;
}

bool is_fm_folder(const char *path)
{
	return !strcmp(path, FM_FOLDER);
}

WRAPPER int mkstemp(char *pattern)
{
	const size_t varying = strlen("XXXXXX");
	struct sockaddr_un room;
	char *real = (char *)fm_socket_path(pattern, &room);
	int fd = mkostemps(real, 0, 0);

	if (fd >= 0 && real != pattern)
		memcpy(strchr(pattern, '\0') - varying, strchr(real, '\0') - varying, varying);
	return fd;
}
ALSO(mkstemp64, mkstemp);

bool socket_is_in_sysfs(const struct sockaddr *address, socklen_t size)
{
	char path[sizeof(struct sockaddr_un)];
	REDIRECT to = path_redirect(AT_FDCWD, socket_address_path(address, size, path), false);

	return to.ours;
}

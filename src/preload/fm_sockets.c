/*
 * The Omni-Path manager's control sockets have fixed paths, where it would replace those of a real
 * one. Each emulated host gets its own instead, which also lets opafmcmd work without root.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "preload/fm_sockets.h"
#include "preload/libc.h"
#include "preload/session.h"

#define FM_FOLDER "/var/lib/opa-fm"

static const char *moved(const char *path, struct sockaddr_un *room)
{
	const char *name = path;

	if (!take_text(&name, FM_FOLDER "/") ||
	    (strncmp(name, "sm_", 3) != 0 && strncmp(name, "pm_", 3) != 0 &&
	     strncmp(name, "fe_", 3) != 0))
		return path;
	session_get(); /* which makes the host's folder */
	room->sun_family = AF_UNIX;
	/* A path that is too long must lead nowhere. */
	if (snprintf(room->sun_path, sizeof(room->sun_path), "%s/%s", session_root(), name) >=
	    (int)sizeof(room->sun_path))
		snprintf(room->sun_path, sizeof(room->sun_path), "/dev/null/%.32s", name);
	return room->sun_path;
}

const struct sockaddr *fm_socket_address(const struct sockaddr *address, socklen_t *size,
                                         struct sockaddr_un *room)
{
	char path[sizeof(room->sun_path) + 1] = "";

	if (!address || *size <= sizeof(sa_family_t) || *size > sizeof(*room) ||
	    address->sa_family != AF_UNIX)
		return address;
	memcpy(path, ((const struct sockaddr_un *)address)->sun_path, *size - sizeof(sa_family_t));
	if (moved(path, room) == path)
		return address;
	*size = SUN_LEN(room);
	return (struct sockaddr *)room;
}

WRAPPER int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	struct sockaddr_un room;
	const struct sockaddr *real = fm_socket_address(address.__sockaddr__, &size, &room);

	return REAL(connect)(fd, real, size);
}

WRAPPER int unlink(const char *path)
{
	return REAL(unlink)(moved(path, &(struct sockaddr_un){ 0 }));
}

WRAPPER int chmod(const char *path, mode_t mode)
{
	return REAL(chmod)(moved(path, &(struct sockaddr_un){ 0 }), mode);
}

/* AddressSanitizer calls this as it starts, before its own strcmp() works. */
WRAPPER int mkdir(const char *path, mode_t mode)
{
	for (size_t i = 0; i < sizeof(FM_FOLDER); i++)
		if (path[i] != FM_FOLDER[i])
			return (int)syscall(SYS_mkdirat, AT_FDCWD, path, mode);
	return 0;
}

WRAPPER int mkstemp(char *pattern)
{
	const size_t varying = strlen("XXXXXX");
	struct sockaddr_un room;
	char *real = (char *)moved(pattern, &room);
	int fd = REAL(mkstemp)(real);

	if (fd >= 0 && real != pattern)
		memcpy(strchr(pattern, '\0') - varying, strchr(real, '\0') - varying, varying);
	return fd;
}
ALSO(mkstemp64, mkstemp);

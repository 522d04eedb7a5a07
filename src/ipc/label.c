#include "ipc/label.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/clock.h"
#include "base/direct.h"
#include "base/random.h"
#include "base/scratch.h"
#include "base/text.h"

/* A name is this prefix, a number that makes it unique, a colon and the label. */
#define PREFIX  "fauxfab:"
#define NAME    PREFIX "%" PRIx64 ":%s"
#define REMOVED " (deleted)"
#define SLASH   '|' /* It stands for a slash in a folder's name. */

static uint64_t unique_number(void)
{
	return random_mix(monotonic_ns() ^ (uint64_t)gettid() << 40) >> 16;
}

static const char *label_in(const char *name)
{
	return take_text(&name, PREFIX) && take_hex(&name, &(uint64_t){ 0 }) &&
	                       take_text(&name, ":")
	               ? name
	               : nullptr;
}

static void replace_all(char *text, char from, char to)
{
	while ((text = strchr(text, from)))
		*text = to;
}

int label_make_file(const char *label, int flags)
{
	char name[NAME_MAX];
	int fd;

	snprintf(name, sizeof(name), NAME, UINT64_C(0), label);
	fd = memfd_create(name, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	return fd < 0 ? -errno : fd;
}

static int make_folder_in(const char *parent, const char *label, int flags, char path[PATH_MAX])
{
	long result;

	snprintf(path, PATH_MAX, "%s/" NAME, parent, unique_number(), label);
	replace_all(path + strlen(parent) + 1, '/', SLASH);
	result = DIRECT(mkdirat, AT_FDCWD, path, 0700);
	if (result)
		return (int)result;
	/* A program may drop root while it is in there. */
	DIRECT(fchmodat, AT_FDCWD, path, 0555);
	result = DIRECT(openat, AT_FDCWD, path, O_DIRECTORY | O_NOFOLLOW | (flags & O_CLOEXEC));
	DIRECT(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
	return (int)result;
}

int label_make_folder(const char *label, int flags, const char *spare)
{
	const char *const parents[] = { "/dev/shm", spare, "/tmp" };
	char *path = scratch_take();
	int fd = -ENOMEM;

	for (unsigned i = 0; path && fd < 0 && i < ARRAY_SIZE(parents); i++)
		fd = make_folder_in(parents[i], label, flags, path);
	scratch_give_back(path);
	return fd;
}

bool label_from_link(char *target)
{
	const char *name = target, *label, *end = strstr(target, REMOVED);

	if (!end || *target != '/')
		return false;
	label = label_in(take_text(&name, "/memfd:") ? name : strrchr(target, '/') + 1);
	if (!label || label > end)
		return false;
	memmove(target, label, end - label);
	target[end - label] = '\0';
	replace_all(target, SLASH, '/');
	return true;
}

int label_put_on_socket(int fd, const char *label)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, NAME, unique_number(), label);
	return (int)DIRECT(bind, fd, &address, sizeof(address));
}

bool label_from_socket(int fd, char label[LABEL_MAX])
{
	struct sockaddr_un address = {};
	const char *found;

	DIRECT(getsockname, fd, &address, &(socklen_t){ sizeof(address) - 1 });
	found = address.sun_family == AF_UNIX && !*address.sun_path ? label_in(address.sun_path + 1)
	                                                            : nullptr;
	return found && memcpy(label, found, strlen(found) + 1);
}

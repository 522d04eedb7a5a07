#include "guest/guest.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/memory.h"
#include "ipc/environment.h"

#define SYSFS_ROOM_BYTES (1 << 20)

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* It appends to a list with colons, unless the list has the item. */
static void list_add(const char *variable, const char *item)
{
	const char *before = getenv(variable) ?: "";
	char *padded = format(":%s:", before), *wanted = format(":%s:", item);

	if (!strstr(padded, wanted)) {
		char *after = format("%s%s%s", before, *before ? ":" : "", item);

		setenv(variable, after, true);
		free(after);
	}
	free(padded);
	free(wanted);
}

char *installed_path(const char *relative)
{
	char *program = realpath("/proc/self/exe", nullptr);
	char *path = program ? format("%s/../%s", dirname(program), relative) : nullptr;
	char *real = path ? realpath(path, nullptr) : nullptr;

	free(program);
	free(path);
	return real;
}

static bool add_preload(struct error *error)
{
	char *path = installed_path(PRELOAD_PATH);
	bool ok = path && !strchr(path, ':');

	if (!ok) {
		error_set(error, path ? "cannot be run from a path with a colon in it"
		                      : "cannot find ../" PRELOAD_PATH " beside the program");
	} else if (strchr(path, ' ')) {
		/* LD_PRELOAD splits at spaces, and has no way to quote them. */
		list_add("LD_PRELOAD", strrchr(path, '/') + 1);
		list_add("LD_LIBRARY_PATH", dirname(path));
	} else {
		list_add("LD_PRELOAD", path);
	}
	free(path);
	return ok;
}

static void extend_path(void)
{
	/* In a build tree, set-up unpacks tools here, because installing them starts a service. */
	char *unpacked = installed_path("tools/bin");
	char *own = installed_path("bin");

	setenv("PATH", DEFAULT_PATH, false);
	list_add("PATH", "/usr/local/sbin");
	list_add("PATH", "/usr/sbin");
	list_add("PATH", "/sbin");
	if (own)
		list_add("PATH", own);
	if (unpacked)
		list_add("PATH", unpacked);
	free(own);
	free(unpacked);
}

/* The server writes the host's sysfs only when a program looks, too late for a message. */
static bool has_room(const char *folder, struct error *error)
{
	struct statvfs room;

	return statvfs(folder, &room) || !room.f_blocks ||
	       room.f_bavail * room.f_frsize >= SYSFS_ROOM_BYTES ||
	       error_set(error, "%s: %s; free some, or set TMPDIR", folder, strerror(ENOSPC));
}

bool guest_prepare(const struct guest *guest, struct error *error)
{
	char *host = format("%u", guest->host);

	setenv(ENV_NAME, guest->name, true);
	setenv(ENV_FOLDER, guest->folder, true);
	setenv(ENV_HOST, host, true);
	free(host);
	extend_path();
	/* A program's own default options would hide those of the preload. */
	list_add("ASAN_OPTIONS", ASAN_ALLOW_PRELOAD);
	return has_room(guest->folder, error) && add_preload(error) && confine(error);
}

int guest_exec(char *const argv[], struct error *error)
{
	execvp(argv[0], argv);
	if (errno == ENOENT) {
		error_set(error, "%s: command not found", argv[0]);
		return EXIT_NOT_FOUND;
	}
	error_set(error, "%s: %s", argv[0], strerror(errno));
	return EXIT_CANNOT_INVOKE;
}

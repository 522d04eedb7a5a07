#include "guest/guest.h"

#include <errno.h>
#include <libgen.h>
#include <paths.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/direct.h"
#include "base/memory.h"
#include "host/program.h"
#include "ipc/door.h"
#include "ipc/environment.h"
#include "ipc/folder.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* It adds to a list with colons, unless the list has the item. */
static void list_put(const char *variable, const char *item, bool comes_first)
{
	const char *before = getenv(variable) ?: "";
	char *padded = format(":%s:", before), *wanted = format(":%s:", item);

	if (!strstr(padded, wanted)) {
		char *after = format("%s%s%s", comes_first ? item : before, *before ? ":" : "",
		                     comes_first ? before : item);

		setenv(variable, after, true);
		free(after);
	}
	free(padded);
	free(wanted);
}

static void list_add(const char *variable, const char *item)
{
	list_put(variable, item, false);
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

static bool add_preload(bool is_slow, struct error *error)
{
	char *path = installed_path(PRELOAD_PATH), *slow;
	const char *name, *first;

	if (!path || strchr(path, ':')) {
		error_set(error, path ? "cannot be run from a path with a colon in it"
		                      : "cannot find ../" PRELOAD_PATH " beside the program");
		free(path);
		return false;
	}
	name = strrchr(path, '/') + 1;
	/* LD_PRELOAD splits at spaces, and has no way to quote them. */
	first = strchr(path, ' ') ? name : path;
	slow = format("%.*s" SLOW_LIBRARY, (int)(name - first), first);
	list_add("LD_PRELOAD", first);
	if (is_slow)
		list_add("LD_PRELOAD", slow);
	if (first == name)
		list_add("LD_LIBRARY_PATH", dirname(path));
	free(slow);
	free(path);
	return true;
}

static void extend_path(void)
{
	/* In a build tree, set-up unpacks tools here, because installing them starts a service. */
	char *unpacked = installed_path("tools/bin");
	char *own = installed_path("bin"), *stand_ins = installed_path(STAND_INS_PATH);

	setenv("PATH", DEFAULT_PATH, false);
	list_add("PATH", "/usr/local/sbin");
	list_add("PATH", "/usr/sbin");
	list_add("PATH", "/sbin");
	if (own)
		list_add("PATH", own);
	if (unpacked)
		list_add("PATH", unpacked);
	if (stand_ins)
		list_put("PATH", stand_ins, true);
	free(stand_ins);
	free(own);
	free(unpacked);
}

struct guest guest_on(const char *name, const char *folder, uint32_t host, const char *hostname,
                      const char *slowdown)
{
	struct guest guest = { name, .host = host };
	char *own_folder = name && !folder ? folder_path(name) : nullptr;

	snprintf(guest.folder, sizeof(guest.folder), "%s", folder ?: own_folder ?: "");
	snprintf(guest.hostname, sizeof(guest.hostname), "%s", hostname);
	snprintf(guest.slowdown.text, sizeof(guest.slowdown.text), "%s", slowdown);
	free(own_folder);
	return guest;
}

struct guest guest_of(const char *name, const char *folder, const struct fabric *fabric,
                      const struct host *host)
{
	return guest_on(name, folder, host - fabric->hosts, host_hostname(fabric, host),
	                slowdown_text(&fabric->image->slowdown).text);
}

static void set_identity(const struct guest *guest)
{
	char *host = format("%u", guest->host);

	if (guest->name) {
		setenv(ENV_NAME, guest->name, true);
		setenv(ENV_FOLDER, guest->folder, true);
		setenv(ENV_KEY, door_key_read(guest->folder).text, true);
	}
	setenv(ENV_HOST, host, true);
	setenv(ENV_HOSTNAME, guest->hostname, true);
	if (*guest->slowdown.text)
		setenv(ENV_SLOWDOWN, guest->slowdown.text, true);
	else
		unsetenv(ENV_SLOWDOWN);
	if (getenv("HOSTNAME"))
		setenv("HOSTNAME", guest->hostname, true);
	free(host);
}

bool guest_prepare(const struct guest *guest, struct error *error)
{
	set_identity(guest);
	extend_path();
	/* A program's own default options would hide those of the preload. */
	list_add("ASAN_OPTIONS", ASAN_ALLOW_PRELOAD);
	/* UCX would fall back to the management network, and pass a test without the fabric. */
	setenv("UCX_TLS", "^tcp", false);
	return add_preload(*guest->slowdown.text, error) && (!guest->name || confine(error));
}

static int explain_failure(const char *name, int failure, struct error *error)
{
	error_set(error, "%s: %s", name,
	          failure == -ENOENT ? "command not found" : strerror(-failure));
	return failure == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_INVOKE;
}

/* The calls are direct, since the preload would put the program back on this process's host. */
int guest_exec_path(const char *path, char *const argv[], struct error *error)
{
	int failure = (int)DIRECT(execve, path, argv, environ);
	ARRAY(const char *) words = {};

	/* A script may lack its first line. */
	if (failure == -ENOEXEC) {
		*array_push(&words) = _PATH_BSHELL;
		*array_push(&words) = path;
		for (char *const *word = argv; *word; word++)
			*array_push(&words) = word[1];
		DIRECT(execve, *words.items, words.items, environ);
		free(words.items);
	}
	return explain_failure(*argv ?: path, failure, error);
}

int guest_exec(char *const argv[], struct error *error)
{
	char path[PATH_MAX];
	int failure = program_find(*argv, &(const char *){ getenv("PATH") }, path);

	return failure ? explain_failure(*argv, failure, error)
	               : guest_exec_path(path, argv, error);
}

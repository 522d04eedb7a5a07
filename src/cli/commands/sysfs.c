/* A real folder stands in for /sys, for containers and for programs that take a path to it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "cli/program.h"
#include "host/attach.h"
#include "host/sysfs/folder.h"
#include "ipc/folder.h"

#define DEFAULT_INTERVAL "50ms"
#define NAP_MAX_NS       (250 * NS_PER_MS) /* The command must end soon after its fabric. */

/* This file says that whatever has our names in the folder is ours to replace. */
#define MARK ".fauxfab"

enum {
	OWN_INTERVAL,
	OWN_ONCE
};

struct clearing {
	const char *folder;
	bool may_remove;
	char *in_the_way;
};

static int clear_entry(void *context, const char *path, const struct sysfs_file *)
{
	struct clearing *clearing = context;
	char *real = format("%s%s", clearing->folder, path + strlen("/sys"));
	struct stat status;

	if (strncmp(path, "/sys/", strlen("/sys/")) != 0 || !sysfs_owns(path) ||
	    lstat(real, &status)) {
		free(real);
		return 0;
	}
	if (!clearing->may_remove) {
		clearing->in_the_way = real;
		return -EEXIST;
	}
	remove_tree(real);
	free(real);
	return 0;
}

/* An earlier host may have had more adapters. */
static void clear_pci_links(int root)
{
	struct dirent **entries;
	int count = scandirat(root, "bus/pci/devices", &entries, nullptr, nullptr);

	for (int i = 0; i < count; i++) {
		char *path = format("/sys/bus/pci/devices/%s", entries[i]->d_name);

		if (sysfs_owns(path))
			unlinkat(root, path + strlen("/sys/"), 0);
		free(path);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

/* node_exporter 1.9 crashes on a machine that has no processor at all. */
static void add_processor(int root)
{
	static const char *const folders[] = { "devices", "devices/system", "devices/system/cpu",
		                               "devices/system/cpu/cpu0" };

	for (unsigned i = 0; i < ARRAY_SIZE(folders); i++)
		mkdirat(root, folders[i], 0755);
}

static bool claim(struct sysfs_folder *folder, const char *path, struct error *error)
{
	struct clearing clearing = { path };

	mkdir(path, 0777);
	folder->root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->root < 0)
		return error_set(error, "%s: %s", path, strerror(errno));
	if (flock(folder->root, LOCK_EX | LOCK_NB))
		return error_set(error, "another `fauxfab sysfs` is keeping %s", path);
	clearing.may_remove = !faccessat(folder->root, MARK, F_OK, 0);
	if (sysfs_walk(folder->fabric, folder->host, clear_entry, &clearing)) {
		error_set(error, "%s is in the way, and was not made by fauxfab",
		          clearing.in_the_way);
		free(clearing.in_the_way);
		return false;
	}
	if (clearing.may_remove)
		clear_pci_links(folder->root);
	add_processor(folder->root);
	close(openat(folder->root, MARK, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
	return true;
}

static int keep(struct sysfs_folder *folder, uint64_t interval_ns)
{
	int failure = 0;

	for (uint64_t slept_ns = 0; !failure && fabric_is_served(folder->fabric);) {
		uint64_t nap_ns = MIN(interval_ns - slept_ns, NAP_MAX_NS);

		sleep_ns(nap_ns);
		slept_ns = (slept_ns + nap_ns) % interval_ns;
		failure = slept_ns ? 0 : sysfs_folder_refresh(folder);
	}
	/* The files stay, so they get what has happened since the last round. */
	return failure ?: sysfs_folder_refresh(folder);
}

static int sysfs(const struct arguments *arguments)
{
	const char *path = arguments->operands.items[0],
		   *interval = arguments->own[OWN_INTERVAL] ?: DEFAULT_INTERVAL;
	struct fabric fabric;
	struct sysfs_folder folder = { .fabric = &fabric, .top = "/sys" };
	uint64_t interval_ns;
	struct error error;
	uint32_t host;
	char *source;
	int failure;

	if (!parse_duration(interval, &interval_ns) || !interval_ns)
		return fail_usage(
			arguments->command,
			"--interval is a time above 0 with a unit, such as 1s, not \"%s\"",
			interval);
	if (!find_host(arguments, &host, &error))
		return fail(EXIT_FAILURE, &error);
	source = folder_path(fabric_name(arguments));
	failure = host_attach(&fabric, source, host);
	free(source);
	folder.host = failure ? nullptr : &fabric.hosts[host];
	if (!failure && !claim(&folder, path, &error))
		return fail(EXIT_FAILURE, &error);
	failure = failure ?: sysfs_folder_write(&folder);
	if (!failure && !arguments->own[OWN_ONCE]) {
		say("keeping %s current until the fabric stops", path);
		failure = keep(&folder, interval_ns);
	}
	free(folder.written.items);
	if (failure)
		say("cannot write %s: %s", path, strerror(-failure));
	return failure ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command sysfs_command = {
	.name = "sysfs",
	.operands = "FOLDER",
	.summary = "Keep a host's sysfs current in a real folder, to stand for /sys",
	.example = "sysfs --host node07 /tmp/node07-sys",
	.options = BIT(OPTION_HOST),
	.own_options =
		(const struct option_spec[]){
			[OWN_INTERVAL] = { "interval", "TIME",
	                                   "between updates (default: " DEFAULT_INTERVAL ")" },
			[OWN_ONCE] = { "once", nullptr, "write it and return" },
			{},
		},
	.min_operands = 1,
	.max_operands = 1,
	.run = sysfs,
};

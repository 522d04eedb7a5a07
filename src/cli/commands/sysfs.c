/* A real folder stands in for /sys, for containers and for programs that take a path to it. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/program.h"
#include "guest/guest.h"
#include "host/session.h"
#include "host/sysfs/folder.h"
#include "ipc/folder.h"

#define DEFAULT_INTERVAL "50ms"
#define NAP_MAX_NS       (250 * NS_PER_MS) /* The command must end soon after its fabric. */

/* This file lists what was made in the folder, as patterns. Only that is ours to replace. */
#define MARK ".fauxfab"
/* The first release left it empty, and made these. */
#define FIRST_PATTERNS                                                                             \
	"class/infiniband*\ndevices/pci" PCI_DOMAIN "00\nbus/pci/devices/" PCI_DOMAIN "*\n"

enum {
	OWN_INTERVAL,
	OWN_ONCE
};

static void remove_matches(int root, const char *pattern)
{
	char *whole = format("/proc/self/fd/%d/%s", root, pattern);
	glob_t found = {};

	/* Whoever can write the mark must not get us to remove anything outside the folder. */
	if (*pattern && !strstr(pattern, "..") && !glob(whole, GLOB_NOSORT, nullptr, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			remove_tree(found.gl_pathv[i]);
	globfree(&found);
	free(whole);
}

static void remove_earlier_files(int root)
{
	char text[PATH_MAX * 4] = "", *rest = text;
	int mark = openat(root, MARK, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	if (mark < 0)
		return;
	if (!read(mark, text, sizeof(text) - 1))
		strcpy(text, FIRST_PATTERNS);
	close(mark);
	while (rest)
		remove_matches(root, strsep(&rest, "\n"));
}

struct claiming {
	int root;
	FILE *mark; /* It is null while we only look for what is in the way. */
	char last[SYSFS_PATH_MAX + 1];
};

/* It takes each uppermost entry of ours. */
static int claim_entry(void *context, const char *path, const struct sysfs_file *file)
{
	struct claiming *claiming = context;

	if (file->kind == SYSFS_SHARED || (*claiming->last && take_text(&path, claiming->last)))
		return 0;
	snprintf(claiming->last, sizeof(claiming->last), "%s/", path);
	if (claiming->mark)
		return fprintf(claiming->mark, "%s\n", sysfs_relative(path)) < 0;
	return !faccessat(claiming->root, sysfs_relative(path), F_OK, AT_SYMLINK_NOFOLLOW);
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
	struct claiming claiming = {};
	int mark;

	mkdir(path, 0777);
	folder->root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->root < 0)
		return error_set(error, "%s: %s", path, strerror(errno));
	if (flock(folder->root, LOCK_EX | LOCK_NB))
		return error_set(error, "another `fauxfab sysfs` is keeping %s", path);
	remove_earlier_files(claiming.root = folder->root);
	if (sysfs_walk(folder->fabric, folder->host, claim_entry, &claiming))
		return error_set(error, "%s/%.*s is in the way, and was not made by fauxfab", path,
		                 (int)strlen(sysfs_relative(claiming.last)) - 1,
		                 sysfs_relative(claiming.last));
	add_processor(folder->root);
	mark = openat(folder->root, MARK, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
	              0644);
	claiming = (struct claiming){ .mark = mark < 0 ? nullptr : fdopen(mark, "w") };
	if (claiming.mark)
		sysfs_walk(folder->fabric, folder->host, claim_entry, &claiming);
	return (claiming.mark && !fclose(claiming.mark)) ||
	       error_set(error, "cannot write %s: %s", path, strerror(errno));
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
	struct sysfs_folder folder = { .fabric = &fabric };
	uint64_t interval_ns;
	struct error error;
	struct guest guest;
	int failure;

	if (!parse_duration(interval, &interval_ns) || !interval_ns)
		return fail_usage(
			arguments->command,
			"--interval is a time above 0 with a unit, such as 1s, not \"%s\"",
			interval);
	if (!find_host(arguments, &guest, &error))
		return fail(EXIT_FAILURE, &error);
	failure = image_attach(&fabric, guest.folder);
	folder.host = failure ? nullptr : &fabric.hosts[guest.host];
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

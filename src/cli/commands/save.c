/* The file is written beside its place and then renamed, so the old one is whole until then. */
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/snapshot.h"
#include "saved/saved.h"

struct saving {
	struct fabric fabric;
	struct activity activity;
	struct error error;
};

static char *_Atomic unfinished;

static void clean_up(int number)
{
	if (unfinished)
		unlink(unfinished);
	signal(number, SIG_DFL);
	raise(number);
}

/* It blames errno unless all is well. */
static bool check(struct saving *saving, bool ok)
{
	if (!ok)
		error_set(&saving->error, "%s", strerror(errno));
	return ok;
}

static mode_t usual_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static bool replace(struct saving *saving, const char *path, mode_t mode)
{
	char *folder = format("%s", path),
	     *temporary = format("%s/.fauxfab-XXXXXX", dirname(folder));
	int fd = mkostemp(temporary, O_CLOEXEC);
	bool ok = check(saving, fd >= 0);

	if (ok) {
		unfinished = temporary;
		ok = saved_write(&saving->fabric, &saving->activity, fd, &saving->error) &&
		     check(saving, !fchmod(fd, mode) && !fsync(fd));
		close(fd);
		ok = ok && check(saving, !rename(temporary, path));
		if (!ok)
			unlink(temporary);
		unfinished = nullptr;
	}
	free(temporary);
	free(folder);
	return ok;
}

/* A pipe or a device has no old content to keep, and must not be replaced. */
static bool write_through(struct saving *saving, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_WRONLY | O_CLOEXEC) : dup(STDOUT_FILENO);
	bool ok = check(saving, fd >= 0) &&
	          (!isatty(fd) ||
	           error_set(&saving->error, "a saved fabric is not for a terminal")) &&
	          saved_write(&saving->fabric, &saving->activity, fd, &saving->error);

	if (fd >= 0)
		close(fd);
	return ok;
}

static bool write_file(struct saving *saving, const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status), ok;
	char *target;

	if (!strcmp(path, "-") || (exists && !S_ISREG(status.st_mode)))
		return write_through(saving, path);
	if (!exists)
		return replace(saving, path, usual_mode());
	target = realpath(path, nullptr);
	ok = check(saving, target && !access(target, W_OK)) &&
	     replace(saving, target, status.st_mode & ACCESSPERMS);
	free(target);
	return ok;
}

static int save(const struct arguments *arguments)
{
	const char *path = arguments->operands.items[0];
	struct saving saving = {};
	struct snapshot snapshot;
	struct error error;
	bool ok;

	if (!snapshot_take(&snapshot, fabric_name(arguments), &error) ||
	    !snapshot_open_first(&snapshot, &saving.fabric, &error))
		return fail(EXIT_FAILURE, &error);
	signal(SIGXFSZ, SIG_IGN);
	for (const int *number = (const int[]){ SIGINT, SIGTERM, SIGHUP, 0 }; *number; number++)
		if (signal(*number, clean_up) == SIG_IGN)
			signal(*number, SIG_IGN);
	progress_begin("saving");
	ok = check(&saving, activity_unpack(&saving.activity, snapshot.activity_fd)) &&
	     write_file(&saving, path);
	progress_end();
	activity_free(&saving.activity);
	fabric_close(&saving.fabric);
	snapshot_close(&snapshot);
	if (!ok)
		say("cannot save to %s: %s", path, saving.error.message);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command save_command = {
	.name = "save",
	.operands = "FILE",
	.summary = "Save a fabric as it is now, to a file that serves as a topology",
	.example = "save before-the-change",
	.min_operands = 1,
	.max_operands = 1,
	.run = save,
};

/* Whatever the programs of a private fabric leave running is ended with it. */
#include <dirent.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/program.h"

/* These count from the fabric's end. At first programs may finish alone, as a pipe's readers do. */
#define ASK_AFTER_NS  (500 * NS_PER_MS)
#define KILL_AFTER_NS (3 * NS_PER_S)
#define GIVE_UP_NS    (5 * NS_PER_S)

/* A `pid` of 0 asks for any child. A child's id cannot pass to another until we reap it. */
static bool is_child(pid_t pid)
{
	return !waitid(pid ? P_PID : P_ALL, pid, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT);
}

void descendants_adopt(void)
{
	/* Children from before an exec are not ours, so they keep a parent of their own. */
	pid_t rest = is_child(0) ? child_start() : 0;

	if (rest)
		_exit(child_end_as(child_wait(rest, nullptr)));
	prctl(PR_SET_CHILD_SUBREAPER, 1);
}

struct asked {
	ARRAY(pid_t) pids;
};

static bool is_new(struct asked *asked, pid_t pid)
{
	array_for_each(earlier, &asked->pids)
		if (*earlier == pid)
			return false;
	*array_push(&asked->pids) = pid;
	return true;
}

/* Each child is asked once, since a second signal would cut its tidying short. */
static void signal_children(struct asked *asked, bool insists)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	uint64_t pid;

	while (processes && (entry = readdir(processes))) {
		if (parse_number(entry->d_name, 1, INT32_MAX, &pid) && is_child((pid_t)pid) &&
		    (insists || is_new(asked, (pid_t)pid))) {
			kill((pid_t)pid, insists ? SIGKILL : SIGTERM);
			kill((pid_t)pid, SIGCONT);
		}
	}
	if (processes)
		closedir(processes);
}

/* The children of a process that ends become ours, and are ended next. */
void descendants_end(void)
{
	uint64_t begun_ns = monotonic_ns();
	struct asked asked = {};

	do {
		uint64_t spent_ns = monotonic_ns() - begun_ns;

		while (waitpid(-1, nullptr, WNOHANG) > 0)
			;
		if (spent_ns >= ASK_AFTER_NS)
			signal_children(&asked, spent_ns >= KILL_AFTER_NS);
	} while (is_child(0) && pause_before_retry(begun_ns, GIVE_UP_NS));
	free(asked.pids.items);
}

/* This process stays as a program's parent, and looks to others as the program would. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/program.h"
#include "guest/guest.h"

static sigset_t mask_before;

static void relayed_signals(sigset_t *signals)
{
	sigfillset(signals);
	sigdelset(signals, SIGTTIN);
	sigdelset(signals, SIGTTOU);
}

pid_t child_start(void)
{
	pid_t parent = getpid(), child;
	sigset_t signals;

	signal(SIGCHLD, SIG_DFL);
	relayed_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &mask_before);
	child = fork();
	if (child < 0)
		say("cannot start the command: %s", strerror(errno));
	if (child)
		return child;
	sigprocmask(SIG_SETMASK, &mask_before, nullptr);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_CANNOT_START);
	return 0;
}

void let_go_of(int last_standard, int kept)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; null >= 0 && fd <= last_standard; fd++)
		dup2(null, fd);
	close(null);
	close_range(STDERR_FILENO + 1, kept - 1, 0);
	closefrom(kept + 1);
}

/* It returns whether the child has ended. A shell must see us stop when the child is suspended. */
static bool follow(pid_t child, int *status)
{
	pid_t changed;

	/* The others are orphans that we have adopted. */
	while ((changed = waitpid(-1, status, WNOHANG | WUNTRACED)) > 0) {
		if (changed == child && !WIFSTOPPED(*status))
			return true;
		if (changed == child && WSTOPSIG(*status) == SIGTSTP)
			raise(SIGSTOP);
	}
	return false;
}

int child_wait(pid_t child, struct supervisor *supervisor)
{
	int status = W_EXITCODE(EXIT_CANNOT_START, 0);
	struct signalfd_siginfo signal;
	sigset_t signals;
	int fd;

	relayed_signals(&signals);
	fd = signalfd(-1, &signals, SFD_CLOEXEC);
	for (bool has_ended = child < 0; !has_ended;) {
		if (supervisor)
			supervisor_serve(supervisor, fd);
		if (read(fd, &signal, sizeof(signal)) <= 0)
			continue;
		if (signal.ssi_signo == SIGCHLD)
			has_ended = follow(child, &status);
		/* What a terminal sends has reached the program already. */
		else if (signal.ssi_code != SI_KERNEL || signal.ssi_signo == SIGHUP)
			kill(child, (int)signal.ssi_signo);
	}
	close(fd);
	sigprocmask(SIG_SETMASK, &mask_before, nullptr);
	return status;
}

/* A shell treats a command that a signal killed unlike one that exited. */
int child_end_as(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

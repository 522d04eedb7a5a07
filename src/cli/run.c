/* `up`, `exec` and `down` in one. This process stays, to clear up after the program. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "model/lookup.h"
#include "server/guest.h"

static const int relayed_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
	                               SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };

static int relay_until_exit(pid_t program, const sigset_t *signals)
{
	siginfo_t signal;
	int status;

	while (!waitpid(program, &status, WNOHANG))
		/* What a terminal sends has reached the program already. */
		if (sigwaitinfo(signals, &signal) > 0 && signal.si_signo != SIGCHLD &&
		    (signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP))
			kill(program, signal.si_signo);
	return status;
}

/* Returns a status as waitpid() gives it. */
static int run_program(const struct arguments *arguments, const char *name, uint32_t host)
{
	pid_t parent = getpid(), program;
	sigset_t signals, before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (unsigned i = 0; i < ARRAY_SIZE(relayed_signals); i++)
		sigaddset(&signals, relayed_signals[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	program = fork();
	if (program > 0)
		return relay_until_exit(program, &signals);
	if (program < 0) {
		say("cannot start the command: %s", strerror(errno));
		return W_EXITCODE(EXIT_CANNOT_START, 0);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(EXIT_CANNOT_START);
	_exit(become_program(arguments, name, host));
}

/* A shell treats a command that a signal killed unlike one that exited. */
static int end_as(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static void stop_server(pid_t server, int lifeline, const char *name)
{
	char *folder = folder_path(name);

	close(lifeline);
	kill(server, SIGCONT);
	waitpid(server, NULL, 0);
	folder_remove_unused(folder, false); /* in case it was killed */
	free(folder);
}

static int run(const struct arguments *arguments)
{
	const struct host *host;
	char private_name[32];
	struct error error;
	struct start start;
	int status = start_parse(&start, arguments);
	int lifeline;
	pid_t server;

	if (status)
		return status;
	/* Containers that share /tmp may share process ids too. */
	snprintf(private_name, sizeof(private_name), "run-%d-%05x", getpid(),
	         (unsigned)(monotonic_ns() & 0xfffff));
	start.server.name = arguments->options[OPTION_NAME] ?: private_name;
	if (!topo_load(&start.fabric, start.server.topology, &start.topology, &error))
		return fail(EXIT_CANNOT_START, &error);
	host = lookup_host(&start.fabric, arguments->options[OPTION_HOST], &error);
	signal(SIGCHLD, SIG_DFL);
	server = host ? start_child(&start, &lifeline, &error) : -1;
	if (server < 0)
		return fail(EXIT_CANNOT_START, &error);

	status = run_program(arguments, start.server.name, host - start.fabric.hosts);
	stop_server(server, lifeline, start.server.name);
	return end_as(status);
}

const struct command run_command = {
	.name = "run",
	.operands = "[TOPOLOGY]",
	.summary = "Run a command, or a shell, in a private fabric",
	.example = "run fattree:648 -- ibnetdiscover",
	.options = FABRIC_OPTIONS | BIT(OPTION_HOST),
	.max_operands = 1,
	.takes_program = true,
	.run = run,
};

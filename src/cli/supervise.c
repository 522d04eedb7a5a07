/* These put a program under a supervisor, which is its parent or else runs beside it. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/direct.h"
#include "cli/program.h"
#include "guest/guest.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

/* From here on this process makes no call that takes a path until the supervisor has the filter. */
static bool hand_filter_over(int socket)
{
	int listener = supervisor_filter();

	if (listener < 0)
		say("cannot supervise the program: %s; it takes Linux 5.14, seccomp and no other "
		    "supervisor",
		    strerror(-listener));
	if (listener < 0 ||
	    message_send(socket, &(struct message){ .fds = { listener }, .fd_count = 1 }))
		return false;
	close(listener);
	return !setenv(ENV_SUPERVISED, "1", true);
}

static struct supervisor take_filter(int socket)
{
	struct message message = {};

	message_receive(socket, &message, nullptr, 0);
	close(socket);
	return (struct supervisor){ message.fd_count ? message.fds[0] : -1 };
}

/* A supervisor on its own outlasts its programs, since they need it while they handle SIGTERM. */
[[noreturn]] static void serve_alone(struct supervisor *supervisor)
{
	setsid();
	signal(SIGTERM, SIG_IGN);
	dup2(STDIN_FILENO, STDERR_FILENO);
	(void)!chdir("/");
	supervisor_serve(supervisor, -1);
	_exit(EXIT_SUCCESS);
}

[[noreturn]] static void serve_as_parent(pid_t child, int socket)
{
	struct supervisor supervisor;
	struct pollfd entry;
	int status;

	let_go_of(STDOUT_FILENO, socket);
	supervisor = take_filter(socket);
	status = child_wait(child, &supervisor);
	/* What the program leaves running would find all its paths refused without us. */
	entry = (struct pollfd){ supervisor.listener, POLLIN };
	if (entry.fd >= 0 && !(poll(&entry, 1, 0) > 0 && entry.revents & POLLHUP) && !fork())
		serve_alone(&supervisor);
	_exit(child_end_as(status));
}

/* The program must not find that it has a child. */
static bool start_beside(int socket)
{
	pid_t middle = fork();
	struct supervisor supervisor;

	if (middle)
		return middle > 0 && (waitpid(middle, nullptr, 0), true);
	setsid();
	if (fork())
		_exit(EXIT_SUCCESS);
	let_go_of(STDERR_FILENO, socket);
	supervisor = take_filter(socket);
	serve_alone(&supervisor);
}

bool supervise(bool stays_parent)
{
	int pair[2];
	pid_t child;

	if (getenv(ENV_SUPERVISED))
		return true;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		say("cannot supervise the program: %s", strerror(errno));
		return false;
	}
	if (stays_parent && (child = child_start()))
		serve_as_parent(child, pair[0]);
	if (!stays_parent && !start_beside(pair[0]))
		return false;
	close(pair[0]);
	return hand_filter_over(pair[1]);
}

int run_supervised(const char *path, char *const words[])
{
	char scope[8];
	struct error error;
	/* Yama lets only a program's ancestors read its memory. */
	bool stays_parent = geteuid() && *direct_read_text(YAMA_SCOPE, scope, sizeof(scope)) > '0';

	return supervise(stays_parent) ? fail(guest_exec_path(path, words, &error), &error)
	                               : EXIT_CANNOT_START;
}

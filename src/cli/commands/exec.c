#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/call.h"
#include "cli/program.h"
#include "guest/guest.h"
#include "guest/program.h"
#include "ipc/environment.h"
#include "ipc/folder.h"
#include "ipc/message.h"

#define SIMULATOR_PATIENCE_NS (10 * NS_PER_S)

/* From here on this process makes no call that takes a path until the supervisor has the filter. */
static int hand_filter_over(int socket, const char *root)
{
	int listener = supervisor_filter();

	if (listener < 0)
		say("cannot supervise the program: %s; it takes Linux 5.14, seccomp and no other "
		    "supervisor",
		    strerror(-listener));
	if (listener < 0 ||
	    message_send(socket, &(struct message){ .fds = { listener }, .fd_count = 1 }))
		return EXIT_CANNOT_START;
	close(listener);
	setenv(ENV_SUPERVISED, root, true);
	return 0;
}

static void let_go_of(int last_fd)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd <= last_fd; fd++)
		dup2(null, fd);
	close(null);
}

/* What the program leaves running would find all its paths refused without us. */
static void serve_the_rest(struct supervisor *supervisor)
{
	struct pollfd entry = { supervisor->listener, POLLIN };
	sigset_t held;

	if (supervisor->listener < 0 || (poll(&entry, 1, 0) > 0 && entry.revents & POLLHUP) ||
	    fork())
		return;
	setsid();
	/* The supervisor outlasts them, since they need it while they handle SIGTERM. */
	sigemptyset(&held);
	sigaddset(&held, SIGTERM);
	sigprocmask(SIG_SETMASK, &held, nullptr);
	let_go_of(STDERR_FILENO);
	entry.fd = supervisor->listener = dup2(supervisor->listener, STDERR_FILENO + 1);
	closefrom(entry.fd + 1);
	while (TEMP_FAILURE_RETRY(poll(&entry, 1, -1)) > 0 && entry.revents & POLLIN)
		supervisor_serve(supervisor);
	_exit(EXIT_SUCCESS);
}

/* It returns 0 in the process that becomes the program. The supervisor ends as that one does. */
static int supervise(const struct guest *guest)
{
	struct supervisor supervisor = {};
	int failure = supervisor_init(&supervisor, guest->folder, guest->host);
	struct message message = {};
	int pair[2], status;
	pid_t child;

	if (failure || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)) {
		say("cannot supervise the program: %s", strerror(failure ? -failure : errno));
		return EXIT_CANNOT_START;
	}
	if (getenv(ENV_SUPERVISED))
		return setenv(ENV_SUPERVISED, supervisor.root, true) ? EXIT_CANNOT_START : 0;
	child = child_start();
	if (!child)
		return hand_filter_over(pair[1], supervisor.root);
	close(pair[1]);
	/* We drop our copies, so that their other ends notice when the program closes them. */
	let_go_of(STDOUT_FILENO);
	message_receive(pair[0], &message, nullptr, 0);
	close(pair[0]);
	supervisor.listener = message.fd_count ? message.fds[0] : -1;
	status = child_wait(child, &supervisor);
	serve_the_rest(&supervisor);
	_exit(child_end_as(status));
}

int become_program(const struct arguments *arguments, const char *name, uint32_t host)
{
	char *own_shell = getenv("SHELL");
	char *shell[] = { own_shell && *own_shell ? own_shell : "/bin/sh", nullptr };
	char **program = arguments->program ?: shell;
	char *folder = folder_path(name);
	struct guest guest = { name, folder, host };
	struct error error;
	int status = guest_prepare(&guest, &error) ? 0 : fail(EXIT_CANNOT_START, &error);

	if (!status && (arguments->options[OPTION_SUPERVISE] || getenv(ENV_SUPERVISED) ||
	                command_bypasses_libc(program)))
		status = supervise(&guest);
	free(folder);
	return status ?: fail(guest_exec(program, &error), &error);
}

bool machine_index(const char *fabric, const char *host, uint32_t *index, struct error *error)
{
	json_t *request = json_pack("{s:o*}", "host", host ? json_text(host) : nullptr);
	json_t *result;

	if (operation_call(fabric, &host_operation, request, &result, error))
		return false;
	*index = json_integer_value(result);
	json_decref(result);
	return true;
}

bool find_host(const struct arguments *arguments, uint32_t *index, struct error *error)
{
	const char *inherited = getenv(ENV_IBSIM_HOST);

	return machine_index(fabric_name(arguments),
	                     arguments->options[OPTION_HOST]
	                             ?: inherited && *inherited ? inherited
	                                                        : nullptr,
	                     index, error);
}

/* Scripts start ibsim in the background, and count on its programs to wait for it. */
static void await_simulator(const char *name)
{
	uint64_t begun_ns = monotonic_ns();
	int socket;

	while ((socket = folder_connect(name, &(struct error){ "" })) < 0)
		if (!pause_before_retry(begun_ns, SIMULATOR_PATIENCE_NS))
			return;
	close(socket);
}

static int exec(const struct arguments *arguments)
{
	struct error error;
	uint32_t host;

	if (getenv(ENV_IBSIM_HOST) || getenv(ENV_IBSIM_NAME))
		await_simulator(fabric_name(arguments));
	if (getenv("IBSIM_SERVER_NAME")) {
		say("IBSIM_SERVER_NAME is set, but there is no remote mode");
		return EXIT_CANNOT_START;
	}
	if (!find_host(arguments, &host, &error))
		return fail(EXIT_CANNOT_START, &error);
	return become_program(arguments, fabric_name(arguments), host);
}

const struct command exec_command = {
	.name = "exec",
	.operands = "",
	.summary = "Run a command, or a shell, on an emulated host",
	.example = "exec --host node07 -- ibstat",
	.options = BIT(OPTION_HOST) | BIT(OPTION_SUPERVISE),
	.takes_program = true,
	.run = exec,
};

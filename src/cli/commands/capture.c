#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/program.h"
#include "guest/guest.h"
#include "host/session.h"
#include "ipc/folder.h"
#include "ipc/message.h"
#include "model/query/lookup.h"

enum {
	OWN_WRITE,
	OWN_PORT
};

static bool find_port(const char *folder, const char *name, uint32_t *index, struct error *error)
{
	struct fabric fabric;
	enum read_outcome outcome = READ_AGAIN;
	const struct port *port;
	int failure = image_attach(&fabric, folder);

	if (failure)
		return error_set(error, "cannot read the fabric: %s", strerror(-failure));
	for_each_reading(&fabric, outcome)
		port = lookup_port(&fabric, name, error);
	*index = port ? port_index(&fabric, port) : NONE;
	fabric_close(&fabric);
	return outcome == READ_VALID ? port != nullptr : error_set(error, STALLED_MESSAGE);
}

/* It copies until the stream ends, which a signal asks of the server. It returns 0 or -errno. */
static int copy(int control, int stream, int signals, FILE *out)
{
	struct pollfd fds[] = { { stream, POLLIN }, { signals, POLLIN } };
	static char bytes[1 << 18];

	for (;;) {
		ssize_t size;

		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[1].revents) {
			doorbell_ring(control);
			fds[1].fd = -1;
		}
		if (!fds[0].revents)
			continue;
		size = read(stream, bytes, sizeof(bytes));
		if (size <= 0)
			return 0;
		if (!fwrite(bytes, size, 1, out) || fflush(out))
			return -errno;
	}
}

/* It returns a descriptor that is readable once the user has asked for the end. */
static int hold_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal comes even if it is ignored, as this one is under nohup. */
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, nullptr);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int capture_to(const char *path, int control, int stream)
{
	FILE *out = strcmp(path, "-") != 0 ? fopen(path, "we") : stdout;
	int failure = out ? 0 : -errno, signals = hold_signals(), lost = 0, rest;

	if (out) {
		say("capturing until interrupted, or until the fabric stops");
		failure = copy(control, stream, signals, out);
	}
	if (out && !failure && (lost = call_await(control, CALL_CAPTURE, &rest, 1)) >= 0)
		failure = copy(control, rest, -1, out);
	if (out && out != stdout && fclose(out))
		failure = -errno;
	if (failure)
		say("cannot write %s: %s", path, strerror(-failure));
	else if (lost < 0)
		say("the last packets may be missing: %s",
		    lost == -EPIPE ? "the fabric's server has died" : strerror(-lost));
	else if (lost)
		say("%d packets came faster than they could be written, and are missing", lost);
	return failure || lost ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int capture(const struct arguments *arguments)
{
	const char *path = arguments->own[OWN_WRITE], *name = arguments->own[OWN_PORT];
	uint32_t port = NONE;
	struct guest guest;
	struct error error;
	int control, stream, failure;

	if (!path)
		return fail_usage(arguments->command, "capture needs -w FILE");
	if (!strcmp(path, "-") && isatty(STDOUT_FILENO))
		return fail_usage(arguments->command, "packets are not for a terminal");
	if (!find_host(arguments, &guest, &error) ||
	    (name && !find_port(guest.folder, name, &port, &error)))
		return fail(EXIT_FAILURE, &error);
	control = socket_connect(guest.folder);
	failure = control < 0
	                  ? control
	                  : call_first(control, &(struct message){ CALL_CAPTURE, (int32_t)port },
	                               &stream, 1);
	if (!failure)
		return capture_to(path, control, stream);
	say("cannot capture: %s", strerror(-failure));
	return EXIT_FAILURE;
}

const struct command capture_command = {
	.name = "capture",
	.operands = "",
	.summary = "Write the packets that cross links to a file, for Wireshark",
	.example = "capture -w leaf1.pcap --port leaf1:3",
	.own_options =
		(const struct option_spec[]){
			[OWN_WRITE] = { "write", "FILE", "or -w; - is standard output", 'w' },
			[OWN_PORT] = { "port", "PORT", "only what it sends and receives" },
			{},
		},
	.run = capture,
};

/* Running the real OpenSM on the first host, and telling when it has brought the fabric up. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/islands.h"
#include "model/lookup.h"
#include "server/guest.h"
#include "server/server.h"
#include "wire/sa.h"

#define CHECK_PERIOD_NS (2 * NS_PER_MS)
/* It has given up if for this long it has used next to no processor time. */
#define STALL_NS     (20 * NS_PER_S)
#define STALL_CPU_NS (STALL_NS / 50)

#define PROBE_TIMEOUT_MS 10

#define LOG_LINES_SHOWN 5

struct opensm {
	struct server *server;
	struct port *port;
	char *log, *output;
	pid_t pid;
	struct event *child_ended;

	/* Until the fabric is ready. */
	struct timer check;
	struct islands islands;
	uint32_t first_inactive; /* all ports before it are done */
	struct mad_file probe;
	uint64_t quiet_since_ns, cpu_then_ns;
	bool is_ready, has_answered;
};

/* Its files in /etc are for the real fabric. A later -F from the user replaces all this. */
static char *write_configuration(const char *folder)
{
	static const char *const files[] = {
		"partition_config_file", "qos_policy_file",         "prefix_routes_file",
		"torus_config",          "per_module_logging_file",
	};
	char *path = format("%s/opensm.conf", folder);
	FILE *out = fopen(path, "we");

	for (unsigned i = 0; out && i < ARRAY_SIZE(files); i++)
		fprintf(out, "%s %s/%s\n", files[i], folder, files[i]);
	if (out) {
		fputs("force_log_flush TRUE\n", out);
		fclose(out);
	}
	return path;
}

static _Noreturn void become_opensm(const struct opensm *opensm, pid_t server_pid)
{
	const struct server *server = opensm->server;
	const struct server_options *options = server->options;
	const char *folder = server->folder->path;
	struct guest guest = { options->name, folder,
		               port_node(server->fabric, opensm->port)->host };
	char *own[] = { "opensm",
		        "-F",
		        write_configuration(folder),
		        "-f",
		        opensm->log,
		        "-g",
		        format("%#" PRIx64, port_end(server->fabric, opensm->port)->guid) };
	char **argv = NEW(char *, ARRAY_SIZE(own) + options->manager_argument_count + 1);
	struct error error;
	int status;

	memcpy(argv, own, sizeof(own));
	for (size_t i = 0; i < options->manager_argument_count; i++)
		argv[ARRAY_SIZE(own) + i] = options->manager_arguments[i];
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != server_pid ||
	    !freopen("/dev/null", "r", stdin) || !freopen(opensm->output, "w", stdout) ||
	    dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		_exit(EXIT_CANNOT_START);
	setenv("OSM_CACHE_DIR", folder, true);
	setenv("OSM_TMP_DIR", folder, true);
	status = guest_prepare(&guest, &error) ? guest_exec(argv, &error) : EXIT_CANNOT_START;
	dprintf(STDERR_FILENO, "%s\n", error.message);
	_exit(status);
}

/* The folder is about to go, so the reason has to come along in the message. */
static void append_last_lines(struct error *error, const char *path)
{
	char lines[LOG_LINES_SHOWN][sizeof(error->message) / LOG_LINES_SHOWN / 2];
	FILE *in = fopen(path, "re");
	unsigned count = 0;
	char *line = NULL;
	size_t size = 0;

	while (in && getline(&line, &size, in) > 0) {
		const char *text = strstr(line, "-> ") ? strstr(line, "-> ") + 3 : line;

		if (*text != '\n' && *text != '-')
			snprintf(lines[count++ % LOG_LINES_SHOWN], sizeof(*lines), "%.*s",
			         (int)strcspn(text, "\n"), text);
	}
	for (unsigned i = count - MIN(count, LOG_LINES_SHOWN); i < count; i++)
		error_append(error, "\n  %s", lines[i % LOG_LINES_SHOWN]);
	free(line);
	if (in)
		fclose(in);
}

static void give_up(struct opensm *opensm)
{
	append_last_lines(opensm->server->error, opensm->output);
	append_last_lines(opensm->server->error, opensm->log);
	server_fail(opensm->server);
}

static bool all_active(struct opensm *opensm)
{
	const struct fabric *fabric = opensm->server->fabric;
	const uint32_t *island = opensm->islands.of_end_port;

	for (; opensm->first_inactive < fabric->size.ports; opensm->first_inactive++) {
		const struct port *port = &fabric->ports[opensm->first_inactive];

		if (port->state != PORT_ACTIVE && port->state != PORT_DOWN &&
		    island[port->end_port] == island[opensm->port->end_port])
			return false;
	}
	return true;
}

static void on_probe_answer(struct mad_file *file, const struct ib_user_mad_hdr *header,
                            const uint8_t *mad, size_t length)
{
	(void)mad, (void)length;
	container_of(file, struct opensm, probe)->has_answered |= !header->status;
}

/* OpenSM ignores its SA until the sweep is quite over. The request stays on its own port. */
static void probe_sa(struct opensm *opensm)
{
	uint8_t mad[MAD_IB_SIZE];
	struct umad_write write = {
		.header = { .timeout_ms = PROBE_TIMEOUT_MS,
		            .qpn = htobe32(QP_GSI),
		            .lid = htobe16(port_end(opensm->server->fabric, opensm->port)->lid) },
		.mad = mad,
		.length = sizeof(mad),
	};

	mad_init(mad, CLASS_SA, SA_CLASS_VERSION, METHOD_GET, ATTR_CLASS_PORT_INFO, 0);
	mad_set_tid(mad, monotonic_ns());
	mad_file_write(&opensm->probe, &write);
}

static bool has_stalled(struct opensm *opensm)
{
	uint64_t now_ns = monotonic_ns();
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(opensm->pid, &clock) || clock_gettime(clock, &used))
		return false;
	if (timespec_to_ns(used) > opensm->cpu_then_ns + STALL_CPU_NS) {
		opensm->cpu_then_ns = timespec_to_ns(used);
		opensm->quiet_since_ns = now_ns;
	}
	return now_ns > opensm->quiet_since_ns + STALL_NS;
}

static void stop_checking(struct opensm *opensm)
{
	timer_stop(&opensm->server->service.timers, &opensm->check);
	mad_file_close(&opensm->probe);
}

static void become_ready(struct opensm *opensm)
{
	stop_checking(opensm);
	opensm->is_ready = true;
	server_ready(opensm->server);
}

static void check(struct timer *timer)
{
	struct opensm *opensm = container_of(timer, struct opensm, check);
	struct server *server = opensm->server;

	if (opensm->has_answered) {
		become_ready(opensm);
		return;
	}
	if (has_stalled(opensm)) {
		error_set(server->error, "OpenSM did not bring the fabric up");
		if (!all_active(opensm))
			error_append(server->error, ": %s is not Active",
			             port_label(server->fabric,
			                        &server->fabric->ports[opensm->first_inactive])
			                     .text);
		give_up(opensm);
		return;
	}
	if (all_active(opensm))
		probe_sa(opensm);
	timer_start(&server->service.timers, timer, monotonic_ns() + CHECK_PERIOD_NS);
}

static void on_child_ended(evutil_socket_t signal, short what, void *context)
{
	struct opensm *opensm = context;
	struct error *error = opensm->server->error;
	int status;

	(void)signal, (void)what;
	if (!opensm->pid || waitpid(opensm->pid, &status, WNOHANG) <= 0)
		return;
	opensm->pid = 0;
	if (opensm->is_ready)
		return;
	if (!status && all_active(opensm)) {
		become_ready(opensm); /* as with --once */
	} else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND) {
		error_set(error, "opensm is not in PATH or the sbin folders; scripts/setup unpacks "
		                 "it without starting its service");
		server_fail(opensm->server);
	} else {
		error_set(error, "OpenSM ended before the fabric was up");
		give_up(opensm);
	}
}

static void start(struct server *server)
{
	const struct host *host = lookup_host(server->fabric, NULL, server->error);
	struct port *port = host ? host_default_port(server->fabric, host) : NULL;
	pid_t server_pid = getpid();
	struct opensm *opensm;

	if (port && port->state == PORT_DOWN)
		error_set(server->error,
		          "OpenSM would run on the first host, \"%s\", which has no cable",
		          host_name(server->fabric, host));
	if (!port || port->state == PORT_DOWN) {
		server_fail(server);
		return;
	}
	server->manager = opensm = NEW(struct opensm, 1);
	*opensm = (struct opensm){
		.server = server,
		.port = port,
		.log = format("%s/opensm.log", server->folder->path),
		.output = format("%s/opensm.out", server->folder->path),
		.child_ended = evsignal_new(server->events, SIGCHLD, on_child_ended, opensm),
		.check.expired = check,
		.probe.deliver = on_probe_answer,
		.quiet_since_ns = monotonic_ns(),
	};
	event_add(opensm->child_ended, NULL);
	opensm->pid = fork();
	if (!opensm->pid)
		become_opensm(opensm, server_pid);
	if (opensm->pid < 0) {
		error_set(server->error, "cannot start OpenSM: %s", strerror(errno));
		server_fail(server);
	}
	islands_find(server->fabric, &opensm->islands);
	mad_file_open(&opensm->probe, &server->service, port);
	mad_file_register(&opensm->probe, &(struct ib_user_mad_reg_req2){ .qpn = QP_GSI });
	timer_start(&server->service.timers, &opensm->check, monotonic_ns() + CHECK_PERIOD_NS);
}

/* It has nothing to save: its cache goes with the fabric, and its log is written line by line. */
static void stop(struct server *server)
{
	struct opensm *opensm = server->manager;

	if (!opensm)
		return;
	if (opensm->pid > 0) {
		kill(opensm->pid, SIGKILL);
		waitpid(opensm->pid, NULL, 0);
	}
	stop_checking(opensm);
	islands_free(&opensm->islands);
	event_free(opensm->child_ended);
	free(opensm->log);
	free(opensm->output);
	free(opensm);
}

static void describe(const struct server *server, struct manager_status *status)
{
	const struct opensm *opensm = server->manager;

	*status = (struct manager_status){
		.state = !opensm->pid       ? "exited"
		         : opensm->is_ready ? "running"
		                            : "starting",
		.log = opensm->log,
		.pid = opensm->pid,
	};
}

const struct manager_kind opensm_manager = {
	.name = "opensm",
	.start = start,
	.stop = stop,
	.describe = describe,
	.takes_arguments = true,
};

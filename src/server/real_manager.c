#include "server/real_manager.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "model/islands.h"
#include "model/lookup.h"
#include "server/guest.h"
#include "wire/sa.h"

/* Checks grow rarer, as long as that delays a start by no more than this share. */
#define CHECK_PERIOD_NS (2 * NS_PER_MS)
#define CHECK_SHARE     50
/* It has given up if for this long it has used next to no processor time. */
#define STALL_NS     (20 * NS_PER_S)
#define STALL_CPU_NS (STALL_NS / 50)

#define PROBE_TIMEOUT_MS 100

/* The user's configuration may leave the last service out. Each early probe is a line in a log. */
#define LAST_SERVICE_NS      (15 * NS_PER_S)
#define LAST_CHECK_PERIOD_NS (250 * NS_PER_MS)

#define LOG_LINES_SHOWN 5

struct managers {
	struct server *server;
	ARRAY(struct real_manager *) list; /* the first is the one that brings the fabric up */
	char *working_folder;              /* for relative paths in their arguments */
	struct event *child_ended;

	/* Until the fabric is ready. */
	struct timer check;
	struct islands islands;
	uint32_t first_inactive; /* all ports before it are done */
	struct mad_file probe;
	uint64_t started_ns, quiet_since_ns, cpu_then_ns;
	uint64_t sa_answered_ns; /* 0 until then */
	bool is_ready, has_answered;
};

static struct real_manager *first(const struct managers *managers)
{
	return *managers->list.items;
}

static const struct manager_program *program_of(const struct server *server)
{
	return server->options->manager->program;
}

static _Noreturn void become_manager(const struct managers *managers,
                                     const struct real_manager *manager, pid_t server_pid)
{
	const struct server *server = managers->server;
	struct guest guest = { server->options->name, server->folder->path,
		               port_node(server->fabric, manager->port)->host };
	struct error error;
	int status;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != server_pid ||
	    !freopen("/dev/null", "r", stdin) || !freopen(manager->output, "w", stdout) ||
	    dup2(STDOUT_FILENO, STDERR_FILENO) < 0)
		_exit(EXIT_CANNOT_START);
	if (managers->working_folder)
		(void)!chdir(managers->working_folder);
	status = guest_prepare(&guest, &error)
	                 ? guest_exec(program_of(server)->prepare(server, manager), &error)
	                 : EXIT_CANNOT_START;
	dprintf(STDERR_FILENO, "%s\n", error.message);
	_exit(status);
}

static bool spawn(const struct managers *managers, struct real_manager *manager)
{
	pid_t server_pid = getpid(), pid = fork();

	if (!pid)
		become_manager(managers, manager, server_pid);
	manager->pid = MAX(pid, 0);
	return manager->pid;
}

/* It has nothing to save: its files go with the fabric. */
static void end_at_once(struct real_manager *manager)
{
	kill(manager->pid, SIGKILL);
	waitpid(manager->pid, NULL, 0);
	manager->pid = 0;
}

const struct real_manager *real_manager_add(struct server *server, const struct host *host,
                                            struct error *error)
{
	struct managers *managers = server->manager;
	struct port *port = host_default_port(server->fabric, host);
	const char *name = server->options->manager->name;
	struct real_manager *manager;
	bool is_taken = port_end(server->fabric, port)->capabilities & CAP_IS_SM;

	array_for_each(other, &managers->list)
		is_taken |= (*other)->pid && (*other)->port == port;
	if (port->state == PORT_DOWN || is_taken) {
		error_set(error, "%s would run on \"%s\", which has %s", program_of(server)->title,
		          host_name(server->fabric, host),
		          port->state == PORT_DOWN ? "no cable" : "a manager already");
		return NULL;
	}
	manager = *array_push(&managers->list) = NEW(struct real_manager, 1);
	manager->port = port;
	manager->is_standby = managers->list.count > 1;
	manager->folder = format("%s/manager%zu", server->folder->path, managers->list.count);
	manager->log = format("%s/%s.log", manager->folder, name);
	manager->output = format("%s/%s.out", manager->folder, name);
	if (!mkdir(manager->folder, S_IRWXU) && spawn(managers, manager))
		return manager;
	error_set(error, "cannot start %s: %s", name, strerror(errno));
	return NULL;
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

static void give_up(struct managers *managers)
{
	append_last_lines(managers->server->error, first(managers)->output);
	append_last_lines(managers->server->error, first(managers)->log);
	server_fail(managers->server);
}

static bool all_active(struct managers *managers)
{
	const struct fabric *fabric = managers->server->fabric;
	const uint32_t *island = managers->islands.of_end_port;

	for (; managers->first_inactive < fabric->size.ports; managers->first_inactive++) {
		const struct port *port = &fabric->ports[managers->first_inactive];

		if (port->state != PORT_ACTIVE && port->state != PORT_DOWN &&
		    island[port->end_port] == island[first(managers)->port->end_port])
			return false;
	}
	return true;
}

static void on_probe_answer(struct mad_file *file, const struct ib_user_mad_hdr *header,
                            const uint8_t *mad, size_t length)
{
	struct managers *managers = container_of(file, struct managers, probe);

	(void)length;
	if (header->status)
		return;
	if (mad[MAD_CLASS] != CLASS_SA)
		managers->has_answered |= !mad_status(mad);
	else if (!managers->sa_answered_ns)
		managers->sa_answered_ns = monotonic_ns();
}

/* The request stays on the manager's own port. */
static void probe(struct managers *managers, uint8_t mad[MAD_IB_SIZE])
{
	struct umad_write write = {
		.header = { .timeout_ms = PROBE_TIMEOUT_MS,
		            .qpn = htobe32(QP_GSI),
		            .lid = htobe16(port_end(managers->server->fabric, first(managers)->port)
		                                   ->lid) },
		.mad = mad,
		.length = MAD_IB_SIZE,
	};

	if (first(managers)->port->is_opa)
		write.header.pkey_index = PKEY_MANAGER_SLOT;
	mad_set_tid(mad, monotonic_ns());
	mad_file_write(&managers->probe, &write);
}

static bool has_stalled(struct managers *managers)
{
	uint64_t now_ns = monotonic_ns();
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(first(managers)->pid, &clock) || clock_gettime(clock, &used))
		return false;
	if (timespec_to_ns(used) > managers->cpu_then_ns + STALL_CPU_NS) {
		managers->cpu_then_ns = timespec_to_ns(used);
		managers->quiet_since_ns = now_ns;
	}
	return now_ns > managers->quiet_since_ns + STALL_NS;
}

static void stop_checking(struct managers *managers)
{
	timer_stop(&managers->server->service.timers, &managers->check);
	mad_file_close(&managers->probe);
}

static void become_ready(struct managers *managers)
{
	stop_checking(managers);
	managers->is_ready = true;
	server_ready(managers->server);
}

static void check_last_service(struct managers *managers)
{
	struct server *server = managers->server;
	uint8_t mad[MAD_IB_SIZE];

	if (managers->has_answered || !program_of(server)->make_last_probe ||
	    !program_of(server)->make_last_probe(server, mad) ||
	    monotonic_ns() > managers->sa_answered_ns + LAST_SERVICE_NS) {
		become_ready(managers);
		return;
	}
	probe(managers, mad);
	timer_start(&server->service.timers, &managers->check,
	            monotonic_ns() + LAST_CHECK_PERIOD_NS);
}

static void check(struct timer *timer)
{
	uint8_t mad[MAD_IB_SIZE];
	struct managers *managers = container_of(timer, struct managers, check);
	struct server *server = managers->server;
	uint64_t now_ns;

	if (managers->sa_answered_ns) {
		check_last_service(managers);
		return;
	}
	if (has_stalled(managers)) {
		error_set(server->error, "%s did not bring the fabric up",
		          program_of(server)->title);
		if (!all_active(managers))
			error_append(server->error, ": %s is not Active",
			             port_label(server->fabric,
			                        &server->fabric->ports[managers->first_inactive])
			                     .text);
		give_up(managers);
		return;
	}
	/* A manager ignores its SA until the sweep is quite over. */
	mad_init(mad, CLASS_SA, first(managers)->port->is_opa ? MAD_OPA_VERSION : SA_CLASS_VERSION,
	         METHOD_GET, ATTR_CLASS_PORT_INFO, 0);
	if (all_active(managers))
		probe(managers, mad);
	now_ns = monotonic_ns();
	timer_start(&server->service.timers, timer,
	            now_ns + MAX(CHECK_PERIOD_NS, (now_ns - managers->started_ns) / CHECK_SHARE));
}

static void explain_early_end(struct managers *managers, int status)
{
	struct server *server = managers->server;

	if (!status && all_active(managers)) {
		become_ready(managers); /* as with --once */
	} else if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_NOT_FOUND) {
		error_set(server->error,
		          "%s is not in PATH or the sbin folders; scripts/setup tools unpacks it "
		          "without starting its service",
		          program_of(server)->package);
		server_fail(server);
	} else {
		error_set(server->error, "%s ended before the fabric was up",
		          program_of(server)->title);
		give_up(managers);
	}
}

static void on_child_ended(evutil_socket_t signal, short what, void *context)
{
	struct managers *managers = context;
	int status;

	(void)signal, (void)what;
	array_for_each(manager, &managers->list) {
		if (!(*manager)->pid || waitpid((*manager)->pid, &status, WNOHANG) <= 0)
			continue;
		(*manager)->pid = 0;
		journal_note(&managers->server->journal, "manager",
		             format(WIFEXITED(status) ? "%s exited with status %d"
		                                      : "%s died of signal %d",
		                    managers->server->options->manager->name,
		                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status)));
		if (!managers->is_ready && !(*manager)->is_standby)
			explain_early_end(managers, status);
	}
}

void real_manager_start(struct server *server)
{
	const struct host *host = lookup_host(server->fabric, NULL, server->error);
	struct managers *managers = server->manager = NEW(struct managers, 1);

	*managers = (struct managers){
		.server = server,
		.working_folder = getcwd(NULL, 0),
		.child_ended = evsignal_new(server->events, SIGCHLD, on_child_ended, managers),
		.check.expired = check,
		.probe.deliver = on_probe_answer,
		.started_ns = monotonic_ns(),
		.quiet_since_ns = monotonic_ns(),
	};
	event_add(managers->child_ended, NULL);
	if (!host || !real_manager_add(server, host, server->error)) {
		server_fail(server);
		return;
	}
	islands_find(server->fabric, &managers->islands);
	mad_file_open(&managers->probe, &server->service, first(managers)->port);
	mad_file_register(&managers->probe,
	                  &(struct ib_user_mad_reg_req2){ .qpn = QP_GSI, .rmpp_version = 1 });
	timer_start(&server->service.timers, &managers->check, monotonic_ns() + CHECK_PERIOD_NS);
}

void real_manager_stop(struct server *server)
{
	struct managers *managers = server->manager;

	array_for_each(manager, &managers->list) {
		if ((*manager)->pid)
			end_at_once(*manager);
		free((*manager)->folder);
		free((*manager)->log);
		free((*manager)->output);
		free(*manager);
	}
	stop_checking(managers);
	islands_free(&managers->islands);
	event_free(managers->child_ended);
	free(managers->list.items);
	free(managers->working_folder);
	free(managers);
}

void real_manager_follow_power(struct server *server, const struct node *node)
{
	struct managers *managers = server->manager;

	array_for_each(entry, &managers->list) {
		struct real_manager *manager = *entry;

		if (port_node(server->fabric, manager->port) != node)
			continue;
		if (manager->has_lost_power)
			spawn(managers, manager);
		manager->has_lost_power = node->faults.is_off && manager->pid;
		if (manager->has_lost_power)
			end_at_once(manager);
	}
}

/* Of the first that still runs. */
void real_manager_describe(const struct server *server, struct manager_status *status)
{
	const struct managers *managers = server->manager;
	const struct real_manager *shown = first(managers);

	array_for_each(manager, &managers->list)
		shown = shown->pid || !(*manager)->pid ? shown : *manager;
	*status = (struct manager_status){
		.state = !shown->pid          ? "exited"
		         : managers->is_ready ? "running"
		                              : "starting",
		.log = shown->log,
		.pid = shown->pid,
	};
	array_for_each(manager, &managers->list)
		status->is_starting |=
			(*manager)->pid && (*manager)->port->state != PORT_DOWN &&
			!(port_end(server->fabric, (*manager)->port)->capabilities & CAP_IS_SM);
}

#include "server/server.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "server/connection.h"
#include "server/folder_watch.h"
#include "server/netlink.h"
#include "server/queue.h"
#include "server/umad_client.h"
#include "server/verbs_census.h"

static const int signals[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP };

static void on_started(struct management *management, bool is_up)
{
	struct server *server = container_of(management, struct server, emulator.management);

	if (!is_up) {
		server_fail(server);
		return;
	}
	journal_open(&server->emulator.sim.journal, server->fabric);
	if (server->was_ready) {
		journal_note(&server->emulator.sim.journal, "command", format("reset"));
		return;
	}
	server->was_ready = true;
	if (server->options->on_ready(server->options, management->warning.message))
		return;
	if (server->starter)
		event_del(server->starter);
	folder_watch_start(server);
}

/* A node that is switched off loses its open files, and an interface follows its port. */
static void follow_ports(struct observer *observer, const struct port *port, enum port_event event)
{
	struct server *server = container_of(observer, struct server, observer);
	const struct node *node = port_node(server->fabric, port);

	if (event == EVENT_POWER && node->faults.is_off)
		connections_close_at(server, node);
	if (event == EVENT_PORT_ACTIVE || event == EVENT_LINK_DOWN)
		route_netlink_announce(server, port);
	if (event == EVENT_POWER)
		for_each_end_port_of(each, server->fabric, node)
			route_netlink_announce(server, each);
}

static void on_child_ended(evutil_socket_t, short, void *context)
{
	struct server *server = context;

	if (server->options->manager.kind->reap && !server->emulator.management.is_stopped)
		server->options->manager.kind->reap(&server->emulator.management);
}

void server_fail(struct server *server)
{
	server->stopping = server->failed = true;
}

static void on_stop(evutil_socket_t, short, void *server)
{
	((struct server *)server)->stopping = true;
}

static void on_alarm(evutil_socket_t, short, void *server)
{
	((struct server *)server)->alarm_ns = TIMER_NEVER;
}

/* An alarm that rings early does no harm, so one that is set only ever moves earlier. */
static void set_alarm(struct server *server, uint64_t deadline_ns)
{
	uint64_t now_ns, wait_ns, wait_us;

	if (deadline_ns >= server->alarm_ns)
		return;
	now_ns = fabric_now_ns(server->fabric);
	wait_ns = slowdown_span(&server->fabric->image->slowdown,
	                        deadline_ns - MIN(now_ns, deadline_ns));
	wait_us = wait_ns / NS_PER_US + (wait_ns % NS_PER_US != 0);
	evtimer_add(server->alarm,
	            (&(struct timeval){ (time_t)(wait_us / 1000000), (long)(wait_us % 1000000) }));
	server->alarm_ns = deadline_ns;
}

void server_poll(struct server *server, uint64_t deadline_ns)
{
	struct sim *sim = &server->emulator.sim;
	bool is_busy;

	server->is_polling = true;
	server->events_served += server->busy_clients != nullptr;
	is_busy = umad_clients_serve(server);
	/* What has just been served may have started timers. */
	deadline_ns = MIN(deadline_ns, timer_queue_next_ns(&sim->timers));
	if (!server->fabric->task.is_yielding)
		deadline_ns = MIN(deadline_ns, timer_queue_next_ns(&sim->task_timers));
	if (deadline_ns)
		set_alarm(server, deadline_ns);
	if (!server->stopping)
		event_base_loop(server->events, is_busy || !deadline_ns
		                                        ? EVLOOP_ONCE | EVLOOP_NONBLOCK
		                                        : EVLOOP_ONCE);
	server->is_polling = false;
}

static void loop(struct server *server)
{
	/* Otherwise malloc would merge all the pieces of a long result at once, for half a second.
	 */
	mallopt(M_MXFAST, 0);
	server->fabric->task = (struct task){ queue_yield, server };
	while (!server->stopping)
		server_poll(server, queue_run(server) ? 0 : TIMER_NEVER);
	server->fabric->task = (struct task){};
}

/* Each open umad file takes two descriptors. */
static void allow_many_descriptors(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static struct event *watch(struct server *server, int fd, short what, event_callback_fn callback)
{
	struct event *event =
		event_new(server->events, fd, (short)(what | EV_PERSIST), callback, server);

	event_add(event, nullptr);
	return event;
}

static void emulate(struct server *server, struct error *error)
{
	const struct server_options *options = server->options;
	struct emulator *emulator = &server->emulator;
	/* A reset starts a real manager again, by when the server has left the user's folder. */
	char *working_folder = realpath(options->manager.folder ?: ".", nullptr);

	*emulator = (struct emulator){
		.management = { options->manager, &emulator->sim, options->name,
		                server->folder->path, on_started, error },
		.topology = options->topology,
		.activity = options->activity,
		.starts_on_first_node = options->starts_on_first_node,
		.list_clients = connections_list_or_drop,
		.list_connections = connections_of_programs,
		.evict_managers = issm_evict,
	};
	emulator->management.options.folder = working_folder;
	fabric_image(server->fabric)->slowdown = slowdown_start(MAX(options->slowdown, 1));
	fabric_pack(&emulator->initial, server->fabric);
	sim_init(&emulator->sim, server->fabric);
	emulator->sim.cm.resend_ns = options->cm_timeout_ns;
	verbs_clients_init(server);
	traffic_init(&emulator->traffic, &emulator->sim.timeline);
	server->observer.notify = follow_ports;
	fabric_observe(server->fabric, &server->observer);
	emulator_start(emulator);
	allow_many_descriptors();

	loop(server);

	captures_finish(server);
	emulator_stop(emulator);
	fabric_image(server->fabric)->server_tid = 0;
	connections_close_all(server);
	fabric_unobserve(server->fabric, &server->observer);
	verbs_clients_free(server);
	traffic_free(&emulator->traffic);
	sim_free(&emulator->sim);
	packed_fabric_free(&emulator->initial);
	free(working_folder);
}

static void serve(struct server *server, int socket, struct error *error)
{
	struct event *watches[ARRAY_SIZE(signals)];
	int door = geteuid() ? -1 : door_open(server->folder->fd, &server->door_key);

	for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
		watches[i] = watch(server, signals[i], EV_SIGNAL, i ? on_stop : on_child_ended);
	server->listener = watch(server, socket, EV_READ, connections_accept);
	if (door >= 0)
		server->door = watch(server, door, EV_READ, connections_answer_door);
	server->alarm = evtimer_new(server->events, on_alarm, server);
	if (server->options->starter_fd >= 0)
		server->starter = watch(server, server->options->starter_fd, EV_READ, on_stop);
	emulate(server, error);
	for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
		event_free(watches[i]);
	folder_watch_stop(server);
	event_free(server->listener);
	if (door >= 0) {
		event_free(server->door);
		close(door);
	}
	event_free(server->alarm);
	if (server->starter)
		event_free(server->starter);
}

bool server_run(struct fabric *fabric, struct folder *folder, const struct server_options *options,
                struct error *error)
{
	struct server server = {
		.options = options,
		.fabric = fabric,
		.folder = folder,
		.alarm_ns = TIMER_NEVER,
		.ports.fabric = fabric,
	};
	int failure = fabric_serve(fabric);
	int socket = failure ? failure : socket_listen(folder->fd);

	if (socket < 0)
		return error_set(error, "cannot serve in %s: %s", folder->path, strerror(-socket));
	server.events = event_base_new();
	if (!server.events) {
		close(socket);
		return error_set(error, "cannot make an event loop: %s", strerror(errno));
	}
	serve(&server, socket, error);
	ports_free(&server.ports);
	event_base_free(server.events);
	close(socket);
	return !server.failed;
}

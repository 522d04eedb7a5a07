#include "server/server.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "manager/routing/ethernet.h"
#include "server/connection.h"
#include "server/folder_watch.h"
#include "server/umad_client.h"
#include "server/verbs_client.h"
#include "sim/flap.h"

static const int stop_signals[] = { SIGTERM, SIGINT, SIGHUP };

const struct manager_kind no_manager = { .name = "none", .start = server_ready };

const struct manager_kind *manager_by_name(const char *name)
{
	static const struct manager_kind *const kinds[] = { &builtin_manager, &opensm_manager,
		                                            &opafm_manager, &no_manager };

	for (unsigned i = 0; i < ARRAY_SIZE(kinds); i++)
		if (!strcmp(kinds[i]->name, name))
			return kinds[i];
	return NULL;
}

struct manager_status server_manager_status(const struct server *server)
{
	struct manager_status status = { 0 };

	if (server->options->manager->describe)
		server->options->manager->describe(server, &status);
	return status;
}

void server_ready(struct server *server)
{
	journal_open(&server->journal, server->fabric);
	if (server->options->on_ready(server->options, server->warning.message))
		return;
	if (server->starter)
		event_del(server->starter);
	folder_watch_start(server);
}

void server_fail(struct server *server)
{
	server->stopping = server->failed = true;
}

static void on_stop(evutil_socket_t fd, short what, void *server)
{
	(void)fd, (void)what;
	((struct server *)server)->stopping = true;
}

static void on_alarm(evutil_socket_t fd, short what, void *server)
{
	(void)fd, (void)what;
	((struct server *)server)->alarm_ns = TIMER_NEVER;
}

/* An alarm that rings early does no harm, so one that is set is only ever moved forward. */
static void set_alarm(struct server *server, uint64_t deadline_ns)
{
	uint64_t now_ns, wait_us;

	if (deadline_ns >= server->alarm_ns)
		return;
	now_ns = monotonic_ns();
	wait_us = DIV_ROUND_UP(deadline_ns - MIN(now_ns, deadline_ns), NS_PER_US);
	evtimer_add(server->alarm,
	            (&(struct timeval){ (time_t)(wait_us / 1000000), (long)(wait_us % 1000000) }));
	server->alarm_ns = deadline_ns;
}

static void loop(struct server *server)
{
	while (!server->stopping) {
		bool busy;

		mad_service_run(&server->service);
		busy = umad_clients_serve(server);
		set_alarm(server, timer_queue_next_ns(&server->service.timers));
		if (!server->stopping)
			event_base_loop(server->events,
			                busy ? EVLOOP_ONCE | EVLOOP_NONBLOCK : EVLOOP_ONCE);
	}
}

/* Each open umad file takes two. */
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

	event_add(event, NULL);
	return event;
}

static void serve(struct server *server, int socket)
{
	const struct server_options *options = server->options;
	struct event *signals[ARRAY_SIZE(stop_signals)];

	for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
		signals[i] = watch(server, stop_signals[i], EV_SIGNAL, on_stop);
	server->listener = watch(server, socket, EV_READ, connections_accept);
	server->alarm = evtimer_new(server->events, on_alarm, server);
	if (options->starter_fd >= 0)
		server->starter = watch(server, options->starter_fd, EV_READ, on_stop);
	mad_service_init(&server->service, server->fabric);
	verbs_clients_init(server);
	training_init(&server->training, server->fabric, &server->service.timers);
	timeline_init(&server->timeline, server->fabric, &server->service.timers);
	sampling_init(&server->sampling, &server->timeline);
	traffic_init(&server->traffic, &server->timeline, options->seed);
	server->fabric->random = (struct random){ ~options->seed };

	/* Ethernet's nodes are all, or the last. */
	if (node_is_ethernet(&server->fabric->nodes[server->fabric->size.nodes - 1]))
		server->ethernet = ethernet_start(server->fabric, &server->service.timers);
	options->manager->start(server);
	allow_many_descriptors();
	loop(server);
	captures_finish(server);
	journal_close(&server->journal);
	flaps_stop_all(server);
	if (server->ethernet)
		ethernet_stop(server->ethernet);
	if (options->manager->stop)
		options->manager->stop(server);

	server->fabric->image->server_tid = 0;
	connections_close_all(server);
	verbs_clients_free(server);
	traffic_free(&server->traffic);
	sampling_free(&server->sampling);
	timeline_free(&server->timeline);
	training_free(&server->training);
	mad_service_free(&server->service);
	for (unsigned i = 0; i < ARRAY_SIZE(signals); i++)
		event_free(signals[i]);
	folder_watch_stop(server);
	event_free(server->listener);
	event_free(server->alarm);
	if (server->starter)
		event_free(server->starter);
}

bool server_run(struct fabric *fabric, struct folder *folder, const struct server_options *options,
                struct error *error)
{
	struct server server = { .options = options,
		                 .fabric = fabric,
		                 .folder = folder,
		                 .alarm_ns = TIMER_NEVER,
		                 .error = error };
	int failure = fabric_serve(fabric);
	int socket = failure ? failure : socket_listen(folder->fd);

	if (socket < 0)
		return error_set(error, "cannot serve in %s: %s", folder->path, strerror(-socket));
	server.events = event_base_new();
	if (!server.events) {
		close(socket);
		return error_set(error, "cannot make an event loop: %s", strerror(errno));
	}
	server.has_host_folder = NEW(bool, fabric->size.hosts);
	serve(&server, socket);
	free(server.has_host_folder);
	event_base_free(server.events);
	close(socket);
	return !server.failed;
}

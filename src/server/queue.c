#include "server/queue.h"

#include <utlist.h>

#include "base/clock.h"

/* A task runs for a slice. Programs then have up to as long, if requests keep coming. */
#define SLICE_NS       (10 * NS_PER_MS)
#define FIRST_SLICE_NS (20 * NS_PER_MS)
#define LINGER_NS      NS_PER_MS

#define PROGRESS_EVERY_NS (250 * NS_PER_MS)

/* A caller has nothing more to say, so this is its end. */
static void on_hang_up(struct connection *connection)
{
	struct server *server = connection->server;

	if (!connection->queued.is_being_served) {
		connection_close(connection);
		return;
	}
	event_del(connection->readable);
	server->fabric->task.is_given_up |= connection->queued.moment == BETWEEN_TASKS;
}

void queue_add(struct connection *connection, enum moment moment,
               void (*serve)(struct connection *connection))
{
	connection->queued.moment = moment;
	connection->queued.serve = serve;
	connection->on_readable = on_hang_up;
	DL_APPEND2(connection->server->queue, connection, queued.prev, queued.next);
}

void queue_remove(struct connection *connection)
{
	if (connection->queued.prev)
		DL_DELETE2(connection->server->queue, connection, queued.prev, queued.next);
	connection->queued.prev = nullptr;
	json_decref(connection->queued.request);
	connection->queued.request = nullptr;
}

/* It returns false if no call can be answered at this moment. */
static bool serve_first(struct server *server, enum moment moment)
{
	struct connection *connection = server->queue;

	while (connection &&
	       (connection->queued.is_being_served || connection->queued.moment < moment))
		connection = connection->queued.next;
	if (!connection)
		return false;
	connection->queued.is_being_served = true;
	/* A caller that has given up has told its user that nothing was done. */
	if (!connection_has_hung_up(connection))
		connection->queued.serve(connection);
	queue_remove(connection);
	if (connection->on_readable == on_hang_up)
		connection_close(connection);
	return true;
}

bool queue_run(struct server *server)
{
	struct task *task = &server->fabric->task;

	server->next_yield_ns = monotonic_ns() + FIRST_SLICE_NS;
	server->has_yielded = false;
	sim_run(&server->emulator.sim);
	if (server->queue) {
		sim_settle(&server->emulator.sim);
		serve_first(server, BETWEEN_TASKS);
		sim_run(&server->emulator.sim);
	}
	task_report(task, nullptr, 0, 0);
	task->is_given_up = false;
	return server->queue;
}

static void tell_progress(struct server *server)
{
	struct error text = emulator_progress(&server->emulator);
	struct connection *connection;

	server->next_progress_ns = monotonic_ns() + PROGRESS_EVERY_NS;
	/* A program that waits for a device does not know this message. */
	DL_FOREACH2(server->queue, connection, queued.next)
		if (!connection->port && *text.message)
			message_send(connection->fd,
			             &(struct message){ CALL_PROGRESS, 0, text.message,
			                                strlen(text.message) });
}

static void serve_programs(struct server *server)
{
	struct fabric *fabric = server->fabric;
	uint64_t end_ns = monotonic_ns() + SLICE_NS, deadline_ns = 0, served;

	do {
		served = server->events_served;
		server_poll(server, deadline_ns);
		deadline_ns = MIN(sim_serve(&server->emulator.sim),
		                  fabric_now_ns(fabric) + fabric_real_span(fabric, LINGER_NS));
	} while (server->events_served != served && monotonic_ns() < end_ns);
}

void queue_yield(struct task *task, bool is_at_rest)
{
	struct server *server = task->owner;
	struct fabric *fabric = server->fabric;
	unsigned depth = fabric->write_depth;

	/* The event loop cannot be entered twice. */
	if (server->is_polling)
		return;
	if (monotonic_ns() >= server->next_yield_ns) {
		while (fabric->write_depth)
			fabric_write_end(fabric);
		server->has_yielded = task->is_yielding = true;
		serve_programs(server);
		while (serve_first(server, AT_ANY_YIELD))
			;
		task->is_yielding = false;
		task->is_given_up |= server->stopping;
		if (monotonic_ns() >= server->next_progress_ns)
			tell_progress(server);
		while (fabric->write_depth < depth)
			fabric_write_begin(fabric);
		server->next_yield_ns = monotonic_ns() + SLICE_NS;
	}
	/* Brief work is over before a look is taken, so that the look is the same on each run. */
	if (is_at_rest && server->has_yielded)
		serve_first(server, AT_REST);
}

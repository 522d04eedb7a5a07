#include "server/connection.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "server/cm_client.h"
#include "server/queue.h"
#include "server/umad_client.h"
#include "server/verbs_client.h"

void answer(int socket, int32_t value, int fd)
{
	message_send(socket, &(struct message){ .call = CALL_ANSWER,
	                                        .value = value,
	                                        .fds = { fd },
	                                        .fd_count = fd >= 0 });
}

void connection_close(struct connection *connection)
{
	struct server *server = connection->server;

	if (connection->on_close)
		connection->on_close(connection);
	queue_remove(connection);
	event_free(connection->readable);
	close(connection->fd);
	DL_DELETE(server->connections, connection);
	free(connection);
	event_add(server->listener, nullptr);
}

void connections_close_all(struct server *server)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(server->connections, connection, next)
		connection_close(connection);
}

void connections_drain(struct server *server)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(server->connections, connection, next)
		if (connection->drain)
			connection->drain(connection);
	mad_service_flush(&server->emulator.sim.service);
}

void connections_close_at(struct server *server, const struct node *node)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(server->connections, connection, next)
		if (connection->port && port_node(server->fabric, connection->port) == node)
			connection_close(connection);
}

bool connection_has_hung_up(const struct connection *connection)
{
	return poll(&(struct pollfd){ .fd = connection->fd }, 1, 0) > 0;
}

void connections_reap(struct connection *asker)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(asker->server->connections, connection, next)
		if (connection != asker && connection->port == asker->port &&
		    connection_has_hung_up(connection))
			connection_close(connection);
}

static void attach(struct connection *connection)
{
	const struct fabric *fabric = connection->server->fabric;

	message_send(connection->fd,
	             &(struct message){ .call = CALL_ANSWER,
	                                .fds = { fabric->image_fd, fabric->tally_fd },
	                                .fd_count = 2 });
}

static int serve_port_call(struct connection *connection, const struct message *call)
{
	struct ports *ports = &connection->server->ports;
	struct binding binding;

	if (call->body_size != sizeof(binding) || (call->call == CALL_BIND && !call->fd_count))
		return -EINVAL;
	memcpy(&binding, call->body, sizeof(binding));
	if (call->call == CALL_FIND_PORT)
		return ports_find(ports, call->value, call->fd_count ? call->fds[0] : -1, binding);
	return connection->came_by_door && binding.endpoint.port &&
	                       binding.endpoint.port < IPPORT_RESERVED
	               ? -EACCES
	               : ports_bind(ports, call->value, call->fds[0], binding);
}

static void serve_host(struct connection *connection, struct message *call)
{
	const struct fabric *fabric = connection->server->fabric;
	int result = -ENODEV;

	if ((uint32_t)call->value < fabric->size.hosts) {
		connection->host = &fabric->hosts[call->value];
		if (call->call == CALL_OPEN_NETLINK) {
			netlink_open(connection, call);
			return;
		}
		if (call->call == CALL_OPEN_CM) {
			cm_client_open(connection, call);
			return;
		}
		result = serve_port_call(connection, call);
	}
	/* Once the program has its answer, its close must be the socket's last. */
	message_close_fds(call);
	answer(connection->fd, result, -1);
}

static void open_device(struct connection *connection, const struct message *call)
{
	struct fabric *fabric = connection->server->fabric;
	uint32_t port = call->value;

	if (port >= fabric->size.ports || port_is_external(fabric, &fabric->ports[port]) ||
	    port_node(fabric, &fabric->ports[port])->faults.is_off) {
		answer(connection->fd, -ENODEV, -1);
		return;
	}
	connection->port = &fabric->ports[port];
	if (call->call == CALL_OPEN_UMAD)
		umad_client_open(connection);
	else if (call->call == CALL_OPEN_VERBS)
		verbs_client_open(connection);
	else if (call->call == CALL_OPEN_DESCRIPTION)
		description_open(connection);
	else if (call->call == CALL_MAILBOX)
		mailbox_serve(connection, call);
	else
		/* The built-in manager cannot step aside in the middle of a sweep. */
		queue_add(connection, BETWEEN_TASKS,
		          call->call == CALL_OPEN_ISSM ? issm_open : issm_try);
}

json_t *connections_list_or_drop(struct emulator *emulator, uint64_t dropped)
{
	struct server *server = container_of(emulator, struct server, emulator);
	struct connection *connection, *next;
	json_t *list = json_array();

	DL_FOREACH_SAFE(server->connections, connection, next) {
		if (!connection->umad)
			continue;
		json_array_append_new(list, json_pack("{s:i, s:o}", "pid",
		                                      socket_peer(connection->fd).pid, "port",
		                                      port_json(server->fabric, connection->port)));
		if (json_array_size(list) - 1 == dropped)
			connection_close(connection);
	}
	return list;
}

static void take_first_call(struct connection *connection)
{
	char body[MESSAGE_MAX_BODY + 1];
	struct message call;
	int failure = message_receive(connection->fd, &call, body, MSG_DONTWAIT);

	if (failure == -EAGAIN)
		return;
	switch (failure ? CALL_ANSWER : call.call) {
	case CALL_OPERATION:
		if (call.fd_count == 1 && !connection->came_by_door)
			operation_enqueue(connection, call.fds[0]);
		break;
	case CALL_SNAPSHOT:
		if (!connection->came_by_door)
			queue_add(connection, AT_REST, snapshot_serve);
		break;
	case CALL_ATTACH:
		attach(connection);
		break;
	case CALL_SYNC:
		answer(connection->fd, 0, -1);
		break;
	case CALL_OPEN_CM:
	case CALL_OPEN_NETLINK:
	case CALL_BIND:
	case CALL_FIND_PORT:
		serve_host(connection, &call);
		break;
	case CALL_CAPTURE:
		capture_open(connection, call.value);
		break;
	case CALL_OPEN_VERBS:
	case CALL_OPEN_UMAD:
	case CALL_OPEN_ISSM:
	case CALL_TRY_ISSM:
	case CALL_OPEN_DESCRIPTION:
	case CALL_MAILBOX:
		open_device(connection, &call);
		break;
	default:
		break;
	}
	message_close_fds(&call);
	if (!connection->on_readable)
		connection_close(connection);
}

static void on_readable(evutil_socket_t, short, void *context)
{
	struct connection *connection = context;

	connection->server->events_served++;
	if (connection->on_readable)
		connection->on_readable(connection);
	else
		take_first_call(connection);
}

static struct connection *connection_add(struct server *server, int fd)
{
	struct connection *connection = NEW(struct connection, 1);

	server->events_served++;
	connection->server = server;
	connection->fd = fd;
	connection->readable =
		event_new(server->events, fd, EV_READ | EV_PERSIST, on_readable, connection);
	event_add(connection->readable, nullptr);
	DL_APPEND(server->connections, connection);
	return connection;
}

void connections_accept(evutil_socket_t socket, short, void *context)
{
	struct server *server = context;
	int fd = accept4(socket, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);

	/* Callers that wait are served when a connection closes. */
	if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
		event_del(server->listener);
		journal_note_failure(&server->emulator.sim.journal,
		                     format("programs have had to wait, since the server was out "
		                            "of descriptors; raise `ulimit -Hn`"));
	}
	if (fd >= 0)
		connection_add(server, fd);
}

void connections_answer_door(evutil_socket_t door, short, void *context)
{
	struct server *server = context;
	int fd = door_answer(door, &server->door_key);

	if (fd >= 0) {
		evutil_make_socket_nonblocking(fd);
		connection_add(server, fd)->came_by_door = true;
	}
}

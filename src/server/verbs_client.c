#include "server/verbs_client.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/shared.h"
#include "ipc/pipe.h"
#include "server/reserve.h"
#include "server/verbs_demand.h"
#include "traffic/open_rates.h"

#define MESSAGES_PER_TURN 1024

struct adapter_clients {
	struct verbs_client *list;
	unsigned last_slot;
};

static struct verbs_client *client_at(const struct server *server, struct context_address address)
{
	struct verbs_client *client = nullptr;

	if (server->verbs_at && address.node < server->fabric->size.nodes)
		DL_SEARCH_SCALAR(server->verbs_at[address.node].list, client, slot, address.slot);
	return client && client->has_joined ? client : nullptr;
}

static int verbs_event(enum port_event event)
{
	switch (event) {
	case EVENT_PORT_ACTIVE:
		return IBV_EVENT_PORT_ACTIVE;
	case EVENT_LINK_DOWN:
		return IBV_EVENT_PORT_ERR;
	case EVENT_LID_CHANGE:
		return IBV_EVENT_LID_CHANGE;
	case EVENT_PKEY_CHANGE:
		return IBV_EVENT_PKEY_CHANGE;
	case EVENT_SM_CHANGE:
		return IBV_EVENT_SM_CHANGE;
	case EVENT_CLIENT_REREGISTER:
		return IBV_EVENT_CLIENT_REREGISTER;
	case EVENT_GID_CHANGE:
		return IBV_EVENT_GID_CHANGE;
	default:
		return -1;
	}
}

/* A program that leaves some hundreds of events unread loses the later ones. */
static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct server *server = container_of(observer, struct server, verbs_observer);
	struct ib_uverbs_async_event_desc record = { port->number, verbs_event(event) };
	struct verbs_client *client;

	if (event == EVENT_LINK_DOWN && !port->fell_from_active &&
	    port_has(server->fabric, port, TRAIT_FEW_EVENTS))
		return;
	DL_FOREACH(server->verbs_at[port->node].list, client) {
		if (verbs_event(event) >= 0)
			send(client->events, &record, sizeof(record), MSG_DONTWAIT | MSG_NOSIGNAL);
		else if (event == EVENT_SL_REMAPPED && client->has_joined)
			message_send(client->connection->fd, &(struct message){ CALL_RECHECK });
	}
}

void verbs_clients_deliver(struct server *server, const struct walk *walk,
                           const struct frame *frame)
{
	struct {
		struct delivery delivery;
		uint8_t payload[FRAME_MAX_PAYLOAD];
	} body = { delivery_of(walk, frame) };
	struct message message = { CALL_DELIVER, .body = &body,
		                   .body_size = sizeof(body.delivery) + frame->packet.length };
	uint32_t qp = frame->packet.destination_qp;
	struct verbs_client *client;

	if (!server->verbs_at)
		return;
	memcpy(body.payload, frame->packet.payload, frame->packet.length);
	DL_FOREACH(server->verbs_at[walk->port->node].list, client)
		if (client->has_joined &&
		    (qp == QP_MULTICAST || qp >> QP_INDEX_BITS == client->slot) &&
		    message_send(client->connection->fd, &message))
			port_count(server->fabric,
			           port_peer(server->fabric, walk->port) ?: walk->port,
			           CTR_HEAD_OF_QUEUE_DISCARDS, 1);
}

static void pass_on(struct mad_service *service, const struct walk *walk,
                    const struct packet *packet)
{
	struct frame frame = frame_of_mad(packet);

	verbs_clients_deliver(container_of(service, struct server, emulator.sim.service), walk,
	                      &frame);
}

/* The asker and the context that it names each get an end of a new pipe. */
static void introduce(const struct server *server, const struct message *call)
{
	const struct verbs_client *target =
		call->body_size == sizeof(struct context_address)
			? client_at(server, *(const struct context_address *)call->body)
			: nullptr;
	struct message message = { .call = CALL_ANSWER, .fd_count = 2 };
	struct pipe *pipe;
	int ends[2];

	message.fds[0] =
		target ? shared_create("fauxfab-pipe", sizeof(*pipe), SHARED_WRITE, (void **)&pipe)
		       : -1;
	if (message.fds[0] < 0) {
		answer(call->fds[0], -ECONNREFUSED, -1);
		return;
	}
	munmap(pipe, sizeof(*pipe));
	if (!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) {
		message.fds[1] = ends[0];
		message.value = message_send(target->connection->fd, &message);
		message.fds[1] = ends[1];
		message_send(call->fds[0], &message);
		close(ends[0]);
		close(ends[1]);
	}
	close(message.fds[0]);
}

/* Only a memfd has seals, and reading anything else might hold the server up. */
static void keep_census(struct verbs_client *client, int file)
{
	if (client->census < 0 && fcntl(file, F_GET_SEALS) >= 0 && reserve_is_whole(file))
		client->census = fcntl(file, F_DUPFD_CLOEXEC, 0);
}

const struct verbs_client *verbs_clients_at(const struct server *server, const struct node *node)
{
	return server->verbs_at ? server->verbs_at[node_index(server->fabric, node)].list : nullptr;
}

static void on_readable(struct connection *connection)
{
	struct server *server = connection->server;
	uint64_t body[MESSAGE_MAX_BODY / 8 + 1];
	struct message call;
	int failure = 0;

	for (unsigned i = 0; i < MESSAGES_PER_TURN; i++) {
		failure = message_receive(connection->fd, &call, body, MSG_DONTWAIT);
		if (failure)
			break;
		if (call.call == CALL_REPORT) {
			verbs_report(server, port_node(server->fabric, connection->port), body,
			             call.body_size);
		} else if (call.call == CALL_DEMAND) {
			verbs_demand(connection->verbs, body, call.body_size);
		} else if (call.call == CALL_CONNECT && call.fd_count == 1) {
			introduce(server, &call);
		} else if (call.call == CALL_JOIN && call.fd_count == 1) {
			connection->verbs->has_joined = true;
			answer(call.fds[0], 0, connection->verbs->events);
		} else if (call.call == CALL_CENSUS && call.fd_count == 1) {
			keep_census(connection->verbs, call.fds[0]);
		}
		message_close_fds(&call);
	}
	if (failure && failure != -EAGAIN)
		connection_close(connection);
}

static void on_close(struct connection *connection)
{
	struct verbs_client *client = connection->verbs;

	/* A context that has joined notices by itself. */
	if (!client->has_joined)
		send(client->events,
		     &(struct ib_uverbs_async_event_desc){ 0, IBV_EVENT_DEVICE_FATAL },
		     sizeof(struct ib_uverbs_async_event_desc), MSG_DONTWAIT | MSG_NOSIGNAL);
	verbs_demands_end(client);
	DL_DELETE(connection->server->verbs_at[connection->port->node].list, client);
	close(client->events);
	if (client->census >= 0)
		close(client->census);
	free(client);
}

/* Slots go round, so a packet for an ended program finds nobody. It returns 0 if all are taken. */
static unsigned choose_slot(struct adapter_clients *adapter)
{
	for (unsigned tries = 1; tries < CONTEXT_SLOTS; tries++) {
		const struct verbs_client *holder;

		adapter->last_slot = adapter->last_slot % (CONTEXT_SLOTS - 1) + 1;
		DL_SEARCH_SCALAR(adapter->list, holder, slot, adapter->last_slot);
		if (!holder)
			return adapter->last_slot;
	}
	return 0;
}

static void start_serving(struct server *server)
{
	server->verbs_at = NEW(struct adapter_clients, server->fabric->size.nodes);
	server->verbs_observer.notify = notify;
	fabric_observe(server->fabric, &server->verbs_observer);
	fabric_write_begin(server->fabric);
	fabric_image(server->fabric)->has_verbs = true;
	open_rates_publish(&server->emulator.traffic.network);
	fabric_write_end(server->fabric);
}

void verbs_client_open(struct connection *connection)
{
	struct server *server = connection->server;
	struct adapter_clients *adapter;
	unsigned slot;
	int ends[2];

	if (reserve_refuses(connection))
		return;
	if (!server->verbs_at)
		start_serving(server);
	adapter = &server->verbs_at[connection->port->node];
	slot = choose_slot(adapter);
	if (!slot || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		answer(connection->fd, -ENOMEM, -1);
		return;
	}
	connection->verbs = NEW(struct verbs_client, 1);
	*connection->verbs = (struct verbs_client){ .connection = connection,
		                                    .pid = socket_peer(connection->fd).pid,
		                                    .slot = slot,
		                                    .events = ends[1],
		                                    .census = -1 };
	connection->on_readable = connection->drain = on_readable;
	connection->on_close = on_close;
	DL_APPEND(adapter->list, connection->verbs);
	/* Bursts of multicasts need as large a buffer as the system allows. */
	setsockopt(connection->fd, SOL_SOCKET, SO_SNDBUF, &(int){ INT32_MAX / 2 }, sizeof(int));
	answer(connection->fd, (int32_t)slot, ends[0]);
	close(ends[0]);
}

void verbs_clients_init(struct server *server)
{
	server->emulator.sim.service.pass_on = pass_on;
}

void verbs_clients_free(struct server *server)
{
	if (server->verbs_at)
		fabric_unobserve(server->fabric, &server->verbs_observer);
	free(server->verbs_at);
	server->verbs_at = nullptr;
}

/* Opening issm, writing node_desc, or setting a register changes a device. */
#include <errno.h>
#include <sys/socket.h>
#include <utlist.h>

#include "agent/vendor/space.h"
#include "model/link.h"
#include "server/connection.h"

static struct connection *issm_holder(const struct server *server, const struct port *port)
{
	struct connection *holder;

	LL_SEARCH_SCALAR2(server->issm_users, holder, port, port, next_issm);
	return holder;
}

static void set_is_sm(struct connection *connection, bool on)
{
	struct fabric *fabric = connection->server->fabric;

	fabric_write_begin(fabric);
	port_set_capability(fabric, connection->port, CAP_IS_SM, on);
	fabric_write_end(fabric);
}

static void issm_grant(struct connection *connection)
{
	const struct manager_kind *manager = connection->server->options->manager.kind;

	if (manager->step_aside)
		manager->step_aside(&connection->server->emulator.management);
	set_is_sm(connection, true);
	answer(connection->fd, 0, -1);
}

static void issm_close(struct connection *connection)
{
	struct server *server = connection->server;
	bool held = issm_holder(server, connection->port) == connection;
	struct connection *next;

	DL_DELETE2(server->issm_users, connection, prev_issm, next_issm);
	if (!held)
		return;
	set_is_sm(connection, false);
	next = issm_holder(server, connection->port);
	if (next)
		issm_grant(next);
}

/* It takes one write, cut to `size`, and returns 0 if there is none or the file is closed. */
static size_t take_write(struct connection *connection, char *text, size_t size)
{
	ssize_t length = recv(connection->fd, text, size, MSG_DONTWAIT);

	if (!length || (length < 0 && errno != EAGAIN))
		connection_close(connection);
	return MAX(length, 0);
}

static void issm_readable(struct connection *connection)
{
	take_write(connection, &(char){ 0 }, 1);
}

void issm_open(struct connection *connection)
{
	struct server *server = connection->server;

	if (issm_holder(server, connection->port))
		connections_reap(connection);
	connection->on_readable = issm_readable;
	connection->on_close = issm_close;
	DL_APPEND2(server->issm_users, connection, prev_issm, next_issm);
	if (issm_holder(server, connection->port) == connection)
		issm_grant(connection);
}

void issm_try(struct connection *connection)
{
	if (issm_holder(connection->server, connection->port))
		connections_reap(connection);
	if (issm_holder(connection->server, connection->port))
		answer(connection->fd, -EAGAIN, -1);
	else
		issm_open(connection);
}

static void description_readable(struct connection *connection)
{
	struct fabric *fabric = connection->server->fabric;
	struct node *node = port_node(fabric, connection->port);
	char text[DESCRIPTION_SIZE];
	size_t length = take_write(connection, text, sizeof(text));

	if (!length)
		return;
	fabric_write_begin(fabric);
	node_set_description(fabric, node, text, length);
	fabric_write_end(fabric);
}

void description_open(struct connection *connection)
{
	connection->on_readable = description_readable;
	answer(connection->fd, 0, -1);
}

void mailbox_serve(struct connection *connection, const struct message *call)
{
	struct fabric *fabric = connection->server->fabric;
	struct register_access access = { fabric, fabric, port_node(fabric, connection->port),
		                          connection->port };
	struct mailbox mailbox;

	if (call->body_size != sizeof(mailbox) || !node_has(access.node, TRAIT_MELLANOX)) {
		answer(connection->fd, -EINVAL, -1);
		return;
	}
	memcpy(&mailbox, call->body, sizeof(mailbox));
	fabric_write_begin(fabric);
	mailbox_run(access, &mailbox);
	fabric_write_end(fabric);
	message_send(connection->fd,
	             &(struct message){ CALL_ANSWER, 0, &mailbox, sizeof(mailbox) });
}

/* A manager has a umad file beside its issm, and would go on sweeping through that. */
void issm_evict(struct emulator *emulator)
{
	struct server *server = container_of(emulator, struct server, emulator);

	while (server->issm_users)
		connections_close_at(server, port_node(server->fabric, server->issm_users->port));
}

#include "server/cm_client.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd_ref.h"
#include "server/reserve.h"

struct cm_client {
	struct cm_file file;
	struct connection *connection;
	uint64_t inode; /* The program's end of the connection has it. */
	UT_hash_handle hh;
};

static void ring(struct cm_file *file)
{
	doorbell_ring(container_of(file, struct cm_client, file)->connection->fd);
}

static struct cm_client *client_by_descriptor(const struct server *server, int fd)
{
	uint64_t inode = fd_ref_of(fd).inode;
	struct cm_client *client;

	HASH_FIND(hh, server->cm_clients, &inode, sizeof(inode), client);
	return client;
}

/*
 * A command brings the program's end of the file that it may take events from. So that end can be
 * emptied here, and is unreadable by the time the command returns.
 */
static int run(struct cm_client *client, const struct message *call, union cm_response *response)
{
	struct cm_client *brought = client_by_descriptor(client->connection->server, call->fds[0]);
	int result;

	/* Linux lets no other process write, not even a child. */
	if (socket_peer(call->fds[1]).pid != client->file.pid)
		return -EACCES;
	result = cm_file_run(&client->file, call->body, brought ? &brought->file : nullptr,
	                     response);
	while (brought && !brought->file.events &&
	       recv(call->fds[0], &(char){ 0 }, 1, MSG_DONTWAIT) > 0)
		;
	return result;
}

static void on_readable(struct connection *connection)
{
	uint64_t body[MESSAGE_MAX_BODY / 8 + 1];
	union cm_response response;
	struct message call;
	int socket, result = message_receive(connection->fd, &call, body, MSG_DONTWAIT);

	if (result && result != -EAGAIN)
		connection_close(connection);
	if (result || call.call != CALL_CM_COMMAND || call.fd_count != 2 ||
	    call.body_size != sizeof(struct cm_command)) {
		message_close_fds(&call);
		return;
	}
	result = run(connection->cm, &call, &response);
	/* Once the program has its answer, its close must be the file's last. */
	socket = call.fds[--call.fd_count];
	message_close_fds(&call);
	message_send(socket, &(struct message){ CALL_ANSWER, result, &response, MAX(result, 0) });
	close(socket);
}

static void on_close(struct connection *connection)
{
	cm_file_close(&connection->cm->file);
	HASH_DEL(connection->server->cm_clients, connection->cm);
	free(connection->cm);
}

void cm_client_open(struct connection *connection, struct message *call)
{
	struct server *server = connection->server;
	struct ucred peer = socket_peer(connection->fd);
	struct cm_client *client;

	if (reserve_refuses(connection))
		return;
	client = NEW(struct cm_client, 1);
	*client = (struct cm_client){
		{ ring, peer.pid, !peer.uid && !connection->came_by_door },
		connection,
		call->fd_count ? fd_ref_of(call->fds[0]).inode : 0,
	};
	HASH_ADD(hh, server->cm_clients, inode, sizeof(client->inode), client);
	cm_file_open(&client->file, &server->emulator.sim.cm, connection->host);
	connection->cm = client;
	connection->on_readable = on_readable;
	connection->on_close = on_close;
	message_close_fds(call);
	answer(connection->fd, 0, -1);
}

/* The first call on a connection to the server's socket says what the connection is for. */
#pragma once

#include "ipc/message.h"
#include "server/server.h"

struct connection {
	struct server *server;
	struct connection *prev, *next;
	struct event *readable;
	int fd;
	bool came_by_door; /* Its program has dropped root, and must not get that back from us. */

	/* The first call sets these if the connection is to last. */
	void (*on_readable)(struct connection *connection);
	void (*on_close)(struct connection *connection);
	/* One that sends packets has this to carry them. It may close the connection. */
	void (*drain)(struct connection *connection);
	const struct port *port;
	const struct host *host;
	struct umad_client *umad;
	struct verbs_client *verbs;
	struct cm_client *cm;
	struct capture *capture;
	struct connection *prev_issm, *next_issm;
	struct {
		struct connection *prev, *next;
		void (*serve)(struct connection *connection);
		enum moment moment;
		bool is_being_served;
		json_t *request;
	} queued;
	struct {
		int protocol;
		uint32_t port_id;
		struct evbuffer *backlog; /* It holds the replies that have found no room yet. */
		struct event *writable;
		bool is_listening;
		struct connection *next_listener;
	} netlink;
};

void connections_accept(evutil_socket_t socket, short what, void *server);
void connections_answer_door(evutil_socket_t door, short what, void *server);
void connections_close_all(struct server *server);
/* It carries all the packets that programs have sent so far. */
void connections_drain(struct server *server);
/* It closes the connections of all open files of one device. */
void connections_close_at(struct server *server, const struct node *node);
json_t *connections_list_or_drop(struct emulator *emulator, uint64_t dropped);
void connection_close(struct connection *connection);
bool connection_has_hung_up(const struct connection *connection);

/*
 * It closes the port's other connections whose programs have let go of them. A refused claim calls
 * this and tries again, since the event loop may not have seen a close that came before it.
 */
void connections_reap(struct connection *asker);

/* `fd` may be -1, and stays the caller's. */
void answer(int socket, int32_t value, int fd);

/* These answer CALL_OPERATION, CALL_SNAPSHOT, CALL_OPEN_NETLINK and CALL_CAPTURE. */
void operation_enqueue(struct connection *connection, int request_fd);
void snapshot_serve(struct connection *connection);
void netlink_open(struct connection *connection, const struct message *call);
void capture_open(struct connection *connection, uint32_t port);
/* Each capture ends with all that has been sent. */
void captures_finish(struct server *server);

/* These answer a program that opens issm, or a node's description for writing. */
void issm_open(struct connection *connection);
void issm_try(struct connection *connection);
void description_open(struct connection *connection);
void mailbox_serve(struct connection *connection, const struct message *call);
/* It closes all files of each device whose issm is open. */
void issm_evict(struct emulator *emulator);

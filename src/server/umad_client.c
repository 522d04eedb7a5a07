#include "server/umad_client.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/shared.h"
#include "base/spin.h"

#define HEADER_SIZE sizeof(struct ib_user_mad_hdr)

#define REQUESTS_PER_TURN 64
#define REQUESTS_IN_RING  (RING_BYTES / CACHE_LINE)

/* To sleep and wake costs the server about as much, so a spin that hits is never a waste. */
#define SPIN_NS (10 * NS_PER_US)

/* These bound the backlog of a program that does not read. The count is the kernel's. */
#define BACKLOG_MAX_MESSAGES 200000
#define BACKLOG_MAX_BYTES    (2 * (size_t)UMAD_MAX_MESSAGE)

/* A message is held if it has no room in the ring yet, or is too long for it. */
struct held {
	struct held *prev, *next;
	uint32_t serial;
	struct ib_user_mad_hdr header;
	size_t length;
	uint8_t mad[];
};

struct umad_client {
	struct mad_file file;
	struct connection *connection;
	struct umad_area *area;
	int area_fd;
	struct umad_client *prev, *next; /* These link the busy clients. */
	struct held *backlog, *unfetched;
	size_t held_count, held_bytes;
	uint32_t last_serial;
	struct spinner spinner;
	bool has_asked;            /* A request has been taken since the last try to rest. */
	uint64_t awaited_until_ns; /* Unless it is 0, the server spins for the next request. */
};

static void mark_busy(struct umad_client *client)
{
	if (!client->prev)
		DL_APPEND(client->connection->server->busy_clients, client);
}

static void mark_idle(struct umad_client *client)
{
	if (client->prev)
		DL_DELETE(client->connection->server->busy_clients, client);
	client->prev = nullptr;
}

static bool push(struct umad_area *area, const struct ib_user_mad_hdr *header, const uint8_t *mad,
                 size_t length, uint32_t serial)
{
	uint32_t size = length > UMAD_RECORD_MAX_MAD ? MAD_MAX_SIZE : length;
	struct ring_record *record =
		ring_reserve(&area->arrivals, &area->arrival_storage, HEADER_SIZE + size);

	if (!record)
		return false;
	record->tag = serial;
	memcpy(record->data, header, HEADER_SIZE);
	memcpy(record->data + HEADER_SIZE, mad, size);
	ring_commit(&area->arrivals, record, HEADER_SIZE + size);
	return true;
}

static void held_free(struct umad_client *client, struct held **list, struct held *held)
{
	DL_DELETE(*list, held);
	client->held_count--;
	client->held_bytes -= held->length;
	free(held);
}

static void push_backlog(struct umad_client *client)
{
	struct held *held;

	while ((held = client->backlog) &&
	       push(client->area, &held->header, held->mad, held->length, held->serial)) {
		if (held->length > UMAD_RECORD_MAX_MAD) {
			DL_DELETE(client->backlog, held);
			DL_APPEND(client->unfetched, held);
		} else {
			held_free(client, &client->backlog, held);
		}
	}
	if (!client->backlog && client->area->backlog)
		client->area->backlog = false;
}

static void deliver(struct mad_file *file, const struct ib_user_mad_hdr *header, const uint8_t *mad,
                    size_t length)
{
	struct umad_client *client = container_of(file, struct umad_client, file);
	struct held *held;

	mark_busy(client);
	if (!client->backlog && length <= UMAD_RECORD_MAX_MAD &&
	    push(client->area, header, mad, length, 0))
		return;
	/* As in the kernel, timeouts have a higher limit, since their senders wait for them. */
	if (client->held_count >= BACKLOG_MAX_MESSAGES * (header->status ? 10U : 1U) ||
	    client->held_bytes + length > BACKLOG_MAX_BYTES)
		return;
	held = resize(nullptr, 1, sizeof(*held) + length);
	*held = (struct held){ .serial = ++client->last_serial & INT32_MAX,
		               .header = *header,
		               .length = length };
	memcpy(held->mad, mad, length);
	DL_APPEND(client->backlog, held);
	client->held_count++;
	client->held_bytes += length;
	client->area->backlog = true;
}

static void finished(struct mad_file *file, uint64_t tid)
{
	--*umad_area_bucket(container_of(file, struct umad_client, file)->area, tid);
}

/* `record` is a private copy. The client has counted it in its bucket, unless it `waits`. */
static int take_write(struct umad_client *client, const uint8_t *record, size_t size, bool waits)
{
	struct umad_write write = { .mad = record + HEADER_SIZE, .length = size - HEADER_SIZE };
	int failure;

	if (size < HEADER_SIZE + MAD_HEADER_SIZE)
		return -EINVAL;
	memcpy(&write.header, record, HEADER_SIZE);
	if (waits)
		++*umad_area_bucket(client->area, mad_tid(write.mad));
	failure = mad_file_write(&client->file, &write);
	if (failure)
		finished(&client->file, mad_tid(write.mad));
	mad_service_flush(client->file.service);
	return failure;
}

static void take_requests(struct umad_client *client, unsigned most)
{
	struct umad_area *area = client->area;
	const struct ring_record *record;
	uint8_t copy[RING_RECORD_MAX];
	uint32_t size;

	/* The tail might never meet such a head, and the server would spin for good. */
	if (area->requests.head - area->requests.tail > RING_BYTES)
		area->requests.tail = area->requests.head;
	for (; most && (record = ring_peek(&area->requests, &area->request_storage, &size));
	     most--) {
		take_write(client, memcpy(copy, record->data, size), size, false);
		ring_pop(&area->requests, size);
		client->has_asked = true;
	}
}

static void notify(struct umad_client *client)
{
	struct umad_area *area = client->area;

	push_backlog(client);
	if (umad_area_has_message(area))
		umad_area_wake(area);
	if (umad_area_needs_ringing(area)) {
		area->rung = true;
		doorbell_ring(client->connection->fd);
	}
}

/* One request is seldom the last. The event loop itself spins, so nobody else has to wait. */
static bool awaits_more(struct umad_client *client)
{
	if (client->has_asked) {
		if (client->awaited_until_ns)
			spinner_note(&client->spinner, true);
		client->has_asked = false;
		client->awaited_until_ns =
			spinner_agrees(&client->spinner) ? monotonic_ns() + SPIN_NS : 0;
	} else if (client->awaited_until_ns && monotonic_ns() > client->awaited_until_ns) {
		spinner_note(&client->spinner, false);
		client->awaited_until_ns = 0;
	}
	return client->awaited_until_ns;
}

/* From here on the client rings for what it adds; what it added before is seen now. */
static bool try_to_rest(struct umad_client *client)
{
	struct umad_area *area = client->area;

	if (!ring_is_empty(&area->requests) || awaits_more(client))
		return false;
	area->server_asleep = true;
	notify(client);
	return ring_is_empty(&area->requests);
}

bool umad_clients_serve(struct server *server)
{
	struct umad_client *client, *next;

	/* One client's request may make another busy, which then joins the end of this list. */
	DL_FOREACH(server->busy_clients, client)
		take_requests(client, REQUESTS_PER_TURN);
	DL_FOREACH_SAFE(server->busy_clients, client, next) {
		notify(client);
		if (try_to_rest(client))
			mark_idle(client);
	}
	return server->busy_clients;
}

static int call_register(struct umad_client *client, const struct message *call)
{
	struct ib_user_mad_reg_req2 request;
	int result;

	if (call->body_size != sizeof(request))
		return -EINVAL;
	memcpy(&request, call->body, sizeof(request));
	result = mad_file_register(&client->file, &request);
	if (result != -EINVAL)
		return result;
	connections_reap(client->connection);
	return mad_file_register(&client->file, &request);
}

static int call_write(struct umad_client *client, const struct message *call)
{
	int64_t size = call->fd_count == 2 ? shared_size(call->fds[0]) : -EINVAL;
	uint8_t *record;
	int result;

	if (size < 0 || (uint64_t)size > HEADER_SIZE + UMAD_MAX_MESSAGE)
		return -EINVAL;
	record = resize(nullptr, size, 1);
	result = shared_read(call->fds[0], record, size);
	if (!result)
		result = take_write(client, record, size, true);
	free(record);
	return result;
}

static int call_fetch(struct umad_client *client, uint32_t serial, int *fd)
{
	struct held *held;

	DL_SEARCH_SCALAR(client->unfetched, held, serial, serial);
	if (!held)
		return -ENOMSG;
	*fd = shared_from_bytes("fauxfab-mad", held->mad, held->length);
	if (*fd < 0)
		return *fd;
	held_free(client, &client->unfetched, held);
	return 0;
}

static void take_call(struct umad_client *client, const struct message *call)
{
	int result = 0, fd = -1;

	take_requests(client, REQUESTS_IN_RING);
	if (call->call == CALL_REGISTER)
		result = call_register(client, call);
	else if (call->call == CALL_UNREGISTER)
		result = mad_file_unregister(&client->file, call->value);
	else if (call->call == CALL_WRITE)
		result = call_write(client, call);
	else if (call->call == CALL_FETCH)
		result = call_fetch(client, call->value, &fd);
	else if (call->call != CALL_FLUSH && call->call != CALL_ADOPT)
		result = -EINVAL;

	if (call->call == CALL_REGISTER || call->call == CALL_UNREGISTER)
		memcpy(client->area->agents, client->file.senders, sizeof(client->area->agents));
	notify(client);
	answer(call->fds[call->fd_count - 1], result,
	       call->call == CALL_ADOPT ? client->area_fd : fd);
	if (fd >= 0)
		close(fd);
}

static void on_readable(struct connection *connection)
{
	struct umad_client *client = connection->umad;
	char body[MESSAGE_MAX_BODY + 1];
	struct message call;
	int failure = message_receive(connection->fd, &call, body, MSG_DONTWAIT);

	if (failure) {
		if (failure != -EAGAIN)
			connection_close(connection);
		return;
	}
	mark_busy(client);
	if (call.call && call.fd_count)
		take_call(client, &call);
	message_close_fds(&call);
}

static void drain(struct connection *connection)
{
	take_requests(connection->umad, REQUESTS_IN_RING);
}

static void on_close(struct connection *connection)
{
	struct umad_client *client = connection->umad;

	/* What a program wrote before it closed the file has been sent, as far as it knows. */
	drain(connection);
	mad_file_close(&client->file);
	mark_idle(client);
	while (client->backlog)
		held_free(client, &client->backlog, client->backlog);
	while (client->unfetched)
		held_free(client, &client->unfetched, client->unfetched);
	client->area->is_revoked = true;
	umad_area_wake(client->area);
	munmap(client->area, sizeof(*client->area));
	close(client->area_fd);
	free(client);
}

void umad_client_open(struct connection *connection)
{
	struct server *server = connection->server;
	struct umad_client *client;
	struct umad_area *area;
	int fd = shared_create("fauxfab-umad", sizeof(*area), SHARED_WRITE, (void **)&area);

	if (fd < 0) {
		answer(connection->fd, fd, -1);
		return;
	}
	umad_area_init(area, server->fabric->image->id,
	               port_index(server->fabric, connection->port));
	client = NEW(struct umad_client, 1);
	*client = (struct umad_client){
		.file = { .deliver = deliver, .finished = finished },
		.connection = connection,
		.area = area,
		.area_fd = fd,
	};
	mad_file_open(&client->file, &server->emulator.sim.service, connection->port);
	connection->umad = client;
	connection->on_readable = on_readable;
	connection->on_close = on_close;
	connection->drain = drain;
	answer(connection->fd, 0, fd);
}

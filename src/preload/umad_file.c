#include "preload/umad_file.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/shared.h"
#include "host/mad/umad.h"
#include "preload/libc.h"
#include "wire/rmpp.h"

#define HEADER_SIZE sizeof(struct ib_user_mad_hdr)

struct library libibumad;

static void lock(pthread_mutex_t *mutex)
{
	/* A ring is whole at every step, so a holder's death leaves nothing to mend. */
	if (unlikely(pthread_mutex_lock(mutex) == EOWNERDEAD))
		pthread_mutex_consistent(mutex);
}

static size_t header_size(const struct umad_area *area)
{
	return area->has_pkey_index ? HEADER_SIZE : sizeof(struct ib_user_mad_hdr_old);
}

/* The socket itself is touched only through this, whoever has called. */
static int socket_of(int fd)
{
	return fd_ref_get(&descriptors[fd].file);
}

static void alert_server(int fd, struct umad_area *area)
{
	if (area->server_asleep && atomic_exchange(&area->server_asleep, false)) {
		UNNOTICED;

		doorbell_ring(socket_of(fd));
	}
}

static int call_server(int fd, const struct message *message, int *fds, unsigned fd_count)
{
	UNNOTICED;
	int result = call_later(socket_of(fd), message, fds, fd_count);

	return result == -EPIPE || result == -ECONNRESET ? -EIO : result;
}

void umad_file_flush(int fd)
{
	call_server(fd, &(struct message){ .call = CALL_FLUSH }, nullptr, 0);
}

void umad_file_quiet(int fd, struct umad_area *area)
{
	if (area->rung && !umad_area_has_message(area)) {
		UNNOTICED;

		if (recv(socket_of(fd), &(char){ 0 }, 1, MSG_DONTWAIT) <= 0)
			return;
		area->rung = false;
		if (umad_area_needs_ringing(area))
			alert_server(fd, area);
	}
}

/* To keep the order, it answers only when the server has dealt with all that went before. */
static bool answer_here(const struct fabric *fabric, struct umad_memory *memory,
                        const struct umad_write *write)
{
	struct umad_area *area = &memory->area;
	struct ring_record *record;
	uint32_t length;

	if (!ring_is_empty(&area->requests) || area->backlog)
		return false;
	record = ring_reserve(&area->answers, &area->answer_storage, HEADER_SIZE + MAD_MAX_SIZE);
	length = record ? umad_answer(fabric, &fabric->ports[area->port], write, &memory->walk,
	                              record->data)
	                : 0;
	if (!length)
		return false;
	record->tag = area->arrivals.head;
	ring_commit(&area->answers, record, HEADER_SIZE + length);
	return true;
}

static void record_fill(uint8_t *record, const struct umad_write *write)
{
	memcpy(record, &write->header, HEADER_SIZE);
	memcpy(record + HEADER_SIZE, write->mad, write->length);
}

static bool hand_over(struct umad_area *area, const struct umad_write *write)
{
	struct ring_record *record;

	/* A local SMP with a wrong M_Key fails the write itself, so it needs a verdict. */
	if (write->is_local || write->length > UMAD_RECORD_MAX_MAD)
		return false;
	record = ring_reserve(&area->requests, &area->request_storage, HEADER_SIZE + write->length);
	if (!record)
		return false;
	record_fill(record->data, write);
	++*umad_area_bucket(area, mad_tid(write->mad));
	ring_commit(&area->requests, record, HEADER_SIZE + write->length);
	return true;
}

static int write_and_wait(int fd, const struct umad_write *write)
{
	UNNOTICED;
	uint8_t *record = malloc(HEADER_SIZE + write->length);
	struct message message = { .call = CALL_WRITE, .fd_count = 1 };
	int result;

	if (!record)
		return -ENOMEM;
	record_fill(record, write);
	message.fds[0] = shared_from_bytes("fauxfab-mad", record, HEADER_SIZE + write->length);
	free(record);
	if (message.fds[0] < 0)
		return message.fds[0];
	result = call_server(fd, &message, nullptr, 0);
	close(message.fds[0]);
	return result;
}

ssize_t umad_file_write(int fd, const void *buffer, size_t size)
{
	struct umad_area *area = umad_file_area(fd);
	bool answered = false, handed_over = false;
	struct umad_write write;
	const struct fabric *fabric;
	size_t skip;
	int failure;

	if (!area)
		return session_fail(-EIO);
	fabric = &session_get()->fabric;
	skip = header_size(area);
	if (size < skip + RMPP_HEADER_END)
		return -EINVAL;
	memcpy(&write.header, buffer, HEADER_SIZE);
	if (!area->has_pkey_index)
		write.header.pkey_index = 0;
	write.mad = (const uint8_t *)buffer + skip;
	write.length = size - skip;
	failure = umad_check(fabric, &fabric->ports[area->port], area->agents, &write);
	if (failure)
		return failure;

	lock(&area->send_lock);
	if (!*umad_area_bucket(area, mad_tid(write.mad))) {
		answered = answer_here(fabric, descriptors[fd].umad, &write);
		handed_over = !answered && hand_over(area, &write);
	}
	pthread_mutex_unlock(&area->send_lock);

	if (answered)
		umad_area_wake(area);
	if (handed_over || umad_area_needs_ringing(area))
		alert_server(fd, area);
	if (!answered && !handed_over)
		failure = write_and_wait(fd, &write);
	return failure ? failure : (ssize_t)size;
}

/* A message too long for the ring has left only its first segment there. */
static ssize_t fetch(int fd, uint32_t serial, uint8_t *mad, size_t length)
{
	UNNOTICED;
	int whole;
	int failure = call_server(
		fd, &(struct message){ .call = CALL_FETCH, .value = (int32_t)serial }, &whole, 1);

	if (failure)
		return failure;
	failure = shared_read(whole, mad, length);
	close(whole);
	return failure;
}

static ssize_t copy_out(int fd, const struct umad_area *area, const struct ring_record *record,
                        uint32_t record_size, uint8_t *buffer, size_t size)
{
	const struct ib_user_mad_hdr *header = (const struct ib_user_mad_hdr *)record->data;
	size_t present = record_size - HEADER_SIZE;
	size_t length = header->status ? present : header->length;
	size_t skip = header_size(area);
	size_t segment = mad_max_size(record->data + HEADER_SIZE);
	uint32_t total = skip + length;
	ssize_t failure = 0;

	if (size < skip + MIN(length, segment))
		return -EINVAL;
	if (likely(skip == HEADER_SIZE && length == MAD_IB_SIZE)) {
		memcpy(buffer, record->data, HEADER_SIZE + MAD_IB_SIZE);
	} else {
		memcpy(buffer, header, skip);
		memcpy(buffer + skip, header + 1, size < total ? MIN(segment, present) : present);
	}
	if (!header->status)
		memcpy(buffer + offsetof(struct ib_user_mad_hdr, length), &total, sizeof(total));
	if (size < total)
		return -ENOSPC;
	if (present < length)
		failure = fetch(fd, record->tag, buffer + skip, length);
	return failure ? failure : total;
}

/* The arrivals are looked at first: an answer that is older than one of them is then seen too. */
static struct ring *oldest(struct umad_area *area, struct ring_record **record, uint32_t *size)
{
	uint32_t arrival_size = 0;
	struct ring_record *arrival =
		ring_peek(&area->arrivals, &area->arrival_storage, &arrival_size);

	*record = ring_peek(&area->answers, &area->answer_storage, size);
	if (*record && (int32_t)((*record)->tag - area->arrivals.tail) <= 0)
		return &area->answers;
	if (*record && !arrival)
		arrival = ring_peek(&area->arrivals, &area->arrival_storage, &arrival_size);
	*record = arrival;
	*size = arrival_size;
	return arrival ? &area->arrivals : nullptr;
}

ssize_t umad_file_read(int fd, void *buffer, size_t size)
{
	struct umad_area *area = umad_file_area(fd);
	struct ring_record *record;
	ssize_t result = -EAGAIN;
	uint32_t record_size;
	struct ring *ring;

	if (!area)
		return session_fail(-EIO);
	if (size < header_size(area))
		return -EINVAL;
	lock(&area->receive_lock);
	ring = oldest(area, &record, &record_size);
	if (ring) {
		result = copy_out(fd, area, record, record_size, buffer, size);
		if (result >= 0 || result == -ENOMSG)
			ring_pop(ring, record_size);
	}
	pthread_mutex_unlock(&area->receive_lock);

	if (ring == &area->arrivals) {
		atomic_thread_fence(memory_order_seq_cst);
		if (area->backlog && ring_is_empty(ring))
			alert_server(fd, area);
	}
	if (unlikely(area->rung))
		umad_file_quiet(fd, area);
	return result;
}

static int register_agent(int fd, struct umad_area *area,
                          const struct ib_user_mad_reg_req2 *request, bool implies_pkey_index,
                          uint32_t *id)
{
	struct message message = { .call = CALL_REGISTER,
		                   .body = request,
		                   .body_size = sizeof(*request) };
	int result = call_server(fd, &message, nullptr, 0);

	if (result < 0)
		return result;
	if (implies_pkey_index && !area->has_registered)
		area->has_pkey_index = true;
	area->has_registered = true;
	*id = result;
	return 0;
}

static int register_agent1(int fd, struct umad_area *area, struct ib_user_mad_reg_req *old)
{
	struct ib_user_mad_reg_req2 request = {
		.qpn = old->qpn,
		.mgmt_class = old->mgmt_class,
		.mgmt_class_version = old->mgmt_class_version,
		.oui = bits_get(old->oui, 0, 24),
		.rmpp_version = old->rmpp_version,
	};

	memcpy(request.method_mask, old->method_mask, sizeof(request.method_mask));
	return register_agent(fd, area, &request, false, &old->id);
}

static int register_agent2(int fd, struct umad_area *area, struct ib_user_mad_reg_req2 *request)
{
	if (request->flags & ~IB_USER_MAD_REG_FLAGS_CAP) {
		request->flags = IB_USER_MAD_REG_FLAGS_CAP;
		return -EINVAL;
	}
	return register_agent(fd, area, request, true, &request->id);
}

int umad_file_ioctl(int fd, unsigned long request, void *argument)
{
	struct umad_area *area = umad_file_area(fd);

	if (!area)
		return session_fail(-EPIPE);
	if (request == IB_USER_MAD_ENABLE_PKEY) {
		if (area->has_registered)
			return -EINVAL;
		area->has_pkey_index = true;
		return 0;
	}
	if (request != IB_USER_MAD_REGISTER_AGENT && request != IB_USER_MAD_REGISTER_AGENT2 &&
	    request != IB_USER_MAD_UNREGISTER_AGENT)
		return -ENOTTY;
	if (!argument)
		return -EFAULT;
	if (request == IB_USER_MAD_REGISTER_AGENT)
		return register_agent1(fd, area, argument);
	if (request == IB_USER_MAD_REGISTER_AGENT2)
		return register_agent2(fd, area, argument);
	return call_server(
		fd, &(struct message){ .call = CALL_UNREGISTER, .value = *(int32_t *)argument },
		nullptr, 0);
}

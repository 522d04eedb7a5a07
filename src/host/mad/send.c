/* A transaction is a write, its retries, and the response or timeout that ends it. */
#include <errno.h>

#include "host/mad/internal.h"
#include "net/address.h"
#include "wire/rmpp.h"
#include "wire/smp.h"

static void key_init(struct send_key *key, const uint8_t *mad, bool is_response,
                     const struct ib_user_mad_hdr *peer)
{
	memset(key, 0, sizeof(*key));
	key->tid = mad_tid(mad);
	key->class = mad[MAD_CLASS];
	key->is_response = is_response;
	if (is_response && peer->grh_present)
		key->gid = gid_get(peer->gid);
	else if (is_response)
		key->lid = peer->lid;
}

static struct mad_send *send_by_key(const struct mad_file *file, const struct send_key *key)
{
	struct mad_send *send;

	HASH_FIND(hh, file->sends, key, sizeof(*key), send);
	return send;
}

/* A response must come to the very LID or GID from which its request was sent. */
static bool came_back(const struct mad_file *file, uint8_t class,
                      const struct ib_user_mad_hdr *sent, const struct ib_user_mad_hdr *got)
{
	const struct fabric *fabric = file->service->fabric;

	/* An SMP has no GRH on the wire, and only one of these headers may have a made-up one. */
	if (class_is_smp(class) || (!sent->grh_present && !got->grh_present))
		return !((sent->path_bits ^ got->path_bits) &
		         (BIT(port_end(fabric, file->port)->lmc) - 1));
	return sent->grh_present && got->grh_present &&
	       gid_equal(port_gid(fabric, file->port, sent->gid_index),
	                 port_gid(fabric, file->port, got->gid_index));
}

struct mad_send *mad_send_find(const struct mad_agent *agent, const struct arrival *arrival)
{
	struct send_key key;
	struct mad_send *send;

	key_init(&key, arrival->mad, !mad_is_response(arrival->mad), &arrival->header);
	send = send_by_key(agent->file, &key);
	if (!send || send->agent != agent)
		return nullptr;
	return key.is_response || mad_is_directed(arrival->mad) ||
	                       came_back(agent->file, key.class, &send->header, &arrival->header)
	               ? send
	               : nullptr;
}

void mad_send_finish(struct mad_send *send)
{
	struct mad_file *file = send->agent->file;

	timer_stop(file->service->timers, &send->timer);
	HASH_DEL(file->sends, send);
	file->held_bytes -= sizeof(*send) + send->length;
	if (file->finished)
		file->finished(file, send->key.tid);
	free(send);
}

void mad_send_wait(struct mad_send *send, uint32_t timeout_ms)
{
	struct mad_service *service = send->agent->file->service;

	timer_start(service->timers, &send->timer, service_deadline_ns(service, timeout_ms));
}

static void send_once(struct mad_send *send)
{
	mad_agent_transmit(send->agent, &send->header, send->mad, send->length);
	if (send->header.timeout_ms)
		mad_send_wait(send, send->header.timeout_ms);
	else
		mad_send_finish(send);
}

static void send_expired(struct timer *timer)
{
	struct mad_send *send = container_of(timer, struct mad_send, timer);
	struct mad_file *file = send->agent->file;
	struct ib_user_mad_hdr header = send->header;
	uint8_t start[MAD_HEADER_SIZE];

	if (send->retries_left) {
		send->retries_left--;
		if (!send->segments) {
			send_once(send);
			return;
		}
		if (rmpp_send_retry(send))
			return;
	}
	/* The TID is free again before the program can learn of the timeout. */
	memcpy(start, send->mad, sizeof(start));
	mad_send_finish(send);
	header.status = ETIMEDOUT;
	file->deliver(file, &header, start, sizeof(start));
}

static struct mad_send *send_new(struct mad_agent *agent, const struct umad_write *write)
{
	struct mad_send *send = resize(nullptr, 1, sizeof(*send) + MAX(write->length, MAD_IB_SIZE));
	size_t length;

	*send = (struct mad_send){
		.agent = agent,
		.header = write->header,
		.timer.expired = send_expired,
		.retries_left = write->header.retries,
	};
	length = umad_stamp(write, send->mad);
	send->length = write->is_segmented ? write->length : length;
	key_init(&send->key, send->mad, mad_is_response(send->mad), &write->header);
	return send;
}

int mad_file_write(struct mad_file *file, struct umad_write *write)
{
	int failure = umad_check(file->service->fabric, file->port, file->senders, write);
	struct mad_send *send;
	bool may_repeat;

	if (failure)
		return failure;
	if (write->is_local)
		return mad_service_send_local(file->agents[write->header.id], write);
	if (file->held_bytes > FILE_MAX_HELD_BYTES)
		return -ENOMEM;

	send = send_new(file->agents[write->header.id], write);
	/* A program that segments for itself sends many packets with one TID. */
	may_repeat = !write->agent.kernel_rmpp && rmpp_is_active(send->mad);
	if (!may_repeat && send_by_key(file, &send->key)) {
		free(send);
		return -EINVAL;
	}
	HASH_ADD(hh, file->sends, key, sizeof(send->key), send);
	file->held_bytes += sizeof(*send) + send->length;
	if (write->is_segmented)
		rmpp_send_start(send);
	else
		send_once(send);
	return 0;
}

void mad_agent_complete(struct mad_agent *agent, struct arrival *arrival)
{
	if (mad_is_response(arrival->mad)) {
		struct mad_send *send = mad_send_find(agent, arrival);

		if (send)
			mad_send_finish(send);
		else if (agent_sender(agent)->kernel_rmpp || !rmpp_is_active(arrival->mad))
			return;
	}
	mad_agent_deliver(agent, arrival);
}

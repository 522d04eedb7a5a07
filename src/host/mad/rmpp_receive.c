/* RMPP's receiver puts segments together and acknowledges each window. */
#include "host/mad/internal.h"
#include "wire/rmpp.h"

#define WINDOW_SEGMENTS       64
#define REASSEMBLY_TIMEOUT_MS 40000
#define LINGER_MS             10000 /* Duplicates are acknowledged this long after the end. */
#define LINGERING_MAX         16384 /* A program that asks without pause would pile up millions. */

/* A key is hashed as bytes, so it must be zeroed first. */
struct receive_key {
	uint64_t tid;
	uint32_t qp;
	uint16_t lid;
	uint8_t class, class_version, method;
};

struct rmpp_receive {
	struct receive_key key;
	struct mad_agent *agent;
	struct timer timer;
	struct ib_user_mad_hdr header; /* It is the first segment's. */
	uint32_t received, acknowledged, window, response_window;
	bool complete;
	uint8_t *message;
	size_t length, capacity;
	/* Segments that follow a lost one wait here, by their numbers, until it is sent again. */
	uint8_t *early[WINDOW_SEGMENTS];
	UT_hash_handle hh;
};

void rmpp_reply(struct mad_agent *agent, const struct arrival *arrival, unsigned type,
                unsigned status, uint32_t segment, uint32_t window)
{
	uint8_t mad[MAD_IB_SIZE] = {};

	memcpy(mad, arrival->mad, rmpp_data_offset(arrival->mad[MAD_CLASS]));
	mad[MAD_METHOD] ^= METHOD_RESPONSE;
	mad[RMPP_VERSION] = RMPP_VERSION_1;
	mad[RMPP_STATUS] = status;
	rmpp_set_header(mad, type, 0, segment, window);
	mad_agent_transmit(agent, &arrival->header, mad, sizeof(mad));
}

static void key_init(struct receive_key *key, const struct arrival *segment)
{
	memset(key, 0, sizeof(*key));
	key->tid = mad_tid(segment->mad);
	key->qp = segment->header.qpn;
	key->lid = segment->header.lid;
	key->class = segment->mad[MAD_CLASS];
	key->class_version = segment->mad[MAD_CLASS_VERSION];
	key->method = segment->mad[MAD_METHOD];
}

static struct rmpp_receive *receive_find(struct mad_agent *agent, const struct arrival *segment)
{
	struct rmpp_receive *receive;
	struct receive_key key;

	key_init(&key, segment);
	HASH_FIND(hh, agent->receives, &key, sizeof(key), receive);
	return receive;
}

/* A response does not tell which method it answers, so the key cannot be looked up. */
uint32_t *rmpp_response_window(const struct mad_agent *agent, uint16_t lid, const uint8_t *mad)
{
	for (struct rmpp_receive *receive = agent->receives; receive; receive = receive->hh.next) {
		const struct receive_key *key = &receive->key;

		if (receive->complete && key->tid == mad_tid(mad) && key->lid == lid &&
		    key->class == mad[MAD_CLASS] && key->class_version == mad[MAD_CLASS_VERSION] &&
		    !(key->method & METHOD_RESPONSE))
			return &receive->response_window;
	}
	return nullptr;
}

static void receive_resize(struct rmpp_receive *receive, size_t capacity)
{
	receive->agent->file->held_bytes += capacity - receive->capacity;
	receive->message = resize(receive->message, capacity, 1);
	receive->capacity = capacity;
}

static void keep_early(struct rmpp_receive *receive, const struct arrival *segment)
{
	uint8_t **slot = &receive->early[rmpp_segment(segment->mad) % WINDOW_SEGMENTS];

	if (*slot)
		return;
	*slot = memcpy(NEW(uint8_t, MAD_MAX_SIZE), segment->mad,
	               agent_segment_size(receive->agent, segment->mad));
	receive->agent->file->held_bytes += MAD_MAX_SIZE;
}

static void drop_early(struct rmpp_receive *receive, uint8_t **slot)
{
	receive->agent->file->held_bytes -= *slot ? MAD_MAX_SIZE : 0;
	free(*slot);
	*slot = nullptr;
}

static void receive_free(struct rmpp_receive *receive)
{
	struct mad_file *file = receive->agent->file;

	for (unsigned i = 0; i < WINDOW_SEGMENTS; i++)
		drop_early(receive, &receive->early[i]);
	timer_stop(file->service->timers, &receive->timer);
	HASH_DEL(receive->agent->receives, receive);
	file->held_bytes -= sizeof(*receive) + receive->capacity;
	free(receive->message);
	free(receive);
}

void rmpp_cancel_receives(struct mad_agent *agent)
{
	struct rmpp_receive *receive, *next;

	HASH_ITER(hh, agent->receives, receive, next)
		receive_free(receive);
}

static void receive_expired(struct timer *timer)
{
	struct rmpp_receive *receive = container_of(timer, struct rmpp_receive, timer);
	struct arrival first = { receive->header, receive->message, receive->length };

	if (!receive->complete)
		rmpp_reply(receive->agent, &first, RMPP_ABORT, RMPP_TOO_LONG_IN_TIME, 0, 0);
	receive_free(receive);
}

static void receive_wait(struct rmpp_receive *receive, uint32_t timeout_ms)
{
	struct mad_service *service = receive->agent->file->service;

	timer_start(service->timers, &receive->timer, service_deadline_ns(service, timeout_ms));
}

static struct rmpp_receive *receive_new(struct mad_agent *agent, const struct arrival *first)
{
	struct rmpp_receive *receive = NEW(struct rmpp_receive, 1);

	if (HASH_COUNT(agent->receives) >= LINGERING_MAX && agent->receives->complete)
		receive_free(agent->receives);
	key_init(&receive->key, first);
	receive->agent = agent;
	receive->timer.expired = receive_expired;
	receive->header = first->header;
	receive->window = receive->response_window = 1;
	HASH_ADD(hh, agent->receives, key, sizeof(receive->key), receive);
	agent->file->held_bytes += sizeof(*receive);
	receive_wait(receive, REASSEMBLY_TIMEOUT_MS);
	return receive;
}

static void acknowledge(struct rmpp_receive *receive, const struct arrival *segment)
{
	receive->acknowledged = receive->received;
	rmpp_reply(receive->agent, segment, RMPP_ACK, RMPP_OK, receive->received, receive->window);
}

/* The first segment is kept whole; the others add their data. */
static void append(struct rmpp_receive *receive, const struct arrival *segment)
{
	size_t skip = receive->received ? rmpp_data_offset(segment->mad[MAD_CLASS]) : 0;
	size_t size = agent_segment_size(receive->agent, segment->mad);

	if (receive->length + size > receive->capacity)
		receive_resize(receive, 2 * receive->capacity + size);
	memcpy(receive->message + receive->length, segment->mad + skip, size - skip);
	receive->length += size - skip;
	receive->received++;
}

static void complete(struct rmpp_receive *receive, const struct arrival *last)
{
	size_t payload_room = agent_segment_size(receive->agent, last->mad) - RMPP_HEADER_END;
	size_t payload = rmpp_length_or_window(last->mad);
	struct arrival whole = {
		.header = receive->header,
		.mad = receive->message,
		.length = receive->length - (payload <= payload_room ? payload_room - payload : 0),
	};

	receive->complete = true;
	acknowledge(receive, last);
	receive_wait(receive, LINGER_MS);
	mad_agent_complete(receive->agent, &whole);
	receive_resize(receive, 0);
}

static void take_next(struct rmpp_receive *receive, const struct arrival *segment)
{
	append(receive, segment);
	if (segment->mad[RMPP_FLAGS] & RMPP_LAST) {
		complete(receive, segment);
	} else if (receive->received == receive->window) {
		receive->window += WINDOW_SEGMENTS;
		acknowledge(receive, segment);
	}
}

/* It takes the next segment, and those that have waited behind it. */
static void close_gap(struct rmpp_receive *receive, const struct arrival *segment)
{
	uint8_t **slot;

	take_next(receive, segment);
	while (!receive->complete &&
	       *(slot = &receive->early[(receive->received + 1) % WINDOW_SEGMENTS])) {
		take_next(receive, &(struct arrival){ segment->header, *slot });
		drop_early(receive, slot);
	}
}

static unsigned receive_data(struct mad_agent *agent, const struct arrival *segment)
{
	const uint8_t *mad = segment->mad;
	uint32_t number = rmpp_segment(mad);
	struct rmpp_receive *receive = receive_find(agent, segment);

	if (mad[RMPP_STATUS])
		return RMPP_BAD_STATUS;
	if ((number == 1) != !!(mad[RMPP_FLAGS] & RMPP_FIRST))
		return RMPP_BAD_SEGMENT;
	if (agent->file->held_bytes > FILE_MAX_HELD_BYTES ||
	    (receive && receive->length > UMAD_MAX_MESSAGE)) {
		rmpp_reply(agent, segment, RMPP_STOP, RMPP_OUT_OF_RESOURCES, 0, 0);
		return RMPP_OK;
	}
	if (!receive && number == 1)
		receive = receive_new(agent, segment);
	if (!receive || number > receive->window)
		return RMPP_OK;

	if (receive->complete || number <= receive->acknowledged)
		acknowledge(receive, segment);
	else if (number == receive->received + 1)
		close_gap(receive, segment);
	else if (number > receive->received)
		keep_early(receive, segment);
	return RMPP_OK;
}

/* An aborted send vanishes: the kernel tells programs of timeouts alone. */
static void abort_send(struct mad_agent *agent, const struct arrival *arrival)
{
	struct mad_send *send = mad_send_find(agent, arrival);

	if (send && send->acknowledged < send->segments)
		mad_send_finish(send);
}

static unsigned receive_packet(struct mad_agent *agent, const struct arrival *arrival)
{
	unsigned status = arrival->mad[RMPP_STATUS];

	if (arrival->mad[RMPP_VERSION] != RMPP_VERSION_1)
		return RMPP_BAD_VERSION;
	switch (arrival->mad[RMPP_TYPE]) {
	case RMPP_DATA:
		return receive_data(agent, arrival);
	case RMPP_ACK:
		return rmpp_send_acknowledged(agent, arrival);
	case RMPP_STOP:
		abort_send(agent, arrival);
		return status == RMPP_OUT_OF_RESOURCES ? RMPP_OK : RMPP_BAD_STATUS;
	case RMPP_ABORT:
		abort_send(agent, arrival);
		return status >= RMPP_TOO_LONG_IN_TIME && status <= RMPP_UNSPECIFIED
		               ? RMPP_OK
		               : RMPP_BAD_STATUS;
	default:
		return RMPP_BAD_TYPE;
	}
}

void rmpp_receive(struct mad_agent *agent, struct arrival *arrival)
{
	bool is_data = arrival->mad[RMPP_TYPE] == RMPP_DATA;
	unsigned fault;

	if (is_data && mad_is_response(arrival->mad) && !mad_send_find(agent, arrival) &&
	    !receive_find(agent, arrival))
		return;
	fault = receive_packet(agent, arrival);
	if (!fault)
		return;
	if (!is_data || fault == RMPP_BAD_VERSION)
		abort_send(agent, arrival);
	rmpp_reply(agent, arrival, RMPP_ABORT, fault, 0, 0);
}

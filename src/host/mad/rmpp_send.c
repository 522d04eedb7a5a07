/* RMPP's sender lets segments go out as far as the receiver's window allows. */
#include "host/mad/internal.h"
#include "wire/rmpp.h"

#define ACK_TIMEOUT_MS 2000

static unsigned data_offset(const struct mad_send *send)
{
	return rmpp_data_offset(send->mad[MAD_CLASS]);
}

static void send_segment(struct mad_send *send, uint32_t number)
{
	size_t offset = data_offset(send);
	size_t room = agent_segment_size(send->agent, send->mad) - offset;
	size_t start = offset + (number - 1) * room;
	size_t size = MIN(room, send->length - start);
	/* A payload length also counts the class's header, which every segment repeats. */
	size_t class_header = offset - RMPP_HEADER_END;
	uint8_t mad[MAD_MAX_SIZE];
	size_t payload_length = 0;
	unsigned flags = 0;

	if (number == 1) {
		flags |= RMPP_FIRST;
		payload_length = send->length - offset + send->segments * class_header;
	}
	if (number == send->segments) {
		flags |= RMPP_LAST;
		payload_length = size + class_header;
	}
	memset(mad, 0, offset + room);
	memcpy(mad, send->mad, offset);
	memcpy(mad + offset, send->mad + start, size);
	mad[RMPP_VERSION] = RMPP_VERSION_1;
	rmpp_set_header(mad, RMPP_DATA, flags, number, payload_length);
	mad_agent_transmit(send->agent, &send->header, mad, offset + room);
}

static void send_window(struct mad_send *send)
{
	uint32_t timeout_ms = send->header.timeout_ms;

	if (send->sent >= MIN(send->window, send->segments))
		return;
	while (send->sent < MIN(send->window, send->segments))
		send_segment(send, ++send->sent);
	mad_send_wait(send, timeout_ms ? MIN(timeout_ms, ACK_TIMEOUT_MS) : ACK_TIMEOUT_MS);
}

void rmpp_send_start(struct mad_send *send)
{
	const uint32_t *offered =
		send->key.is_response
			? rmpp_response_window(send->agent, send->header.lid, send->mad)
			: nullptr;
	size_t offset = data_offset(send);

	send->segments = MAX(1, DIV_ROUND_UP(send->length - offset,
	                                     agent_segment_size(send->agent, send->mad) - offset));
	send->window = offered ? MAX(*offered, 1) : 1;
	send_window(send);
}

bool rmpp_send_retry(struct mad_send *send)
{
	if (send->acknowledged == send->segments)
		return false;
	send->sent = send->acknowledged;
	send->window = MAX(send->window, send->sent + 1);
	send_window(send);
	return true;
}

/* A request that wants a response says so by opening a window in the other direction. */
static void turn_around(struct mad_send *send, const struct arrival *ack)
{
	rmpp_reply(send->agent, ack, RMPP_ACK, RMPP_OK, 0, 1);
}

unsigned rmpp_send_acknowledged(struct mad_agent *agent, const struct arrival *ack)
{
	struct mad_send *send = mad_send_find(agent, ack);
	uint32_t segment = rmpp_segment(ack->mad);
	uint32_t window = rmpp_length_or_window(ack->mad);

	if (ack->mad[RMPP_STATUS])
		return RMPP_BAD_STATUS;
	if (window < segment)
		return RMPP_WINDOW_TOO_SMALL;
	if (!send || !send->segments) {
		uint32_t *offered =
			segment ? nullptr : rmpp_response_window(agent, ack->header.lid, ack->mad);

		if (offered)
			*offered = window;
		return RMPP_OK;
	}
	if (send->acknowledged == send->segments) {
		turn_around(send, ack);
		return RMPP_OK;
	}
	if (segment > send->segments || segment > send->window)
		return RMPP_SEGMENT_TOO_BIG;
	if (window < send->window || segment < send->acknowledged)
		return RMPP_OK;

	if (segment > send->acknowledged)
		send->retries_left = send->header.retries;
	send->acknowledged = segment;
	send->window = window;
	if (segment < send->segments) {
		send_window(send);
	} else if (send->header.timeout_ms) {
		mad_send_wait(send, send->header.timeout_ms);
		turn_around(send, ack);
	} else {
		mad_send_finish(send);
	}
	return RMPP_OK;
}

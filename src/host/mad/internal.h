/* Only the parts of the MAD service include this header. */
#pragma once

#include <uthash.h>

#include "host/mad/service.h"

/* A file that has this much unfinished gets no more, so that it cannot exhaust the server. */
#define FILE_MAX_HELD_BYTES (UINT64_C(2) << 30)

struct rmpp_receive;

struct mad_agent {
	struct mad_file *file;
	uint32_t id, tid_high;
	struct ib_user_mad_reg_req2 claim;
	struct mad_agent *next_at_port;
	struct rmpp_receive *receives;
	UT_hash_handle hh;
};

/* A key is hashed as bytes, so it must be zeroed first. */
struct send_key {
	uint64_t tid;
	/* A response has its destination in one of these. */
	struct gid gid;
	uint16_t lid;
	uint8_t class;
	bool is_response;
};

/* A send is a write that awaits a response or acknowledgements. */
struct mad_send {
	struct send_key key;
	struct mad_agent *agent;
	struct ib_user_mad_hdr header;
	struct timer timer;
	uint32_t retries_left;
	/* Only RMPP uses these; `segments` is 0 otherwise. */
	uint32_t segments, sent, acknowledged, window;
	UT_hash_handle hh;
	size_t length;
	uint8_t mad[];
};

/* An arrival is a MAD that has reached a port, with the way back to its sender. */
struct arrival {
	struct ib_user_mad_hdr header;
	const uint8_t *mad; /* A short MAD has zeros behind it, up to its full size. */
	size_t length;
};

static inline const struct umad_agent *agent_sender(const struct mad_agent *agent)
{
	return &agent->file->senders[agent->id];
}

static inline uint64_t service_deadline_ns(const struct mad_service *service, uint64_t from_now_ms)
{
	return fabric_now_ns(service->fabric) + from_now_ms * NS_PER_MS;
}

/* Each RMPP segment of `mad` has this size. */
static inline size_t agent_segment_size(const struct mad_agent *agent, const uint8_t *mad)
{
	return dialects[layer_dialect(port_layer(agent->file->port), mad)].mad_size;
}

struct mad_agent *mad_agent_find(struct mad_service *service, const struct port *port,
                                 const uint8_t *mad);
/* It queues one packet to the address in `header`. */
void mad_agent_transmit(struct mad_agent *agent, const struct ib_user_mad_hdr *header,
                        const uint8_t *mad, size_t length);
void mad_agent_deliver(struct mad_agent *agent, struct arrival *arrival);

int mad_service_send_local(struct mad_agent *agent, const struct umad_write *write);

/* It returns the send that an arrival answers or acknowledges, or null. */
struct mad_send *mad_send_find(const struct mad_agent *agent, const struct arrival *arrival);
void mad_send_wait(struct mad_send *send, uint32_t timeout_ms);
void mad_send_finish(struct mad_send *send);
/* A whole message has arrived for the agent. */
void mad_agent_complete(struct mad_agent *agent, struct arrival *arrival);

void rmpp_send_start(struct mad_send *send);
/* It returns false if there is nothing to send again. */
bool rmpp_send_retry(struct mad_send *send);
/* It returns 0, or the status with which to abort. */
unsigned rmpp_send_acknowledged(struct mad_agent *agent, const struct arrival *ack);

/* It takes any RMPP packet for an agent that leaves RMPP to the kernel. */
void rmpp_receive(struct mad_agent *agent, struct arrival *arrival);
void rmpp_reply(struct mad_agent *agent, const struct arrival *arrival, unsigned type,
                unsigned status, uint32_t segment, uint32_t window);
void rmpp_cancel_receives(struct mad_agent *agent);
/* It points to the first window for the agent's response to a segmented request, or is null. */
uint32_t *rmpp_response_window(const struct mad_agent *agent, uint16_t lid, const uint8_t *mad);

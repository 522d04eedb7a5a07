/* A flow is a steady run of packets, of which only the rates are worked out. */
#pragma once

#include "base/memory.h"
#include "net/drop.h"
#include "wire/frame.h"

static inline bool transport_is_reliable(enum transport transport)
{
	return transport == TRANSPORT_RC || transport == TRANSPORT_XRC;
}

/* Amounts are payload, for each sender. 0 means no limit, or the choice that an SA would make. */
struct flow_settings {
	double bytes_per_s;
	uint64_t bytes, duration_ns;
	uint16_t pkey;
	uint8_t sl, transport, mtu;
	uint8_t path_bits; /* They choose among the receiver's LIDs. */
};

struct flow {
	uint32_t id;
	uint32_t collective; /* Neighbours in the list that share a nonzero one move in step. */
	/* These index ports. With `members`, each of those sends to all the others, in step. */
	uint32_t from, to;
	uint32_t *members;
	uint32_t senders;
	struct flow_settings settings;
	/* Only a program's flow has one. It counts for itself, and its rate includes headers. */
	const struct packet *packet;

	uint64_t started_ns, due_ns, nearly_due_ns;
	struct meter sent, delivered; /* They count for each sender. */
	bool is_done;

	/* The rest comes from the last solution. */
	uint32_t stream;    /* It may be NONE. */
	double bytes_per_s; /* Only bytes that arrive count. */
	uint32_t drop_port; /* Packets are first lost there. It is NONE if none are. */
	enum drop_reason drop_reason;
};

/* In an all-to-all, the first two members stand for the senders and the receivers. */
static inline const struct port *flow_sender(const struct fabric *fabric, const struct flow *flow)
{
	return &fabric->ports[flow->members ? flow->members[0] : flow->from];
}

static inline const struct port *flow_receiver(const struct fabric *fabric, const struct flow *flow)
{
	return &fabric->ports[flow->members ? flow->members[1] : flow->to];
}

/* It tells whether the receiver answers a mark. */
static inline bool flow_is_notified(const struct fabric *fabric, const struct flow *flow)
{
	return !node_has(port_node(fabric, flow_receiver(fabric, flow)), TRAIT_IGNORES_MARKS);
}

static inline void flow_stop_meters(struct flow *flow, uint64_t now_ns)
{
	meter_stop(&flow->sent, now_ns);
	meter_stop(&flow->delivered, now_ns);
}

static inline uint64_t flow_bytes_delivered(const struct flow *flow, uint64_t now_ns)
{
	long double total = meter_read_exactly(&flow->delivered, now_ns) * flow->senders + 0.5L;

	if (flow->senders == 1)
		return meter_read(&flow->delivered, now_ns);
	return total < UINT64_MAX ? (uint64_t)total : UINT64_MAX;
}

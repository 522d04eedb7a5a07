/* A verbs context sends these messages to the server and to other contexts. */
#pragma once

#include "model/fabric.h"
#include "net/walk.h"

/* The top of a QP's number is the slot of its context on the adapter, from 1. */
#define QP_INDEX_BITS 14
#define CONTEXT_SLOTS (QP_MULTICAST >> QP_INDEX_BITS)

/* Any byte may stand where a truth value belongs. */
static inline void flag_tidy(bool *flag)
{
	*flag = *(uint8_t *)flag;
}

/* Call it on a copy of a frame that another program wrote. */
static inline void frame_tidy(struct frame *frame, const struct node *at)
{
	frame->packet.sl &= node_layer(at)->sl_count - 1;
	flag_tidy(&frame->packet.has_grh);
	frame->packet.layer = node_profile(at)->layer;
	flag_tidy(&frame->is_solicited);
	flag_tidy(&frame->wants_ack);
	flag_tidy(&frame->is_marked);
}

/*
 * The server carries multicasts, and MADs for a port's management. A datagram for QP1 that cannot
 * be a MAD travels like any other, and nobody takes it.
 */
static inline bool frame_is_relayed(const struct frame *frame)
{
	const struct packet *packet = &frame->packet;
	const struct dialect_info *mads = &dialects[link_layer(packet->layer)->dialect];

	if (likely(packet->destination_qp != QP_GSI && !lid_is_multicast(packet->dlid)) ||
	    frame->transport != TRANSPORT_UD)
		return false;
	if (lid_is_multicast(packet->dlid))
		return true;
	/* hfi1's QP1 takes no immediate data. */
	return !(packet->layer == LINK_OMNI_PATH && frame->kind & FRAME_IMMEDIATE) &&
	       (packet->length >= (mads->is_trimmed ? MAD_HEADER_SIZE : mads->mad_size) &&
	        packet->length <= mads->mad_size);
}

/* The receiver's program is not told of such a packet. */
static inline bool frame_is_one_sided(const struct frame *frame)
{
	return frame->kind & (FRAME_WRITE | FRAME_FETCH) && !(frame->kind & FRAME_IMMEDIATE);
}

/* A delivery is a packet that has reached a port. Its payload follows. */
struct delivery {
	struct frame frame;
	uint8_t port_number, gid_index, flags;
	uint32_t due_ns; /* With DELIVERY_TIMED it arrives when the clock ends in these bits. */
};

enum delivery_flag {
	DELIVERY_LOOPED = BIT(0),
	DELIVERY_REFUSED = BIT(1), /* The port has dropped it for its P_Key, but heeds its mark. */
	DELIVERY_TIMED = BIT(2),
};

static inline struct delivery delivery_of(const struct walk *walk, const struct frame *frame)
{
	struct delivery delivery = { *frame, walk->port->number, walk->gid_index,
		                     walk->looped ? DELIVERY_LOOPED : 0 };

	delivery.frame.packet.sl = walk->sl;
	return delivery;
}

/* Objects can be destroyed in this order. */
enum object_kind {
	OBJECT_QP,
	OBJECT_SRQ,
	OBJECT_CQ,
	OBJECT_AH,
	OBJECT_MW,
	OBJECT_MR,
	OBJECT_PD,
	OBJECT_KINDS,
};

/* A context keeps one of these up to date for each handle, so that the server can list them. */
struct resource {
	uint64_t size;   /* It is a region's length, a queue's, or what a QP has sent. */
	uint32_t handle; /* It is 0 for a free one. */
	uint32_t pd, users;
	uint32_t number; /* It is a QP's, or a region's key. */
	uint32_t peer_qp, peer_lid, send_psn, receive_psn;
	uint16_t pkey;
	uint8_t kind, transport, state, port_number;
};

#define CENSUS_MAX (1 << 24)

/* A context's file starts with this, which says where in it the resources are. */
struct census {
	uint64_t offset;
	uint32_t count;
};

enum report_kind {
	REPORT_DROP,     /* The server counts the drop. The payload is left out. */
	REPORT_CAPTURE,  /* The packet was sent. */
	REPORT_RELAY,    /* The server sends the packet; see frame_is_relayed(). */
	REPORT_FAILURE,  /* A connection has failed, with the status in place of a syndrome. */
	REPORT_MARK,     /* The switch's port marked the packet. */
	REPORT_MARKED,   /* The packet arrived with a mark. */
	REPORT_SLOWED,   /* A congestion notification arrived. */
	REPORT_THROTTLED /* One arrived and took its QP's index to the threshold for the log. */
};

/* A report asks for what only the writer can do about a packet at a port. Its payload follows. */
struct report {
	struct frame frame;
	uint32_t port;
	uint8_t kind, drop_reason, vl;
};

/* A queue pair repeats its demand at least this often, in real time. */
#define DEMAND_REPEAT_NS (500 * NS_PER_MS)

/* A queue pair would like to send packets like this one. Rates count all bytes on the wire. */
struct demand {
	struct frame frame;
	uint8_t port_number;
	float bytes_per_s; /* It is 0 once the queue pair is idle. */
	float lateness; /* Unless it is 0, the machine takes so many times as long as the link. */
};

struct share {
	uint32_t qp;
	float bytes_per_s; /* It is infinite for packets that cross no link. */
};

/* This names the context that a pipe should lead to. */
struct context_address {
	uint32_t node, slot;
};

/* What a verbs context says to the server and to other contexts. */
#pragma once

#include "model/fabric.h"
#include "net/drop.h"
#include "wire/frame.h"

/* The top of a QP's number is the slot of its context on the adapter, from 1. */
#define QP_INDEX_BITS 14
#define CONTEXT_SLOTS (QP_MULTICAST >> QP_INDEX_BITS)

/* Any byte may stand where a truth value belongs. */
static inline void flag_tidy(bool *flag)
{
	*flag = *(uint8_t *)flag;
}

/* For a copy of a frame that another program wrote. */
static inline void frame_tidy(struct frame *frame, const struct node *at)
{
	frame->packet.sl &= 0xf;
	flag_tidy(&frame->packet.has_grh);
	frame->packet.layer = node_profile(at)->layer;
	flag_tidy(&frame->is_solicited);
	flag_tidy(&frame->wants_ack);
	flag_tidy(&frame->is_marked);
}

/*
 * Whether the server carries it: a multicast, or a MAD for a port's management. A datagram for QP1
 * that cannot be a MAD travels like any other, and nobody takes it.
 */
static inline bool frame_is_relayed(const struct frame *frame)
{
	const struct packet *packet = &frame->packet;
	const struct dialect_info *mads = &dialects[link_layer(packet->layer)->dialect];

	if (likely(packet->destination_qp != QP_GSI && !lid_is_multicast(packet->dlid)) ||
	    frame->transport != TRANSPORT_UD)
		return false;
	return lid_is_multicast(packet->dlid) ||
	       (packet->length >= (mads->is_trimmed ? MAD_HEADER_SIZE : mads->mad_size) &&
	        packet->length <= mads->mad_size);
}

/* A packet that has reached a port. Its payload follows. */
struct delivery {
	struct frame frame;
	uint8_t port_number, gid_index;
};

enum report_kind {
	REPORT_DROP,     /* count it; the payload is left out */
	REPORT_CAPTURE,  /* it was sent */
	REPORT_RELAY,    /* send it: a multicast, or one for a port's management */
	REPORT_MARK,     /* the switch's port marked it */
	REPORT_MARKED,   /* it arrived so */
	REPORT_SLOWED,   /* this notification arrived */
	REPORT_THROTTLED /* and took its QP's index past the threshold for the log */
};

/* What only the writer can do about a packet at a port. Its payload follows. */
struct report {
	struct frame frame;
	uint32_t port;
	uint8_t kind, drop_reason, vl;
};

/* Names the context that a pipe should lead to. */
struct context_address {
	uint32_t node, slot;
};

/* A frame is a packet of any transport, with what its transport headers say. */
#pragma once

#include "wire/packet.h"

#define FRAME_MAX_PAYLOAD 8192 /* Only Omni-Path goes beyond 4,096. */

#define QP_MULTICAST 0xffffff
#define QKEY_GSI     0x80010000

/* The values are the codes of a packet's service type, the top three bits of its opcode. */
enum transport {
	TRANSPORT_RC = 0,
	TRANSPORT_UC = 1,
	TRANSPORT_UD = 3,
	TRANSPORT_CNP = 4,
	TRANSPORT_XRC = 5,
};

/* These flags say what the rest of an opcode means. */
enum frame_kind {
	FRAME_SEND = BIT(0),
	FRAME_WRITE = BIT(1),
	FRAME_READ = BIT(2),
	FRAME_SWAP = BIT(3),
	FRAME_ADD = BIT(4),
	FRAME_READ_DATA = BIT(5),
	FRAME_ACK = BIT(6),
	FRAME_ATOMIC_ACK = BIT(7),
	FRAME_FIRST = BIT(8),
	FRAME_LAST = BIT(9),
	FRAME_IMMEDIATE = BIT(10),
	FRAME_INDIVISIBLE = BIT(11), /* It marks a write of one aligned word. */
	FRAME_INVALIDATE = BIT(12),  /* A send ends the window of `rkey` too. */
	FRAME_FLUSH = BIT(13),       /* Its `operand` has the level above four bits of types. */

	FRAME_ONLY = FRAME_FIRST | FRAME_LAST,
	FRAME_ATOMIC = FRAME_SWAP | FRAME_ADD,
	FRAME_FETCH = FRAME_READ | FRAME_ATOMIC | FRAME_FLUSH,
	FRAME_RESPONSE = FRAME_READ_DATA | FRAME_ACK | FRAME_ATOMIC_ACK,
};

enum syndrome {
	SYNDROME_ACK = 0x1f,       /* It carries no count of credits. */
	SYNDROME_NOT_READY = 0x20, /* The code of a time to wait is added to it. */
	SYNDROME_SEQUENCE = 0x60,
	SYNDROME_INVALID_REQUEST,
	SYNDROME_ACCESS,
	SYNDROME_OPERATION,
};

struct frame {
	struct packet packet;
	uint16_t kind;
	uint8_t transport, syndrome;
	bool is_solicited, wants_ack, is_marked;
	uint32_t psn, msn;
	uint32_t immediate; /* It is in network order, as programs have it. */
	uint32_t rkey, dma_length;
	uint64_t address;
	uint64_t operand, compare; /* The first also carries an atomic's result back. */
};

static inline struct frame frame_of_mad(const struct packet *packet)
{
	return (struct frame){ *packet, FRAME_SEND | FRAME_ONLY, TRANSPORT_UD };
}

#define PSN_MASK 0xffffff

/* It returns how far `a` is ahead of `b`, on a circle of 24 bits. */
static inline int32_t psn_ahead(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

/* It sets `packet.extra_bytes`. The caller fills in the rest first. */
void frame_measure(struct frame *frame);

/* It writes what a receiver finds before a datagram's data: the GRH, or an IP header at its end. */
void frame_encode_network(const struct frame *frame, uint8_t header[GRH_BYTES]);

#define FRAME_MAX_BYTES (FRAME_MAX_PAYLOAD + 128)

/* The parts of an encoded packet start at these offsets. */
struct frame_parts {
	unsigned network, transport, payload, icrc;
};

/* It writes the packet as a link carries it, up to its checksums. On Omni-Path `vl` is the SC. */
struct frame_parts frame_encode(const struct frame *frame, unsigned vl,
                                uint8_t wire[FRAME_MAX_BYTES]);

/* This file encodes the headers of InfiniBand (also Omni-Path's 9B), of 16B and of RoCE v2. */
#include "wire/frame.h"

#include <endian.h>
#include <netinet/in.h>
#include <string.h>

#include "base/bits.h"

#define ROCE_CNP_BYTES    16
#define NEXT_IS_TRANSPORT 0x1b
#define ROCE_UDP_PORT     4791
#define L2_16B            2
#define L4_MANAGEMENT     0x08
#define L4_LOCAL          0x09
#define L4_GLOBAL         0x0a
#define ECN_CAPABLE       2
#define ECN_MARKED        3

/* The low five bits of the opcode are the index. */
static const uint16_t kinds[] = {
	FRAME_SEND | FRAME_FIRST,
	FRAME_SEND,
	FRAME_SEND | FRAME_LAST,
	FRAME_SEND | FRAME_LAST | FRAME_IMMEDIATE,
	FRAME_SEND | FRAME_ONLY,
	FRAME_SEND | FRAME_ONLY | FRAME_IMMEDIATE,
	FRAME_WRITE | FRAME_FIRST,
	FRAME_WRITE,
	FRAME_WRITE | FRAME_LAST,
	FRAME_WRITE | FRAME_LAST | FRAME_IMMEDIATE,
	FRAME_WRITE | FRAME_ONLY,
	FRAME_WRITE | FRAME_ONLY | FRAME_IMMEDIATE,
	FRAME_READ | FRAME_ONLY,
	FRAME_READ_DATA | FRAME_FIRST,
	FRAME_READ_DATA,
	FRAME_READ_DATA | FRAME_LAST,
	FRAME_READ_DATA | FRAME_ONLY,
	FRAME_ACK | FRAME_ONLY,
	FRAME_ATOMIC_ACK | FRAME_ONLY,
	FRAME_SWAP | FRAME_ONLY,
	FRAME_ADD | FRAME_ONLY,
	[0x16] = FRAME_SEND | FRAME_LAST | FRAME_INVALIDATE,
	FRAME_SEND | FRAME_ONLY | FRAME_INVALIDATE,
	[0x1c] = FRAME_FLUSH | FRAME_ONLY,
	[0x1d] = FRAME_WRITE | FRAME_ONLY | FRAME_INDIVISIBLE,
};

static bool is_roce(const struct packet *packet)
{
	return packet->layer == LINK_ETHERNET;
}

static uint8_t opcode_of(const struct frame *frame)
{
	unsigned operation = 0;

	if (frame->transport == TRANSPORT_CNP)
		return TRANSPORT_CNP << 5 | is_roce(&frame->packet);
	while (operation < ARRAY_SIZE(kinds) && kinds[operation] != frame->kind)
		operation++;
	return frame->transport << 5 | operation;
}

/* It appends a field, or only counts its bytes if `wire` is null. */
static ALWAYS_INLINE void put(uint8_t *wire, unsigned *at, unsigned bytes, uint64_t value)
{
	if (wire)
		bytes_put(wire + *at, bytes, value);
	*at += bytes;
}

/* It writes the headers between the BTH and the payload, and returns their size. */
static ALWAYS_INLINE unsigned put_extensions(const struct frame *frame, uint8_t *wire)
{
	unsigned kind = frame->kind, at = 0;

	if (frame->transport == TRANSPORT_CNP)
		return is_roce(&frame->packet) ? ROCE_CNP_BYTES : 0;
	if (frame->transport == TRANSPORT_UD) {
		put(wire, &at, 4, frame->packet.qkey);
		put(wire, &at, 4, frame->packet.source_qp & PSN_MASK);
	} else if (kind & FRAME_RESPONSE) {
		if (kind & FRAME_ONLY)
			put(wire, &at, 4,
			    (uint32_t)frame->syndrome << 24 | (frame->msn & PSN_MASK));
		if (kind & FRAME_ATOMIC_ACK)
			put(wire, &at, 8, frame->operand);
	} else if (kind & FRAME_FIRST && !(kind & FRAME_SEND)) {
		if (kind & FRAME_FLUSH)
			put(wire, &at, 4, (uint32_t)frame->operand);
		put(wire, &at, 8, frame->address);
		put(wire, &at, 4, frame->rkey);
		if (kind & FRAME_ATOMIC) {
			put(wire, &at, 8, frame->operand);
			put(wire, &at, 8, frame->compare);
		} else {
			put(wire, &at, 4, frame->dma_length);
		}
	}
	if (kind & FRAME_IMMEDIATE)
		put(wire, &at, 4, ntohl(frame->immediate));
	if (kind & FRAME_INVALIDATE)
		put(wire, &at, 4, frame->rkey);
	return at;
}

static bool is_ipv4(const struct packet *packet)
{
	return is_roce(packet) && gid_is_ipv4(packet->grh.destination);
}

void frame_measure(struct frame *frame)
{
	int extra = (int)put_extensions(frame, nullptr) - DETH_BYTES;

	if (is_roce(&frame->packet))
		extra += ETHERNET_BYTES + UDP_BYTES + CRC_BYTES - LRH_BYTES;
	if (is_ipv4(&frame->packet))
		extra += IPV4_BYTES - GRH_BYTES;
	frame->packet.extra_bytes = (int8_t)extra;
}

/* It counts from the BTH through the ICRC. */
static unsigned transport_bytes(const struct frame *frame)
{
	return BTH_BYTES + put_extensions(frame, nullptr) + ROUND_UP(frame->packet.length, 4) +
	       CRC_BYTES;
}

static void put_ipv4(const struct grh *grh, unsigned service, unsigned carried, uint8_t *header)
{
	uint32_t sum = 0;

	bytes_put(header, 4, 0x45000000 | service << 16 | (IPV4_BYTES + carried));
	bytes_put(header + 4, 4, 0x4000); /* The packet must not be fragmented. */
	bytes_put(header + 8, 2, grh->hop_limit << 8 | IPPROTO_UDP);
	bytes_put(header + 12, 4, (uint32_t)grh->source.guid);
	bytes_put(header + 16, 4, (uint32_t)grh->destination.guid);
	for (unsigned i = 0; i < IPV4_BYTES; i += 2)
		sum += bytes_get(header + i, 2);
	bytes_put(header + 10, 2, (uint16_t)~(sum % 0xffff ?: 0xffff));
}

void frame_encode_network(const struct frame *frame, uint8_t header[GRH_BYTES])
{
	const struct packet *packet = &frame->packet;
	const struct grh *grh = &packet->grh;
	unsigned carried = transport_bytes(frame), service = grh->traffic_class;

	memset(header, 0, GRH_BYTES);
	if (is_roce(packet)) {
		carried += UDP_BYTES;
		service = (service & ~ECN_MARKED) | (frame->is_marked ? ECN_MARKED : ECN_CAPABLE);
	}
	if (is_ipv4(packet)) {
		put_ipv4(grh, service, carried, header + GRH_BYTES - IPV4_BYTES);
		return;
	}
	bytes_put(header, 4, 6U << 28 | service << 20 | (grh->flow_label & bits_max(20)));
	bytes_put(header + 4, 2, (uint16_t)carried);
	header[6] = is_roce(packet) ? IPPROTO_UDP : NEXT_IS_TRANSPORT;
	header[7] = grh->hop_limit;
	gid_put(header + 8, grh->source);
	gid_put(header + 24, grh->destination);
}

/* It writes four little-endian words, with the top four bits of each LID apart from the rest. */
static unsigned put_16b_header(const struct frame *frame, unsigned sc, uint8_t *wire)
{
	const struct packet *packet = &frame->packet;
	uint32_t slid = packet->slid & 0xffffff;
	uint32_t dlid = lid_is_multicast(packet->dlid)
	                        ? packet->dlid >> 8 | (packet->dlid & 0xfffff)
	                        : packet->dlid & 0xffffff;
	uint32_t next = packet_is_management(packet) ? L4_MANAGEMENT
	                : packet->has_grh            ? L4_GLOBAL
	                                             : L4_LOCAL;
	uint32_t becn = frame->transport == TRANSPORT_CNP;
	uint32_t words[] = {
		htole32(becn << 31 | packet_counted_words(packet) << 20 | (slid & 0xfffff)),
		htole32(L2_16B << 29 | frame->is_marked << 28 | sc << 20 | (dlid & 0xfffff)),
		htole32((uint32_t)packet->pkey << 16 | (dlid >> 20 & 0xf) << 12 | slid >> 20 << 8 |
		        next),
		0,
	};

	memcpy(wire, words, sizeof(words));
	return sizeof(words);
}

static uint64_t destination_mac(const struct packet *packet)
{
	uint64_t group = packet->grh.destination.guid;

	if (!lid_is_multicast(packet->dlid))
		return mac_of(packet->dlid);
	return is_ipv4(packet) ? UINT64_C(0x01005e000000) | (group & bits_max(23))
	                       : UINT64_C(0x333300000000) | (uint32_t)group;
}

static unsigned put_link_header(const struct frame *frame, unsigned vl, uint8_t *wire)
{
	const struct packet *packet = &frame->packet;
	unsigned at = 0;

	if (packet_is_16b(packet))
		return put_16b_header(frame, vl, wire);
	if (is_roce(packet)) {
		put(wire, &at, 6, destination_mac(packet));
		put(wire, &at, 6, mac_of(packet->slid));
		put(wire, &at, 2, is_ipv4(packet) ? 0x0800 : 0x86dd);
		return at;
	}
	put(wire, &at, 2, (vl & 0xf) << 12 | (packet->sl & 0xf) << 4 | (packet->has_grh ? 3 : 2));
	put(wire, &at, 2, lid_to_ib(packet->dlid));
	put(wire, &at, 2, (LRH_BYTES + GRH_BYTES * packet->has_grh + transport_bytes(frame)) / 4);
	put(wire, &at, 2, lid_to_ib(packet->slid));
	return at;
}

/* What 16B's own header has is left out of its BTH. */
static void adapt_to_16b(const struct frame *frame, unsigned padding, uint8_t *bth)
{
	bool is_notification = frame->transport == TRANSPORT_CNP;

	bth[1] = frame->is_solicited << 7 | padding << 4 | is_notification;
	bytes_put(bth + 2, 2, 0);
	bth[4] = !is_notification << 7; /* This bit is MigReq. */
}

/* BIT(6) of byte 1 is MigReq, which says that the path has migrated. */
static void put_base_header(const struct frame *frame, uint8_t *wire)
{
	const struct packet *packet = &frame->packet;
	bool fecn = frame->is_marked && !is_roce(packet);
	bool becn = frame->transport == TRANSPORT_CNP;

	wire[0] = opcode_of(frame);
	wire[1] = frame->is_solicited << 7 | BIT(6) | (-packet->length & 3) << 4;
	bytes_put(wire + 2, 2, packet->pkey);
	wire[4] = fecn << 7 | becn << 6;
	bytes_put(wire + 5, 3, packet->destination_qp & PSN_MASK);
	wire[8] = frame->wants_ack << 7;
	bytes_put(wire + 9, 3, frame->psn & PSN_MASK);
}

struct frame_parts frame_encode(const struct frame *frame, unsigned vl,
                                uint8_t wire[FRAME_MAX_BYTES])
{
	const struct packet *packet = &frame->packet;
	struct frame_parts parts;
	unsigned at;

	memset(wire, 0, FRAME_MAX_BYTES);
	at = parts.network = put_link_header(frame, vl, wire);
	if (packet->has_grh) {
		unsigned size = is_ipv4(packet) ? IPV4_BYTES : GRH_BYTES;
		uint8_t header[GRH_BYTES];

		frame_encode_network(frame, header);
		memcpy(wire + at, header + GRH_BYTES - size, size);
		at += size;
	}
	if (is_roce(packet)) {
		put(wire, &at, 2, packet_source_port(packet));
		put(wire, &at, 2, ROCE_UDP_PORT);
		put(wire, &at, 4, (UDP_BYTES + transport_bytes(frame)) << 16);
	}
	parts.transport = at;
	if (packet_is_16b(packet) && packet_is_management(packet)) {
		put(wire, &at, 4, packet->destination_qp & PSN_MASK);
		put(wire, &at, 4, packet->source_qp & PSN_MASK);
	} else {
		put_base_header(frame, wire + at);
		at += BTH_BYTES;
		at += put_extensions(frame, wire + at);
	}
	parts.payload = at;
	memcpy(wire + at, packet->payload, packet->length);
	parts.icrc = at + ROUND_UP(packet->length, 4);
	if (packet_is_16b(packet)) {
		parts.icrc = packet_counted_words(packet) * FLIT_BYTES - CRC_BYTES - TAIL_16B_BYTES;
		if (!packet_is_management(packet))
			adapt_to_16b(frame, parts.icrc - at - packet->length,
			             wire + parts.transport);
	}
	return parts;
}

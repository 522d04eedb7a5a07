/* A datagram in flight: what its headers say, whatever their format. */
#pragma once

#include "wire/mad.h"

/* LIDs have 32 bits everywhere but on the wire. */
#define LID_UNICAST_MAX 0xbfff
#define LID_MULTICAST   UINT32_C(0xf0000000)
#define LID_PERMISSIVE  UINT32_MAX

static inline uint32_t lid_from_ib(uint16_t lid)
{
	if (lid <= LID_UNICAST_MAX)
		return lid;
	return lid == UINT16_MAX ? LID_PERMISSIVE : LID_MULTICAST | (lid - LID_UNICAST_MAX - 1U);
}

static inline uint16_t lid_to_ib(uint32_t lid)
{
	return (uint16_t)(lid < LID_MULTICAST ? lid : lid | (LID_UNICAST_MAX + 1));
}

static inline bool lid_is_unicast(uint32_t lid)
{
	return lid && lid < LID_MULTICAST;
}

#define QP_SMI 0
#define QP_GSI 1

#define VL_MANAGEMENT 15

struct gid {
	uint64_t prefix, guid;
};

struct grh {
	struct gid source, destination;
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit;
};

struct packet {
	uint8_t *payload;
	uint32_t length;
	uint32_t slid, dlid;
	uint32_t source_qp, destination_qp;
	uint16_t pkey;
	uint8_t sl;
	bool has_grh;
	struct grh grh;
};

/* Subnet management packets travel on VL15, outside partitions and flow control. */
static inline bool packet_is_smp(const struct packet *packet)
{
	return packet->source_qp == QP_SMI;
}

/* What a port's data counters see of it: from the LRH through the ICRC. */
static inline uint32_t packet_counted_words(const struct packet *packet)
{
	enum {
		LRH = 8,
		GRH = 40,
		BTH = 12,
		DETH = 8,
		ICRC = 4
	};

	return DIV_ROUND_UP(LRH + (packet->has_grh ? GRH : 0) + BTH + DETH + packet->length + ICRC,
	                    4);
}

/* A packet is a datagram in flight, with what its headers say, whatever their format. */
#pragma once

#include "base/random.h"
#include "wire/mad.h"

/* LIDs have 32 bits everywhere but on the wire. */
#define LID_UNICAST_MAX 0xbfff
#define LID_16B_MAX     0xefffff /* Unicast ends here where LIDs have 24 bits. */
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

static inline bool lid_is_multicast(uint32_t lid)
{
	return lid >= LID_MULTICAST && lid != LID_PERMISSIVE;
}

/* Only Omni-Path's 16B packets can carry an extended LID. */
static inline bool lid_is_extended(uint32_t lid)
{
	return lid > LID_UNICAST_MAX && lid < LID_MULTICAST;
}

/* On Ethernet a LID stands for this address, from a locally administered range. */
static inline uint64_t mac_of(uint32_t lid)
{
	return UINT64_C(0x02fab0000000) | (lid & 0xffffff);
}

#define QP_SMI 0
#define QP_GSI 1

#define VL_MANAGEMENT 15

enum {
	LRH_BYTES = 8,
	LRH_16B_BYTES = 16,
	MANAGEMENT_16B_BYTES = 8, /* These replace the BTH and DETH. */
	TAIL_16B_BYTES = 1,
	FLIT_BYTES = 8,
	GRH_BYTES = 40,
	ETHERNET_BYTES = 14,
	IPV4_BYTES = 20,
	UDP_BYTES = 8,
	BTH_BYTES = 12,
	DETH_BYTES = 8,
	XRCETH_BYTES = 4,
	VCRC_BYTES = 2,
	CRC_BYTES = 4, /* The ICRC and Ethernet's own CRC both have this size. */
};

struct gid {
	uint64_t prefix, guid;
};

static inline bool gid_equal(struct gid a, struct gid b)
{
	return a.prefix == b.prefix && a.guid == b.guid;
}

static inline struct gid gid_of_ipv4(uint32_t address)
{
	return (struct gid){ 0, UINT64_C(0xffff) << 32 | address };
}

static inline bool gid_is_ipv4(struct gid gid)
{
	return !gid.prefix && gid.guid >> 32 == 0xffff;
}

static inline bool gid_is_multicast(struct gid gid)
{
	return gid_is_ipv4(gid) ? (gid.guid >> 28 & 0xf) == 0xe : gid.prefix >> 56 == 0xff;
}

/* Programs pass an extended LID as a GID with this in its lower half. */
#define GID_HOLDS_LID UINT64_C(0x00066a0000000000)

static inline bool gid_holds_lid(struct gid gid)
{
	return gid.guid >> 40 == GID_HOLDS_LID >> 40;
}

static inline struct gid gid_get(const uint8_t *bytes)
{
	return (struct gid){ bytes_get(bytes, 8), bytes_get(bytes + 8, 8) };
}

static inline void gid_put(uint8_t *bytes, struct gid gid)
{
	bytes_put(bytes, 8, gid.prefix);
	bytes_put(bytes + 8, 8, gid.guid);
}

struct grh {
	struct gid source, destination;
	uint32_t flow_label;
	uint8_t traffic_class, hop_limit;
};

/* model/link_layer.h says how the link layers differ. */
enum link_layer_id {
	LINK_INFINIBAND,
	LINK_OMNI_PATH,
	LINK_ETHERNET,
	LINK_LAYER_COUNT,
};

struct packet {
	uint8_t *payload;
	uint32_t length;
	uint32_t slid, dlid;
	uint32_t source_qp, destination_qp;
	uint32_t qkey;
	uint16_t pkey;
	uint8_t sl;
	int8_t extra_bytes; /* It counts header bytes beyond a plain InfiniBand datagram's. */
	uint8_t layer;
	bool has_grh;
	struct grh grh;
};

/* Subnet management packets travel on VL15, outside partitions and flow control. */
static inline bool packet_is_smp(const struct packet *packet)
{
	return packet->source_qp == QP_SMI;
}

/* Ethernet switches tell connections apart by this UDP port. */
static inline uint16_t packet_source_port(const struct packet *packet)
{
	return 0xc000 | (random_mix((uint64_t)packet->source_qp * packet->destination_qp) & 0x3fff);
}

static inline bool packet_is_16b(const struct packet *packet)
{
	return lid_is_extended(packet->slid) || lid_is_extended(packet->dlid);
}

static inline bool packet_is_management(const struct packet *packet)
{
	return packet->source_qp <= QP_GSI || packet->destination_qp <= QP_GSI;
}

/* It returns what a port's data counters see, from the LRH through the ICRC, in their words. */
static inline uint32_t packet_counted_words(const struct packet *packet)
{
	uint32_t bytes = LRH_BYTES + (packet->has_grh ? GRH_BYTES : 0) + BTH_BYTES + DETH_BYTES +
	                 packet->extra_bytes + packet->length + CRC_BYTES;

	if (likely(packet->layer != LINK_OMNI_PATH))
		return DIV_ROUND_UP(bytes, 4);
	if (packet_is_16b(packet))
		bytes += LRH_16B_BYTES - LRH_BYTES + TAIL_16B_BYTES -
		         (packet_is_management(packet)
		                  ? BTH_BYTES + DETH_BYTES - MANAGEMENT_16B_BYTES
		                  : 0);
	return DIV_ROUND_UP(bytes, FLIT_BYTES);
}

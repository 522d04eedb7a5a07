/* Subnet management packets are routed by LID or along a directed route. */
#pragma once

#include "wire/packet.h"

#define SMP_CLASS_VERSION        1
#define SMP_DATA_OFFSET          64
#define SMP_DATA_SIZE            64
#define OPA_SMP_DATA_OFFSET      32
#define OPA_DIRECTED_DATA_OFFSET 176
#define SMP_MAX_HOPS             63

#define LIDS_PER_BLOCK        64
#define PKEYS_PER_BLOCK       32
#define MULTICAST_BLOCK_WORDS 32

#define SMP_RETURNING 0x8000 /* This direction bit is in the status. */

enum sm_attribute {
	SM_ATTR_NODE_DESCRIPTION = 0x0010,
	SM_ATTR_NODE_INFO = 0x0011,
	SM_ATTR_SWITCH_INFO = 0x0012,
	SM_ATTR_GUID_INFO = 0x0014,
	SM_ATTR_PORT_INFO = 0x0015,
	SM_ATTR_PKEY_TABLE = 0x0016,
	SM_ATTR_SL_TO_VL_TABLE = 0x0017,
	SM_ATTR_VL_ARBITRATION_TABLE = 0x0018,
	SM_ATTR_LINEAR_TABLE = 0x0019,
	SM_ATTR_MULTICAST_TABLE = 0x001b,
	SM_ATTR_SM_INFO = 0x0020,
	SM_ATTR_LED_INFO = 0x0031,
	SM_ATTR_CABLE_INFO = 0x0032,
	SM_ATTR_PORT_INFO_EXTENDED = 0x0033,
	/* These are Omni-Path's own. It also has SL to SC in place of SL to VL. */
	SM_ATTR_AGGREGATE = 0x0080,
	SM_ATTR_SC_TO_SC = 0x0081,
	SM_ATTR_SC_TO_SL = 0x0082,
	SM_ATTR_SC_TO_VL = 0x0084,
	SM_ATTR_SC_TO_NEIGHBOR_VL = 0x0085,
	SM_ATTR_PORT_STATE = 0x0087,
	SM_ATTR_BUFFER_CONTROL = 0x008a,
	SM_ATTR_CONGESTION_INFO = 0x008b,
	SM_ATTR_SWITCH_CONGESTION_LOG = 0x008c,
	SM_ATTR_SWITCH_CONGESTION = 0x008d,
	SM_ATTR_SWITCH_PORT_CONGESTION = 0x008e,
	SM_ATTR_ADAPTER_CONGESTION_LOG = 0x008f,
	SM_ATTR_ADAPTER_CONGESTION = 0x0090,
	SM_ATTR_CONGESTION_TABLE = 0x0091,
	/* These belong to vendors. */
	SM_ATTR_MELLANOX_SPACE = 0xff50,
	SM_ATTR_MELLANOX_REGISTER = 0xff52,
	SM_ATTR_MELLANOX_CABLE_INFO = 0xff60,
	SM_ATTR_MELLANOX_PORT_INFO = 0xff90,
	SM_ATTR_QIB_PACKET_GAP = 0xffa0,
};

/* It points into the route of a directed SMP, so writing through it changes the packet. */
struct directed_route {
	uint8_t *hop_pointer;
	const uint8_t *initial_path;
	uint8_t *return_path;
	/* LID routing comes before and after the directed part, in the packet's direction. */
	uint32_t from_lid, to_lid;
	uint8_t hop_count;
	bool returning;
};

static inline bool mad_is_directed(const uint8_t *mad)
{
	return mad[MAD_CLASS] == CLASS_SM_DIRECTED;
}

static inline unsigned smp_data_offset(const uint8_t *smp)
{
	if (mad_dialect(smp) == DIALECT_IB)
		return SMP_DATA_OFFSET;
	return mad_is_directed(smp) ? OPA_DIRECTED_DATA_OFFSET : OPA_SMP_DATA_OFFSET;
}

static inline struct directed_route smp_route(uint8_t *smp)
{
	bool returning = mad_status(smp) & SMP_RETURNING;
	bool is_opa = mad_dialect(smp) == DIALECT_OPA;
	uint32_t dr_slid = is_opa ? bits_get(smp, 256, 32) : lid_from_ib(bits_get(smp, 256, 16));
	uint32_t dr_dlid = is_opa ? bits_get(smp, 288, 32) : lid_from_ib(bits_get(smp, 272, 16));

	return (struct directed_route){
		.hop_pointer = smp + 6,
		.hop_count = smp[7],
		.initial_path = smp + (is_opa ? 40 : 128),
		.return_path = smp + (is_opa ? 104 : 192),
		.from_lid = returning ? dr_dlid : dr_slid,
		.to_lid = returning ? dr_slid : dr_dlid,
		.returning = returning,
	};
}

/* It turns a Get or Set into its response, in place. */
static inline void mad_make_response(uint8_t *mad, uint16_t status)
{
	mad[MAD_METHOD] = METHOD_GET_RESPONSE;
	mad_set_status(mad, status | (mad_is_directed(mad) ? SMP_RETURNING : 0));
}

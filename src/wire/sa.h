/* Subnet administration has this header, and the built-in manager serves these records. */
#pragma once

#include "wire/layout.h"
#include "wire/mad.h"
#include "wire/packet.h"

#define SA_CLASS_VERSION 2
#define SA_DATA_OFFSET   56

enum sa_method {
	SA_GET_TABLE = 0x12,
	SA_GET_TRACE_TABLE = 0x13,
	SA_GET_MULTI = 0x14,
	SA_DELETE = 0x15,
};

enum sa_attribute {
	SA_ATTR_NODE = 0x0011,
	SA_ATTR_PORT_INFO = 0x0012,
	SA_ATTR_SWITCH_INFO = 0x0014,
	SA_ATTR_LINEAR_TABLE = 0x0015,
	SA_ATTR_MULTICAST_TABLE = 0x0017,
	SA_ATTR_SM_INFO = 0x0018,
	SA_ATTR_LINK = 0x0020,
	SA_ATTR_PKEY_TABLE = 0x0033,
	SA_ATTR_PATH = 0x0035,
	SA_ATTR_MEMBER = 0x0038,
	SA_ATTR_CABLE_INFO = 0x0088,
	SA_ATTR_VIRTUAL_FABRIC = 0x0089,
	SA_ATTR_FABRIC_INFO = 0x008d,
};

/* These share a MAD's status with `enum mad_status`. */
enum sa_status {
	SA_NO_RESOURCES = 0x100,
	SA_INVALID_REQUEST = 0x200,
	SA_NO_RECORDS = 0x300,
	SA_TOO_MANY_RECORDS = 0x400,
	SA_INVALID_GID = 0x500,
	SA_TOO_FEW_COMPONENTS = 0x600,
};

struct sa_header {
	uint64_t key;
	uint64_t components; /* It has a bit for each field of the record that the query uses. */
	uint16_t record_flits;
};

/* Most records start with some of these, and an agent's attribute follows. */
struct record_id {
	uint32_t lid, to_lid;
	uint16_t block, pkey, address;
	uint8_t port, to_port, position, length, cable_type;
};

struct record_layout {
	uint16_t attribute;
	const struct layout *parts[3]; /* They follow each other. */
	uint16_t size;
	uint8_t components; /* Unless it is 0, only so many leading components count. */
};

/* It returns null for a record that the dialect lacks. */
const struct record_layout *record_layout(enum dialect dialect, uint16_t attribute);
/*
 * It sets the bits of the fields that `components` chooses in `mask`, a record of zeros. Decoding
 * the mask then gives a struct whose members are not 0 if they were chosen.
 */
void record_mask(const struct record_layout *record, uint64_t components, uint8_t *mask);

enum selector {
	SELECT_MORE,
	SELECT_LESS,
	SELECT_EXACTLY,
	SELECT_BEST,
};

/* In a query an MTU, rate or packet lifetime takes two components, the selector first. */
struct selected {
	uint8_t selector, code;
};

struct path_record {
	struct gid destination, source;
	uint32_t service_id[2], dlid, slid, flow_label;
	uint16_t pkey, qos_class;
	uint8_t is_raw, hop_limit, traffic_class, reversible, path_count, sl, preference;
	struct selected mtu, rate, life;
};

struct member_record {
	struct gid group, port;
	uint32_t qkey, flow_label;
	uint16_t mlid, pkey;
	uint8_t traffic_class, sl, hop_limit, scope, join_state;
	struct selected mtu, rate, life;
};

#define MGID_FROM_SA  UINT64_C(0xff10a01b00000000) /* A group that the SA names starts so. */
#define QKEY_OF_IPOIB 0xb1b

static inline struct gid ipoib_broadcast_gid(uint16_t pkey)
{
	return (struct gid){ UINT64_C(0xff12401b00000000) | (uint64_t)pkey << 16, UINT32_MAX };
}

enum join_state {
	JOIN_FULL = BIT(0),
	JOIN_RECEIVER = BIT(1),
	JOIN_SENDER = BIT(2),
	JOIN_FULL_SENDER = BIT(3),
};

#define SM_STATE_STANDBY 2
#define SM_STATE_MASTER  3

struct sm_info {
	uint64_t guid;
	uint32_t activity;
	uint8_t priority, state;
};

extern const struct layout sa_header_layout, ib_path_record, ib_member_record, ib_sm_info,
	opa_sm_info;

/* Rates have codes in the order of their invention. It returns the fastest within `mbps`. */
unsigned sa_rate_code(unsigned mbps);
/* It returns 0 for an unknown code. */
unsigned sa_rate_mbps(unsigned code);

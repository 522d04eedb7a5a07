/* Subnet administration: its header, and the records that the built-in manager serves. */
#pragma once

#include "wire/layout.h"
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
	SA_ATTR_SM_INFO = 0x0018,
	SA_ATTR_LINK = 0x0020,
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

/* A bit for each field of the record that a query means, in the record's order. */
static inline uint64_t sa_components(const uint8_t *mad)
{
	return bits_get(mad, 384, 64);
}

static inline void sa_set_record_size(uint8_t *mad, unsigned bytes)
{
	bits_put(mad, 352, 16, bytes / 8);
}

enum selector {
	SELECT_MORE,
	SELECT_LESS,
	SELECT_EXACTLY,
	SELECT_BEST,
};

/* An MTU, rate or packet lifetime. In a query each takes two components, the selector first. */
struct selected {
	uint8_t selector, code;
};

struct path_record {
	uint64_t service_id;
	struct gid destination, source;
	uint32_t dlid, slid, flow_label;
	uint16_t pkey, qos_class;
	uint8_t hop_limit, traffic_class, reversible, path_count, sl, preference;
	struct selected mtu, rate, life;
};

enum path_component {
	PATH_DGID = BIT(2),
	PATH_SGID = BIT(3),
	PATH_DLID = BIT(4),
	PATH_SLID = BIT(5),
	PATH_COUNT = BIT(12),
	PATH_PKEY = BIT(13),
	PATH_SL = BIT(15),
	PATH_MTU = 3 << 16,
	PATH_RATE = 3 << 18,
	PATH_LIFE = 3 << 20,
};

struct member_record {
	struct gid group, port;
	uint32_t qkey, flow_label;
	uint16_t mlid, pkey;
	uint8_t traffic_class, sl, hop_limit, scope, join_state;
	struct selected mtu, rate, life;
};

enum member_component {
	MEMBER_GROUP = BIT(0),
	MEMBER_PORT = BIT(1),
	MEMBER_QKEY = BIT(2),
	MEMBER_MTU = 3 << 4,
	MEMBER_TRAFFIC_CLASS = BIT(6),
	MEMBER_PKEY = BIT(7),
	MEMBER_RATE = 3 << 8,
	MEMBER_LIFE = 3 << 10,
	MEMBER_SL = BIT(12),
	MEMBER_FLOW_LABEL = BIT(13),
	MEMBER_HOP_LIMIT = BIT(14),
	MEMBER_SCOPE = BIT(15),
	MEMBER_JOIN_STATE = BIT(16),
};

enum join_state {
	JOIN_FULL = BIT(0),
	JOIN_RECEIVER = BIT(1),
	JOIN_SENDER = BIT(2),
	JOIN_FULL_SENDER = BIT(3),
};

#define SM_STATE_MASTER 3

struct sm_info {
	uint64_t guid;
	uint32_t activity;
	uint8_t priority, state;
};

extern const struct layout ib_path_record, ib_member_record, ib_sm_info, opa_sm_info;

/* Rates have codes in the order of their invention. This gives the fastest within `mbps`. */
unsigned sa_rate_code(unsigned mbps);
/* 0 for a code that is none. */
unsigned sa_rate_mbps(unsigned code);

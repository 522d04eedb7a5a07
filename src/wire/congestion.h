/* In the congestion control class, an attribute that is a list has a layout for one item. */
#pragma once

#include "wire/layout.h"

#define CC_CLASS_VERSION 2
#define CC_DATA_OFFSET   64
#define CC_LOG_OFFSET    32

#define CC_PORTS_PER_BLOCK 48

enum cc_attribute {
	CC_ATTR_INFO = 0x0011,
	CC_ATTR_KEY = 0x0012,
	CC_ATTR_LOG = 0x0013,
	CC_ATTR_SWITCH_SETTING = 0x0014,
	CC_ATTR_SWITCH_PORT_SETTING = 0x0015,
	CC_ATTR_ADAPTER_SETTING = 0x0016,
	CC_ATTR_TABLE = 0x0017,
	CC_ATTR_TIMESTAMP = 0x0018,
};

struct cc_info {
	uint16_t capabilities;
	uint8_t table_blocks, log_length;
};

struct cc_key_info {
	uint64_t key;
	uint16_t lease_s, violations;
	uint8_t protection;
};

/* These bits choose the parts of a switch's setting that a Set changes. */
enum cc_switch_control {
	CC_SET_VICTIMS = BIT(0),
	CC_SET_STARVED = BIT(1),
	CC_SET_THRESHOLD = BIT(2),
	CC_SET_STARVATION = BIT(3),
	CC_SET_MARKING_RATE = BIT(4),
};

struct cc_switch_setting {
	uint32_t control_map;
	uint8_t victims[32], starved[32];
	uint16_t return_delay, marking_rate;
	uint8_t threshold, packet_size, starvation_threshold;
};

struct cc_port_setting {
	uint16_t parameter;
	uint8_t is_valid, is_for_starvation, threshold, packet_size;
};

struct cc_adapter_setting {
	uint32_t control_map;
	uint16_t port_control;
};

/* One of these for each SL follows the adapter's setting. */
struct cc_sl_setting {
	uint16_t timer;
	uint8_t increase, trigger, min;
};

/* A log starts with this, and its events follow. */
struct cc_log {
	uint32_t now, sl_map;
	uint16_t count;
	uint8_t type, port_map[32];
};

struct cc_event {
	uint32_t time, local_qp, remote_qp, slid, dlid;
	uint8_t sl, transport;
};

extern const struct layout ib_cc_info, ib_cc_key_info, ib_cc_switch_setting, ib_cc_port_setting,
	ib_cc_adapter_setting, ib_cc_sl_setting, ib_cc_switch_log, ib_cc_adapter_log,
	ib_cc_switch_event, ib_cc_adapter_event;
extern const struct layout opa_cc_info, opa_cc_adapter_setting, opa_cc_sl_setting,
	opa_cc_adapter_log, opa_cc_switch_event, opa_cc_adapter_event;

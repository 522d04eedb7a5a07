/* These attributes describe a whole node. */
#pragma once

#include "wire/layout.h"

struct node_info {
	uint64_t system_guid, node_guid, port_guid;
	uint32_t revision, vendor_id;
	uint16_t partition_cap, device_id;
	uint8_t base_version, class_version, type, port_count, local_port;
};

struct switch_info {
	uint32_t linear_cap, linear_top, multicast_cap, multicast_top;
	uint16_t enforcement_cap;
	uint8_t default_port, default_multicast_primary, default_multicast_other;
	uint8_t life_time, port_state_change, optimized_sl_to_vl;
	uint8_t can_enforce_inbound, can_enforce_outbound;
	uint8_t can_filter_raw_inbound, can_filter_raw_outbound;
	uint8_t enhanced_port0;
	uint8_t routing_supported, routing_enabled, multicast_mask, collective_mask;
};

extern const struct layout ib_node_info, ib_switch_info, opa_node_info, opa_switch_info;

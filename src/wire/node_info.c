#include "wire/node_info.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct node_info, member, at, width)
LAYOUT(ib_node_info, struct node_info, 40,
	F(base_version,    0,  8),
	F(class_version,   8,  8),
	F(type,           16,  8),
	F(port_count,     24,  8),
	F(system_guid,    32, 64),
	F(node_guid,      96, 64),
	F(port_guid,     160, 64),
	F(partition_cap, 224, 16),
	F(device_id,     240, 16),
	F(revision,      256, 32),
	F(local_port,    288,  8),
	F(vendor_id,     296, 24));

LAYOUT(opa_node_info, struct node_info, 44,
	F(base_version,    0,  8),
	F(class_version,   8,  8),
	F(type,           16,  8),
	F(port_count,     24,  8),
	F(system_guid,    64, 64),
	F(node_guid,     128, 64),
	F(port_guid,     192, 64),
	F(partition_cap, 256, 16),
	F(device_id,     272, 16),
	F(revision,      288, 32),
	F(local_port,    320,  8),
	F(vendor_id,     328, 24));
#undef F

#define F(member, at, width) FIELD(struct switch_info, member, at, width)
LAYOUT(ib_switch_info, struct switch_info, 20,
	F(linear_cap,                  0, 16),
	F(multicast_cap,              32, 16),
	F(linear_top,                 48, 16),
	F(default_port,               64,  8),
	F(default_multicast_primary,  72,  8),
	F(default_multicast_other,    80,  8),
	F(life_time,                  88,  5),
	F(port_state_change,          93,  1),
	F(optimized_sl_to_vl,         94,  2),
	F(enforcement_cap,           112, 16),
	F(can_enforce_inbound,       128,  1),
	F(can_enforce_outbound,      129,  1),
	F(can_filter_raw_inbound,    130,  1),
	F(can_filter_raw_outbound,   131,  1),
	F(enhanced_port0,            132,  1),
	F(multicast_top,             144, 16));

LAYOUT(opa_switch_info, struct switch_info, 84,
	F(linear_cap,          0, 32),
	F(multicast_cap,      64, 32),
	F(linear_top,         96, 32),
	F(multicast_top,     128, 32),
	F(life_time,         536,  5),
	F(port_state_change, 541,  1),
	F(enforcement_cap,   560, 16),
	F(routing_supported, 592,  8),
	F(routing_enabled,   600,  8),
	F(enhanced_port0,    612,  1),
	F(collective_mask,   618,  3),
	F(multicast_mask,    621,  3));

/* These attributes describe one port. Widths and speeds are in the dialect's own codes. */
#pragma once

#include "wire/layout.h"

/* So many top bits of a LID mark multicast, and so many after them mark a collective. */
#define OPA_MULTICAST_MASK  4
#define OPA_COLLECTIVE_MASK 1

/* Only Omni-Path's PortInfo has these fields. */
struct opa_port_info {
	uint64_t neighbor_guid, preemption;
	uint32_t flow_control_mask, trap_qp, sa_qp, error_actions;
	uint16_t downgrade_supported, downgrade_enabled, downgrade_sending, downgrade_receiving;
	uint16_t link_modes, mode, formats_supported, formats, interleave;
	uint16_t high_limit, preempting_limit, pkey_8b, pkey_10b;
	uint16_t buffer_space, vl15_credits;
	uint8_t is_beaconing, is_configured, neighbor_is_normal, offline_reason;
	uint8_t port_type, multicast_mask, collective_mask;
	uint8_t init_reason, down_reason, neighbor_down_reason;
	uint8_t crc_supported, crc_modes, crc_active;
	uint8_t credit_rate, buffer_unit, replay_depth, wire_depth;
	uint8_t neighbor_port, neighbor_is_switch, may_manage;
	uint8_t mtus[16], queue_limits[32]; /* The first has two VLs in a byte. */
};

struct port_info {
	uint64_t m_key, gid_prefix;
	uint32_t lid, sm_lid, capabilities, round_trip_latency;
	uint16_t capabilities2, m_key_lease_s, max_credit_hint;
	uint16_t m_key_violations, pkey_violations, qkey_violations;
	uint16_t width_enabled, width_supported, width_active;
	uint16_t speed_enabled, speed_supported, speed_active;
	uint8_t ext_speed_enabled, ext_speed_supported, ext_speed_active;
	uint8_t ext2_speed_enabled, ext2_speed_supported, ext2_speed_active;
	uint8_t local_port, state, phys_state, link_down_default;
	uint8_t m_key_protection, lmc, sm_sl, neighbor_mtu, mtu_cap;
	uint8_t vl_cap, operational_vls, vl_high_limit, vl_arbitration_high_cap,
		vl_arbitration_low_cap;
	uint8_t vl_stall_count, head_of_queue_life;
	uint8_t enforce_inbound, enforce_outbound, filter_raw_inbound, filter_raw_outbound;
	uint8_t guid_cap, client_reregister, multicast_trap_suppression;
	uint8_t subnet_timeout, response_time, phy_error_threshold, overrun_threshold;
	struct opa_port_info opa;
};

/* It describes forward error correction, by speed. */
struct port_info_extended {
	uint32_t capabilities;
	uint16_t fec_active;
	uint16_t fec_supported[4], fec_enabled[4]; /* They are for FDR, EDR, HDR and NDR. */
};

/* FDR10 shows in Mellanox's ExtendedPortInfo. */
struct mellanox_port_info {
	uint8_t state_change_enable, speed_supported, speed_enabled, speed_active;
};

struct vl_weight {
	uint8_t vl, weight;
};

extern const struct layout ib_vl_weight, opa_vl_weight;
extern const struct layout ib_port_info, ib_port_info_extended, ib_mellanox_port_info;
extern const struct layout opa_port_info, opa_port_state_info, opa_led_info;

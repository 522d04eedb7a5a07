/* These registers of Mellanox's describe one port or its module. Each has NVIDIA's name beside it.
 */
#pragma once

#include "wire/layout.h"

#define REGISTER_LANES 4 /* Most have room for eight, which no port here has in one module. */

/* PLIB, PLLP and PMLP tell where a port is. */
struct port_place {
	uint16_t number, cage;
	uint8_t in_cage, cage_order; /* A cage has two to the power of the second. */
	uint8_t width, modules[REGISTER_LANES], tx_lanes[REGISTER_LANES], rx_lanes[REGISTER_LANES];
};

/* PAOS and PPAOS have this. */
struct port_status {
	uint8_t wanted, actual, changes_wanted;
};

struct rate_masks {
	uint16_t widths, speeds;
};

/* PTYS has InfiniBand's rates in the masks, and Ethernet's in the modes. */
struct port_rates {
	uint8_t protocol;
	uint16_t data_rate; /* The unit is 100 Mb/s. */
	struct rate_masks supported, enabled, active;
	uint32_t modes_supported, modes_enabled, mode_active;
};

/* PDDR has this header, and then one of the pages below. */
struct diagnosis {
	uint8_t page, in_microwatts;
};

#define DIAGNOSIS_PAGE_AT 8

struct link_state {
	uint8_t protocol, manager_state, ethernet_state, infiniband_state;
	uint16_t fec;
	uint32_t enabled, offered, of_cable, active; /* These are masks or modes, as in PTYS. */
};

struct link_advice {
	uint16_t code;
	char text[64];
};

struct link_fall {
	uint8_t blame, own_reason, peer_reason, reason;
};

struct module_info {
	uint8_t technology, kind, length, form, state, speeds, widths, monitors;
	uint8_t interface, active_interface, version, valid_outputs;
	uint16_t readings[5][REGISTER_LANES], alarms[5][2]; /* model/module.h has their order. */
	uint16_t wavelength_nm, lane_states;
	uint32_t revision, firmware, oui;
	uint64_t date;
	char vendor[16], part[16], serial[16];
};

struct module_flags {
	uint8_t temperature, voltage, signal_lost;
	uint8_t lanes[3][4]; /* Each gauge of a lane has a mask for each threshold. */
};

/* MCIA reads a module's memory, and so does the SMA's CableInfo. */
struct module_window {
	uint8_t status, device, page;
	uint16_t address, size;
};

#define MODULE_WINDOW_AT    16
#define MODULE_WINDOW_BYTES 128

/* PPCNT has this header, and then a group of counters. */
struct counter_group {
	uint8_t group, clears;
};

#define COUNTER_GROUP_AT 8

/* A rate is its coefficient times ten to the power of minus its magnitude. */
struct ber {
	uint8_t magnitude, coefficient;
};

struct error_rates {
	uint64_t elapsed_ms, bits;
	struct ber raw, effective, symbol, lanes[REGISTER_LANES];
};

extern const struct layout register_plib, register_pllp, register_pmlp, register_paos,
	register_ppaos, register_pmaos, register_ptys, register_pddr, register_link_state,
	register_link_advice, register_link_fall, register_module_info, register_module_flags,
	register_mcia, ib_cable_info, register_ppcnt, register_error_rates;

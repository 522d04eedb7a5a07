/* These registers of Mellanox's describe a whole device. Each has NVIDIA's name beside it. */
#pragma once

#include "wire/layout.h"

/* A request and its answer start with this, and go on with the register. */
struct register_header {
	uint8_t type, status, is_response, method, class, register_type;
	uint16_t id, register_words; /* The second counts the register's own heading too. */
};

#define REGISTER_HEADER_BYTES 20

/* MGIR starts as the vendor's GeneralInfo, which alone has the masks. A command has less. */
struct general_info {
	uint32_t uptime_s;
	uint32_t firmware[3]; /* They are major, minor and subminor. */
	uint8_t short_firmware[3];
	uint8_t port_count, process, is_secure;
	uint16_t hardware_revision, device_id, hardware_id;
	char board_id[16];
	uint32_t capabilities[2];
};

/* MSGI has this. */
struct nameplate {
	char serial[24], part[20], name[64];
	uint32_t revision;
};

/* SPZR has this. */
struct switch_identity {
	uint64_t system_guid, port_guid, guid;
	uint32_t capabilities;
	uint8_t sets_description, has_enhanced_port0;
	char description[64];
};

/* MGPIR, MSCI, MTCAP and MFCR tell what parts a device has. SLTP tells its process. */
struct inventory {
	uint64_t sensors;
	uint32_t logic_version;
	uint16_t fans;
	uint8_t modules, sensor_count, diode_count, fan_drives, process;
};

/* MTMP is in eighths of a degree. */
struct sensor {
	uint16_t index, temperature, hottest, high, low;
	uint8_t is_diode, forgets, events;
	uint64_t name;
};

/* MFSM and FORE have this. */
struct fans {
	uint8_t tachometer;
	uint16_t rpm, too_slow, too_fast;
};

/* MSPS is not documented. This much is known from the tools that read it. */
struct power_supplies {
	struct power_supply {
		uint8_t presence, output, fan, has_watts;
		uint16_t watts;
		char serial[12], part[16];
	} each[2];
};

/* MPEIN has this. MPCNT has only the place and a group of counters. */
struct pci_info {
	uint32_t place; /* It is 0 for the device's own link. */
	uint8_t best_lanes, lanes, group;
	uint16_t best_speed, speed, functions, address;
};

/* MCQS, MCQI and MCC tell of the firmware. */
struct component {
	uint16_t index, kind;
	uint8_t is_last, is_pending, status, info;
	uint32_t info_size, heading, version; /* The heading is a mask, or the size of the text. */
	char text[20];
};

#define COMPONENT_INFO_BYTES 124

/* MQIS reads a part of a text. */
struct device_text {
	uint8_t kind;
	uint16_t whole_size, offset, size;
};

#define DEVICE_TEXT_AT    16
#define DEVICE_TEXT_BYTES 8

/* PCAM and MCAM list registers, with a bit for each. */
struct register_list {
	uint8_t group, mask[16];
};

extern const struct layout register_header, register_mgir, ib_mellanox_general_info, register_msgi,
	register_spzr, register_mgpir, register_msci, register_mtcap, register_mfcr, register_sltp,
	register_mtmp, register_mfsm, register_fore, register_msps, register_mpein, register_mpcnt,
	register_mcqs, register_mcqi, register_mcc, register_mqis, register_list,
	mailbox_firmware_info;

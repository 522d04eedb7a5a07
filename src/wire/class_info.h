/* What an agent of a general service says about itself. */
#pragma once

#include "wire/layout.h"

#define OPA_CLASS_PORT_INFO_SIZE 80 /* it starts as InfiniBand's does */
#define CLASS_RESPONSE_TIME      18 /* 4.096 us times two to this power: about a second */

/* Our agents neither redirect nor send traps of their class, so those fields stay zero. */
struct class_port_info {
	uint32_t capabilities2;
	uint16_t capabilities;
	uint8_t base_version, class_version, response_time;
};

/* GeneralInfo of Mellanox's vendor class. */
struct mellanox_general_info {
	uint32_t uptime_s;
	uint32_t firmware[3]; /* major, minor, subminor */
	uint8_t short_firmware[3];
	uint16_t hardware_revision, device_id;
	char board_id[16];
};

extern const struct layout ib_class_port_info, ib_mellanox_general_info;

/* The agent of a general service describes itself in these attributes. */
#pragma once

#include "wire/layout.h"

#define OPA_CLASS_PORT_INFO_SIZE 80 /* It starts as InfiniBand's does. */
#define CLASS_RESPONSE_TIME      18 /* It means 4.096 us times 2^18, about a second. */

/* Our agents neither redirect nor send traps of their class, so those fields stay zero. */
struct class_port_info {
	uint32_t capabilities2;
	uint16_t capabilities;
	uint8_t base_version, class_version, response_time;
};

extern const struct layout ib_class_port_info;

#include "wire/class_info.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct class_port_info, member, at, width)
LAYOUT(ib_class_port_info, struct class_port_info, 72,
	F(base_version,   0,  8),
	F(class_version,  8,  8),
	F(capabilities,  16, 16),
	F(capabilities2, 32, 27),
	F(response_time, 59,  5));
#undef F

#define F(member, at, width) FIELD(struct mellanox_general_info, member, at, width)
LAYOUT(ib_mellanox_general_info, struct mellanox_general_info, 128,
	F(hardware_revision,   0,  16),
	F(device_id,          16,  16),
	F(uptime_s,          224,  32),
	F(short_firmware[0], 264,   8),
	F(short_firmware[1], 272,   8),
	F(short_firmware[2], 280,   8),
	F(board_id,          384, 128),
	F(firmware[0],       544,  32),
	F(firmware[1],       576,  32),
	F(firmware[2],       608,  32));

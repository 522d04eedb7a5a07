#include "wire/device_registers.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct register_header, member, at, width)
LAYOUT(register_header, struct register_header, REGISTER_HEADER_BYTES,
	F(type,             0,  5),
	F(status,          17,  7),
	F(id,              32, 16),
	F(is_response,     48,  1),
	F(method,          49,  7),
	F(class,           56,  8),
	F(register_type,  128,  5),
	F(register_words, 133, 11));
#undef F

#define F(member, at, width) FIELD(struct general_info, member, at, width)
#define GENERAL \
	F(hardware_revision,   0,  16), \
	F(device_id,          16,  16), \
	F(port_count,         40,   8), \
	F(process,            48,   5), \
	F(hardware_id,        80,  16), \
	F(uptime_s,          224,  32), \
	F(is_secure,         263,   1), \
	F(short_firmware[0], 264,   8), \
	F(short_firmware[1], 272,   8), \
	F(short_firmware[2], 280,   8), \
	F(board_id,          384, 128), \
	F(firmware[0],       544,  32), \
	F(firmware[1],       576,  32), \
	F(firmware[2],       608,  32)
LAYOUT(register_mgir, struct general_info, 160, GENERAL);
LAYOUT(ib_mellanox_general_info, struct general_info, 144,
	GENERAL, F(capabilities[0], 1024, 32), F(capabilities[1], 1056, 32));
LAYOUT(mailbox_firmware_info, struct general_info, 36,
	F(firmware[0], 0, 16), F(firmware[1], 32, 16), F(firmware[2], 48, 16), F(board_id, 160, 128));
#undef F

#define F(member, at, width) FIELD(struct nameplate, member, at, width)
LAYOUT(register_msgi, struct nameplate, 128,
	F(serial, 0, 192), F(part, 256, 160), F(revision, 448, 32), F(name, 512, 512));
#undef F

#define F(member, at, width) FIELD(struct switch_identity, member, at, width)
LAYOUT(register_spzr, struct switch_identity, 112,
	F(sets_description,    16,   1),
	F(has_enhanced_port0,  30,   1),
	F(capabilities,        32,  32),
	F(system_guid,         64,  64),
	F(port_guid,          128,  64),
	F(guid,               192,  64),
	F(description,        384, 512));
#undef F

#define F(member, at, width) FIELD(struct inventory, member, at, width)
LAYOUT(register_mgpir, struct inventory, 160, F(modules, 56, 8));
LAYOUT(register_msci,  struct inventory,  12, F(logic_version, 32, 32));
LAYOUT(register_mtcap, struct inventory,  16, F(sensor_count, 25, 7), F(diode_count, 56, 8), F(sensors, 64, 64));
LAYOUT(register_mfcr,  struct inventory,   8, F(fans, 32, 16), F(fan_drives, 59, 5));
LAYOUT(register_sltp,  struct inventory,  40, F(process, 4, 4));
#undef F

#define F(member, at, width) FIELD(struct sensor, member, at, width)
LAYOUT(register_mtmp, struct sensor, 32,
	F(is_diode,      0,  1),
	F(index,        20, 12),
	F(temperature,  48, 16),
	F(forgets,      65,  1),
	F(hottest,      80, 16),
	F(events,       96,  4),
	F(high,        112, 16),
	F(low,         144, 16),
	F(name,        192, 64));
#undef F

#define F(member, at, width) FIELD(struct fans, member, at, width)
LAYOUT(register_mfsm, struct fans,  8, F(tachometer, 4, 4), F(rpm, 48, 16));
LAYOUT(register_fore, struct fans, 12, F(too_slow, 0, 16), F(too_fast, 32, 16));
#undef F

#define F(n, member, at, width) FIELD(struct power_supplies, each[n].member, 640 * (n) + (at), width)
#define SUPPLY(n) \
	F(n, presence, 0, 4), F(n, output, 24, 4), F(n, fan, 60, 4), F(n, has_watts, 64, 1), \
	F(n, watts, 80, 16), F(n, serial, 128, 96), F(n, part, 384, 128)
LAYOUT(register_msps, struct power_supplies, 160, SUPPLY(0), SUPPLY(1));
#undef F

#define F(member, at, width) FIELD(struct pci_info, member, at, width)
LAYOUT(register_mpein, struct pci_info, 48,
	F(place,        2, 22),
	F(best_lanes,  72,  8),
	F(best_speed,  80, 16),
	F(lanes,      104,  8),
	F(speed,      112, 16),
	F(functions,  128, 16),
	F(address,    160, 16));
LAYOUT(register_mpcnt, struct pci_info, 256, F(place, 2, 22), F(group, 26, 6));
#undef F

#define F(member, at, width) FIELD(struct component, member, at, width)
LAYOUT(register_mcqs, struct component, 16, F(is_last, 0, 1), F(index, 16, 16), F(kind, 48, 16), F(status, 87, 5));
LAYOUT(register_mcc,  struct component, 32, F(status, 124, 4));
LAYOUT(register_mcqi, struct component, 148,
	F(is_pending,   0,   1),
	F(index,       16,  16),
	F(info,        91,   5),
	F(info_size,   96,  32),
	F(heading,    192,  32),
	F(version,    224,  32),
	F(text,       448, 160));
#undef F

#define F(member, at, width) FIELD(struct device_text, member, at, width)
LAYOUT(register_mqis, struct device_text, 24,
	F(kind, 24, 8), F(whole_size, 48, 16), F(offset, 64, 16), F(size, 80, 16));
#undef F

#define F(member, at, width) FIELD(struct register_list, member, at, width)
LAYOUT(register_list, struct register_list, 72, F(group, 24, 8), F(mask, 64, 128));

#include "wire/port_registers.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct port_place, member, at, width)
#define LANE(n) F(rx_lanes[n], 36 + 32 * (n), 4), F(tx_lanes[n], 44 + 32 * (n), 4), F(modules[n], 56 + 32 * (n), 8)
LAYOUT(register_plib, struct port_place, 16, F(number, 22, 10));
LAYOUT(register_pllp, struct port_place, 24, F(cage, 22, 10), F(cage_order, 36, 4), F(in_cage, 52, 4));
LAYOUT(register_pmlp, struct port_place, 64, F(width, 24, 8), LANE(0), LANE(1), LANE(2), LANE(3));
#undef F

#define F(member, at, width) FIELD(struct port_status, member, at, width)
LAYOUT(register_paos,  struct port_status, 16, F(wanted, 20, 4), F(actual, 28, 4), F(changes_wanted, 32, 1));
LAYOUT(register_pmaos, struct port_status, 16, F(wanted, 20, 4), F(actual, 28, 4));
LAYOUT(register_ppaos, struct port_status, 16, F(wanted, 52, 4), F(actual, 60, 4));
#undef F

#define F(member, at, width) FIELD(struct port_rates, member, at, width)
#define MASKS(member, at)    F(member.widths, at, 16), F(member.speeds, (at) + 16, 16)
LAYOUT(register_ptys, struct port_rates, 68,
	F(protocol,         29,  3),
	F(data_rate,        48, 16),
	F(modes_supported,  64, 32), MASKS(supported, 128),
	F(modes_enabled,   160, 32), MASKS(enabled,   224),
	F(mode_active,     256, 32), MASKS(active,    320));
#undef F

#define F(member, at, width) FIELD(struct diagnosis, member, at, width)
LAYOUT(register_pddr, struct diagnosis, 256, F(in_microwatts, 33, 2), F(page, 56, 8));
#undef F

#define F(member, at, width) FIELD(struct link_state, member, at, width)
LAYOUT(register_link_state, struct link_state, 248,
	F(protocol,           8,  4),
	F(manager_state,     32,  8),
	F(ethernet_state,    40,  8),
	F(infiniband_state,  48,  8),
	F(enabled,           64, 32),
	F(offered,           96, 32),
	F(of_cable,         128, 32),
	F(active,           160, 32),
	F(fec,              224, 16));
#undef F

#define F(member, at, width) FIELD(struct link_advice, member, at, width)
LAYOUT(register_link_advice, struct link_advice, 248, F(code, 48, 16), F(text, 96, 512));
#undef F

#define F(member, at, width) FIELD(struct link_fall, member, at, width)
LAYOUT(register_link_fall, struct link_fall, 248,
	F(blame, 28, 4), F(own_reason, 56, 8), F(peer_reason, 88, 8), F(reason, 120, 8));
#undef F

#define F(member, at, width) FIELD(struct module_info, member, at, width)
#define PAIR(array, first, at) F(array[first], at, 16), F(array[(first) + 1], (at) + 16, 16)
#define LANES(gauge, at)       PAIR(readings[gauge], 0, at), PAIR(readings[gauge], 2, (at) + 32)
LAYOUT(register_module_info, struct module_info, 248,
	F(technology,        0,   8),
	F(interface,        16,   8),
	F(kind,             32,   4),
	F(length,           40,   8),
	F(form,             48,   8),
	F(vendor,          160, 128),
	F(part,            288, 128),
	F(revision,        416,  32),
	F(firmware,        448,  32),
	F(serial,          480, 128),
	F(readings[0][0],  608,  16),
	F(readings[1][0],  624,  16),
	LANES(2, 640), LANES(4, 768), LANES(3, 896),
	PAIR(alarms[0], 0, 1024), PAIR(alarms[1], 0, 1056), PAIR(alarms[2], 0, 1088),
	PAIR(alarms[4], 0, 1120), PAIR(alarms[3], 0, 1152),
	F(state,          1184,   3),
	F(wavelength_nm,  1200,  16),
	F(active_interface, 1216, 8),
	F(speeds,         1240,   8),
	F(monitors,       1264,   8),
	F(widths,         1274,   6),
	F(lane_states,    1280,  16),
	F(version,        1368,   8),
	F(date,           1408,  64),
	F(oui,            1480,  24),
	F(valid_outputs,  1528,   8));
#undef F

#define F(member, at, width) FIELD(struct module_flags, member, at, width)
#define FLAGS(gauge, at) \
	F(lanes[gauge][0], at, 8), F(lanes[gauge][1], (at) + 8, 8), \
	F(lanes[gauge][2], (at) + 16, 8), F(lanes[gauge][3], (at) + 24, 8)
LAYOUT(register_module_flags, struct module_flags, 248,
	F(temperature, 0, 4), F(voltage, 4, 4), FLAGS(2, 64), FLAGS(1, 96), F(signal_lost, 128, 8),
	FLAGS(0, 160));
#undef F

#define F(member, at, width) FIELD(struct module_window, member, at, width)
LAYOUT(register_mcia, struct module_window, 148,
	F(status, 24, 8), F(device, 32, 8), F(page, 40, 8), F(address, 48, 16), F(size, 80, 16));
LAYOUT(ib_cable_info, struct module_window, 64,
	F(device, 0, 8), F(page, 8, 8), F(address, 16, 16), F(size, 48, 16));
#undef F

#define F(member, at, width) FIELD(struct counter_group, member, at, width)
LAYOUT(register_ppcnt, struct counter_group, 256, F(group, 26, 6), F(clears, 32, 1));
#undef F

#define F(member, at, width) FIELD(struct error_rates, member, at, width)
#define BER(member, at)      F(member.magnitude, at, 8), F(member.coefficient, (at) + 12, 4)
LAYOUT(register_error_rates, struct error_rates, 248,
	F(elapsed_ms, 0, 64), F(bits, 64, 64), BER(raw, 784), BER(effective, 816), BER(symbol, 848),
	BER(lanes[0], 864), BER(lanes[1], 880), BER(lanes[2], 896), BER(lanes[3], 912));

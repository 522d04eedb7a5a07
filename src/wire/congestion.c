#include "wire/congestion.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct cc_info, member, at, width)
LAYOUT(ib_cc_info, struct cc_info, 4,
	F(capabilities, 0, 16), F(table_blocks, 16, 8));
LAYOUT(opa_cc_info, struct cc_info, 4,
	F(capabilities, 0, 16), F(table_blocks, 16, 8), F(log_length, 24, 8));
#undef F

#define F(member, at, width) FIELD(struct cc_key_info, member, at, width)
LAYOUT(ib_cc_key_info, struct cc_key_info, 14,
	F(key, 0, 64), F(protection, 64, 1), F(lease_s, 80, 16), F(violations, 96, 16));
#undef F

#define F(member, at, width) FIELD(struct cc_switch_setting, member, at, width)
LAYOUT(ib_cc_switch_setting, struct cc_switch_setting, 76,
	F(control_map,            0,  32),
	F(victims,               32, 256),
	F(starved,              288, 256),
	F(threshold,            544,   4),
	F(packet_size,          552,   8),
	F(starvation_threshold, 560,   4),
	F(return_delay,         576,  16),
	F(marking_rate,         592,  16));
#undef F

#define F(member, at, width) FIELD(struct cc_port_setting, member, at, width)
LAYOUT(ib_cc_port_setting, struct cc_port_setting, 4,
	F(is_valid, 0, 1), F(is_for_starvation, 1, 1), F(threshold, 4, 4), F(packet_size, 8, 8),
	F(parameter, 16, 16));
#undef F

#define F(member, at, width) FIELD(struct cc_adapter_setting, member, at, width)
LAYOUT(ib_cc_adapter_setting, struct cc_adapter_setting, 4, F(port_control, 0, 16), F(control_map, 16, 16));
LAYOUT(opa_cc_adapter_setting, struct cc_adapter_setting, 6, F(control_map, 0, 32), F(port_control, 32, 16));
#undef F

#define F(member, at, width) FIELD(struct cc_sl_setting, member, at, width)
LAYOUT(ib_cc_sl_setting, struct cc_sl_setting, 8,
	F(timer, 0, 16), F(increase, 16, 8), F(trigger, 24, 8), F(min, 32, 8));
LAYOUT(opa_cc_sl_setting, struct cc_sl_setting, 6,
	F(increase, 0, 8), F(timer, 16, 16), F(trigger, 32, 8), F(min, 40, 8));
#undef F

#define F(member, at, width) FIELD(struct cc_log, member, at, width)
LAYOUT(ib_cc_switch_log, struct cc_log, 40,
	F(type, 0, 8), F(count, 16, 16), F(now, 32, 32), F(port_map, 64, 256));
LAYOUT(ib_cc_adapter_log, struct cc_log, 12,
	F(type, 0, 8), F(count, 16, 16), F(sl_map, 32, 16), F(now, 64, 32));
LAYOUT(opa_cc_adapter_log, struct cc_log, 12,
	F(type, 0, 8), F(count, 16, 16), F(now, 32, 32), F(sl_map, 64, 32));
#undef F

/* An adapter's event is as ibccquery reads it; OpenSM's header has another order. */
#define F(member, at, width) FIELD(struct cc_event, member, at, width)
LAYOUT(ib_cc_switch_event, struct cc_event, 12,
	F(slid, 0, 16), F(dlid, 16, 16), F(sl, 32, 4), F(time, 64, 32));
LAYOUT(ib_cc_adapter_event, struct cc_event, 16,
	F(local_qp, 0, 24), F(sl, 24, 4), F(transport, 28, 4), F(remote_qp, 32, 24),
	F(slid, 64, 16), F(dlid, 80, 16), F(time, 96, 32));
LAYOUT(opa_cc_switch_event, struct cc_event, 16,
	F(slid, 0, 32), F(dlid, 32, 32), F(sl, 64, 5), F(time, 96, 32));
LAYOUT(opa_cc_adapter_event, struct cc_event, 16,
	F(local_qp, 0, 24), F(remote_qp, 24, 24), F(sl, 48, 5), F(transport, 53, 3),
	F(dlid, 64, 32), F(time, 96, 32));

#include "wire/opa.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct aggregate_segment, member, at, width)
LAYOUT(opa_aggregate_segment, struct aggregate_segment, 8,
	F(id, 0, 16), F(has_failed, 16, 1), F(flits, 25, 7), F(modifier, 32, 32));
#undef F

#define F(member, at, width) FIELD(struct buffer_limits, member, at, width)
LAYOUT(opa_buffer_limits, struct buffer_limits, 4, F(dedicated, 0, 16), F(shared, 16, 16));
#undef F

#define F(member, at, width) FIELD(struct pma_selection, member, at, width)
LAYOUT(opa_one_port, struct pma_selection, 8, F(port_number, 0, 8), F(select, 32, 32));
LAYOUT(opa_many_ports, struct pma_selection, 40,
	F(ports[3], 0, 64), F(ports[2], 64, 64), F(ports[1], 128, 64), F(ports[0], 192, 64),
	F(select, 256, 32), F(integrity_resolution, 312, 4), F(recovery_resolution, 316, 4));
#undef F

#define F(member, at, width) FIELD(struct latched_error, member, at, width)
#define ERROR_CODE           F(is_set, 0, 1), F(code, 4, 4)
LAYOUT(opa_plain_error, struct latched_error, 1, ERROR_CODE);
LAYOUT(opa_constraint_error, struct latched_error, 8, ERROR_CODE, F(pkey, 16, 16), F(slid, 32, 32));
LAYOUT(opa_relay_error, struct latched_error, 8, ERROR_CODE, F(slid, 8, 24), F(dlid, 40, 24));

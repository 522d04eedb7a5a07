#include "wire/class_info.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct class_port_info, member, at, width)
LAYOUT(ib_class_port_info, struct class_port_info, 72,
	F(base_version,   0,  8),
	F(class_version,  8,  8),
	F(capabilities,  16, 16),
	F(capabilities2, 32, 27),
	F(response_time, 59,  5));

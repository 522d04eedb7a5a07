#include "wire/pma.h"

/* clang-format off */
#define SLOTS(member, at, width) \
	SLOT(member,  0, at, width), SLOT(member,  1, at, width), SLOT(member,  2, at, width), \
	SLOT(member,  3, at, width), SLOT(member,  4, at, width), SLOT(member,  5, at, width), \
	SLOT(member,  6, at, width), SLOT(member,  7, at, width), SLOT(member,  8, at, width), \
	SLOT(member,  9, at, width), SLOT(member, 10, at, width), SLOT(member, 11, at, width), \
	SLOT(member, 12, at, width), SLOT(member, 13, at, width), SLOT(member, 14, at, width)
#define SLOT(member, number, at, width) F(member[number], (at) + (number) * (width), width)

#define F(member, at, width) FIELD(struct samples_control, member, at, width)
LAYOUT(ib_samples_control, struct samples_control, 192,
	F(opcode,             0,  8),
	F(port_number,        8,  8),
	F(tick,              16,  8),
	F(counter_width,     29,  3),
	F(first_slot_masks,  34, 30),
	F(second_slot_masks, 65, 15),
	F(status,            94,  2),
	F(options,           96, 64),
	F(delay_ticks,      224, 32),
	F(interval_ticks,   256, 32),
	F(tag,              288, 16),
	SLOTS(selectors,    304, 16));
#undef F

#define F(member, at, width) FIELD(struct samples_result, member, at, width)
LAYOUT(ib_samples_result, struct samples_result, 64,
	F(tag, 0, 16), F(status, 30, 2), SLOTS(counters, 32, 32));
LAYOUT(ib_samples_result_extended, struct samples_result, 128,
	F(tag, 0, 16), F(status, 30, 2), F(extended_width, 32, 2), SLOTS(counters, 64, 64));

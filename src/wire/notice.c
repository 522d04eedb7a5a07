#include "wire/notice.h"

/* clang-format off */
#define F(member, at, width) FIELD(struct notice, member, at, width)
LAYOUT(ib_notice, struct notice, 64,
	F(is_generic, 0, 1), F(type, 1, 7), F(producer, 8, 24), F(trap, 32, 16),
	F(issuer_lid, 48, 16));
LAYOUT(ib_notice_128, struct notice, 64,
	F(lid, 80, 16));
LAYOUT(ib_notice_129, struct notice, 64,
	F(lid, 96, 16), F(port, 112, 8));
LAYOUT(ib_notice_144, struct notice, 64,
	F(lid, 96, 16), F(other_changes, 127, 1), F(capabilities, 128, 32),
	F(change_flags, 160, 16), F(capabilities2, 176, 16));
LAYOUT(ib_notice_145, struct notice, 64,
	F(lid, 96, 16), F(key, 128, 64));
LAYOUT(ib_notice_256, struct notice, 64,
	F(lid, 96, 16), F(other_lid, 112, 16), F(method, 128, 8), F(attribute, 144, 16),
	F(modifier, 160, 32), F(key, 192, 64), F(is_directed, 264, 1), F(path_is_cut, 265, 1),
	F(hop_count, 266, 6), F(return_path, 272, 240));
LAYOUT(ib_notice_257, struct notice, 64,
	F(lid, 96, 16), F(other_lid, 112, 16), F(key, 128, 32), F(sl, 160, 4),
	F(source_qp, 168, 24), F(destination_qp, 200, 24),
	F(source.prefix, 224, 64), F(source.guid, 288, 64),
	F(destination.prefix, 352, 64), F(destination.guid, 416, 64));
LAYOUT(ib_notice_259, struct notice, 64,
	F(valid_fields, 80, 16), F(lid, 96, 16), F(other_lid, 112, 16), F(key, 128, 16),
	F(sl, 144, 4), F(source_qp, 152, 24), F(destination_qp, 184, 24),
	F(source.prefix, 208, 64), F(source.guid, 272, 64),
	F(destination.prefix, 336, 64), F(destination.guid, 400, 64),
	F(switch_lid, 464, 16), F(port, 480, 8));
/* clang-format on */

static const struct layout *details_layout(enum trap_number trap)
{
	switch (trap) {
	case TRAP_LINK_STATE:
		return &ib_notice_128;
	case TRAP_LINK_INTEGRITY:
	case TRAP_BUFFER_OVERRUN:
	case TRAP_FLOW_CONTROL:
		return &ib_notice_129;
	case TRAP_LOCAL_CHANGE:
		return &ib_notice_144;
	case TRAP_SYSTEM_GUID:
		return &ib_notice_145;
	case TRAP_BAD_M_KEY:
		return &ib_notice_256;
	case TRAP_BAD_PKEY:
	case TRAP_BAD_QKEY:
		return &ib_notice_257;
	default:
		return &ib_notice_259;
	}
}

void notice_encode(const struct notice *notice, uint8_t *wire)
{
	ib_notice.encode(notice, wire);
	details_layout(notice->trap)->encode(notice, wire);
}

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

LAYOUT(opa_notice, struct notice, 96,
	F(is_generic, 0, 1), F(type, 1, 7), F(producer, 8, 24), F(trap, 32, 16),
	F(issuer_lid, 64, 32));
LAYOUT(opa_notice_128, struct notice, 96,
	F(lid, 256, 32));
LAYOUT(opa_notice_144, struct notice, 96,
	F(lid, 256, 32), F(capabilities, 288, 32), F(capabilities2, 336, 16),
	F(change_flags, 352, 16));
LAYOUT(opa_notice_145, struct notice, 96,
	F(key, 256, 64), F(lid, 320, 32));
LAYOUT(opa_notice_256, struct notice, 96,
	F(lid, 256, 32), F(other_lid, 288, 32), F(method, 320, 8), F(is_directed, 328, 1),
	F(path_is_cut, 329, 1), F(hop_count, 330, 6), F(attribute, 336, 16), F(modifier, 352, 32),
	F(key, 384, 64), F(return_path, 448, 240));
LAYOUT(opa_notice_257, struct notice, 96,
	F(lid, 256, 32), F(other_lid, 288, 32), F(key, 320, 32), F(sl, 352, 5),
	F(source.prefix, 384, 64), F(source.guid, 448, 64),
	F(destination.prefix, 512, 64), F(destination.guid, 576, 64),
	F(source_qp, 648, 24), F(destination_qp, 680, 24));
LAYOUT(opa_notice_259, struct notice, 96,
	F(valid_fields, 256, 16), F(key, 272, 16), F(lid, 288, 32), F(other_lid, 320, 32),
	F(sl, 352, 5), F(source.prefix, 384, 64), F(source.guid, 448, 64),
	F(destination.prefix, 512, 64), F(destination.guid, 576, 64),
	F(source_qp, 640, 24), F(destination_qp, 672, 24));

static const struct {
	uint16_t trap;
	const struct layout *layout[DIALECT_COUNT];
} details[] = {
	{ TRAP_LINK_STATE,         { &ib_notice_128, &opa_notice_128 } },
	{ TRAP_LINK_INTEGRITY,     { &ib_notice_129 } },
	{ TRAP_BUFFER_OVERRUN,     { &ib_notice_129 } },
	{ TRAP_FLOW_CONTROL,       { &ib_notice_129 } },
	{ TRAP_LOCAL_CHANGE,       { &ib_notice_144, &opa_notice_144 } },
	{ TRAP_SYSTEM_GUID,        { &ib_notice_145, &opa_notice_145 } },
	{ TRAP_BAD_M_KEY,          { &ib_notice_256, &opa_notice_256 } },
	{ TRAP_BAD_PKEY,           { &ib_notice_257, &opa_notice_257 } },
	{ TRAP_BAD_QKEY,           { &ib_notice_257, &opa_notice_257 } },
	{ TRAP_BAD_PKEY_AT_SWITCH, { &ib_notice_259, &opa_notice_259 } },
	{ TRAP_LINK_WIDTH,         { nullptr,           &opa_notice_128 } },
};
/* clang-format on */

void notice_encode(const struct notice *notice, enum dialect dialect, uint8_t *wire)
{
	static const struct layout *const headers[DIALECT_COUNT] = { &ib_notice, &opa_notice };

	headers[dialect]->encode(notice, wire);
	for (unsigned i = 0; i < ARRAY_SIZE(details); i++)
		if (details[i].trap == notice->trap && details[i].layout[dialect])
			details[i].layout[dialect]->encode(notice, wire);
}

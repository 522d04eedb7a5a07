/* A trap carries the Notice attribute. */
#pragma once

#include "wire/layout.h"
#include "wire/mad.h"
#include "wire/packet.h"

enum trap_number {
	TRAP_LINK_STATE = 128,
	TRAP_LINK_INTEGRITY = 129,
	TRAP_BUFFER_OVERRUN = 130,
	TRAP_FLOW_CONTROL = 131,
	TRAP_LOCAL_CHANGE = 144,
	TRAP_SYSTEM_GUID = 145,
	TRAP_BAD_M_KEY = 256,
	TRAP_BAD_PKEY = 257,
	TRAP_BAD_QKEY = 258,
	TRAP_BAD_PKEY_AT_SWITCH = 259,
	TRAP_LINK_WIDTH = 2048, /* Only Omni-Path has this trap. */
};

enum notice_type {
	NOTICE_URGENT = 1,
	NOTICE_SECURITY = 2,
	NOTICE_INFORMATION = 4,
};

#define NOTICE_DESCRIPTION_CHANGED 0x0001 /* This bit is in `change_flags`. */

/* It holds the header and the details of every trap. Each trap's layout picks its own. */
struct notice {
	uint8_t is_generic, type;
	uint16_t trap;
	uint32_t producer, issuer_lid;

	uint32_t lid, other_lid, switch_lid;
	uint8_t port;

	uint32_t capabilities;
	uint16_t capabilities2, change_flags;
	uint8_t other_changes;

	uint64_t key; /* Trap 145 has the new system GUID here. */
	uint32_t modifier;
	uint16_t attribute;
	uint8_t method;
	uint8_t is_directed, path_is_cut, hop_count, return_path[30];

	uint16_t valid_fields;
	uint8_t sl;
	uint32_t source_qp, destination_qp;
	struct gid source, destination;
};

extern const struct layout ib_notice, ib_notice_128, ib_notice_129, ib_notice_144, ib_notice_145,
	ib_notice_256, ib_notice_257, ib_notice_259;

/* It writes the header and the details of `notice->trap`. The caller zeroes `wire` first. */
void notice_encode(const struct notice *notice, enum dialect dialect, uint8_t *wire);

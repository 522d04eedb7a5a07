/* These small parts of Omni-Path's attributes have no counterpart on InfiniBand. */
#pragma once

#include "wire/layout.h"

/* Each attribute in an Aggregate follows one of these. */
struct aggregate_segment {
	uint32_t modifier;
	uint16_t id;
	uint8_t has_failed, flits;
};

/* BufferControlTable is a list of these: one for all VLs together, and one for each. */
struct buffer_limits {
	uint16_t dedicated, shared;
};

/* A request to the performance agent starts with one. The lowest ports are in `ports[0]`. */
struct pma_selection {
	uint64_t ports[4];
	uint32_t select; /* It chooses VLs, or from its top bit down what to clear. */
	uint8_t port_number, integrity_resolution, recovery_resolution;
};

struct latched_error {
	uint32_t slid, dlid;
	uint16_t pkey;
	uint8_t code;
	bool is_set;
};

extern const struct layout opa_aggregate_segment, opa_buffer_limits, opa_one_port, opa_many_ports,
	opa_plain_error, opa_constraint_error, opa_relay_error;

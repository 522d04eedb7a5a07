/*
 * An hfi1 chip counts waiting in cycles, for the port and for each VL. At each reading of one of
 * these, the driver turns its new cycles into flit times, by the width that the link had at the
 * last reading of any. So of several that it reads in a row, only the first gets the old width.
 */
#pragma once

#include "model/counters/counter.h"

#define FLITS_PER_CYCLE 2 /* This holds on four lanes of 25 Gb/s. */

#define WAITING_OF_PORT 16 /* It stands in a VL's place. */

/* So many cycles of each VL, and of the port, have been turned into flit times. */
struct cycles_read {
	uint64_t of[WAITING_OF_PORT + 1];
};

static inline bool port_waits_in_cycles(const struct fabric *fabric, const struct port *port)
{
	return port_has(fabric, port, TRAIT_HFI1);
}

/* It adds what the unread cycles in `values` are worth to the waiting counters there. */
void waiting_convert(const struct fabric *fabric, const struct port *port,
                     uint64_t values[CTR_COUNT]);
/* It tells whether waiting_read() would change anything. */
bool waiting_is_unread(const struct fabric *fabric, const struct port *port, uint32_t vls);

/* Only the writer calls the rest. */

struct cycles_read *cycles_read_edit(struct fabric *fabric, const struct port *port);

/* The performance agent reads the port first, and then these VLs. */
void waiting_read(struct fabric *fabric, const struct port *port, uint32_t vls);
/* When the link comes up or loses lanes, the driver reads each VL, and then the port. */
void waiting_follow_width(struct fabric *fabric, const struct port *port);
/* It lets these counters be set to `value` with no unread cycles left to add to that. */
void waiting_prepare_to_set(struct fabric *fabric, const struct port *port,
                            const uint16_t *counters, unsigned count, uint64_t value);

/*
 * An hfi1 chip counts waiting in cycles. At each reading the driver turns the new ones into flit
 * times, by the width that the link had at the reading before. That is linear, so the cycles need
 * only be folded in when the width has changed or the count is written.
 */
#pragma once

#include "model/counters/counter.h"

static inline bool port_waits_in_cycles(const struct fabric *fabric, const struct port *port)
{
	return node_has(port_node(fabric, port), TRAIT_HFI1);
}

#define FLITS_PER_CYCLE 2 /* This holds on four lanes of 25 Gb/s. */

/* It adds what the cycles in `values` are worth to the waiting counters there. */
void waiting_convert(const struct fabric *fabric, const struct port *port,
                     uint64_t values[CTR_COUNT]);
/* It tells whether a new reading would change the conversion. */
bool waiting_needs_folding(const struct fabric *fabric, const struct port *port);
/* Only the writer calls this. */
void waiting_fold(struct fabric *fabric, const struct port *port);
/* It returns the cycles of all VLs together, since they were cleared. */
uint64_t waiting_cycles(const uint64_t values[CTR_COUNT]);

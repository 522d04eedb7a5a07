/* Putting a solution on the counters and in the logs. For the writer. */
#pragma once

#include "traffic/network.h"

/* In place of all earlier rates. */
void account_rates(struct network *network, uint64_t now_ns);

/*
 * Counts at once what each sender of a flow in the last solution had left to do, and its last,
 * short packet.
 */
void account_last_bytes(struct network *network, struct flow *flow, double bytes, uint64_t now_ns);
/* After that: the errors that come at a rate of their own. Returns whether any port has one. */
bool account_noise(struct fabric *fabric, uint64_t now_ns);

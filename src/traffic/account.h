/* The writer puts each solution on the counters and in the logs. */
#pragma once

#include "traffic/network.h"

/* The solution's rates replace all earlier ones. */
void account_rates(struct network *network, uint64_t now_ns);

/*
 * It counts at once what each sender of a flow in the last solution had left to do, and its last,
 * short packet.
 */
void account_last_bytes(struct network *network, struct flow *flow, double bytes, uint64_t now_ns);
/* After account_rates(), it adds errors that have their own rate, and says if any port has one. */
bool account_noise(struct fabric *fabric, uint64_t now_ns);

/* The writer puts each solution on the counters and in the logs. */
#pragma once

#include "traffic/network.h"

/* It stops every counter, also those of errors that have their own rate. */
void account_stop(struct network *network, uint64_t now_ns);
/* It takes one stream's part out of the counters' rates. Its path must be as it was. */
void account_stop_stream(struct network *network, struct stream *stream, uint64_t now_ns);
/* It does so for all streams and queues, before the network is cleared. */
void account_take_back(struct network *network, uint64_t now_ns);
/* It brings the counters to the solution's rates, and touches only those that change. */
void account_rates(struct network *network, uint64_t now_ns);

/*
 * It counts at once what each sender of a flow in the last solution had left to do, and its last,
 * short packet.
 */
void account_last_bytes(struct network *network, struct flow *flow, double bytes, uint64_t now_ns);
/* After account_stop(), it adds errors that have their own rate, and says if any port has one. */
bool account_noise(struct fabric *fabric, uint64_t now_ns);

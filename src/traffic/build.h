/* These add to a network's last stream. A leg or loss that it already has gains the weight. */
#pragma once

#include "traffic/network.h"

/* It adds an empty stream, which is then the last. */
struct stream *network_open_stream(struct network *network, struct flow *flow);
uint32_t network_queue(struct network *network, const struct port *port, unsigned vl);
void network_leg(struct network *network, uint32_t from, uint32_t to, double weight);
void network_loss(struct network *network, struct drop drop, double weight);

static inline struct stream *network_last(const struct network *network)
{
	return &network->streams.items[network->streams.count - 1];
}

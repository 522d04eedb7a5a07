#pragma once

#include "net/walk.h"
#include "traffic/network.h"

/* It walks one of a flow's packets, and returns whether that arrives. */
bool flow_walk(const struct fabric *fabric, const struct flow_settings *settings,
               const struct port *from, const struct port *to, struct walk *walk);

/* The rest adds to the last stream of a network. */

/* It tracks where one walk's packets are, as the hops are added. */
struct progress {
	double weight, intact;
	uint32_t queue;
};

uint32_t path_first_queue(struct network *network, const struct port *sender);
/* It adds the walk's hops from `first` on, and then its arrival or loss. */
void path_add_hops(struct network *network, const struct walk *walk, bool arrived, unsigned first,
                   struct progress at);
void path_add(struct network *network, const struct port *from, const struct port *to,
              double weight);

void all_to_all_add(struct network *network, const struct flow *flow);

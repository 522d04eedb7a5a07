/* A bubble is a flit time in which a link is idle in the middle of a packet. */
#pragma once

#include "traffic/network.h"

/* It returns the share of its link's time that the queue's packets fill with bubbles. */
double bubble_share(const struct network *network, const struct egress_queue *queue);

/* A port's arbitration tables share its link between VLs. */
#pragma once

#include "traffic/network.h"

/* It returns what a queue would get if it wanted all, while the port's others keep their loads. */
double arbitration_capacity(const struct network *network, const struct egress_queue *queue);

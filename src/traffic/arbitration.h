/* A port's arbitration tables share its link between VLs. */
#pragma once

#include "traffic/network.h"

/* It returns false for a VL that would never get to send. */
bool arbitration_serves(const struct fabric *fabric, const struct port *port, unsigned vl);

/* It returns what a queue would get if it wanted all, while the port's others keep their loads. */
double arbitration_capacity(const struct network *network, const struct egress_queue *queue);

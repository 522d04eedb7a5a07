/* How a port's arbitration tables share its link between VLs. */
#pragma once

#include "traffic/network.h"

/* False for a VL that would never get a turn. */
bool arbitration_serves(const struct fabric *fabric, const struct port *port, unsigned vl);

/* What an egress queue would get if it wanted all, while the port's others keep their loads. */
double arbitration_capacity(const struct network *network, const struct egress_queue *queue);

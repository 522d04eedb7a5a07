/* A port's label on the front of its device, such as 1/2/1, need not be its number. */
#pragma once

#include "model/fabric.h"

/* It returns null if no port of the node has that label. */
const struct port *port_in_cage(const struct fabric *fabric, const struct node *node,
                                const char *label);

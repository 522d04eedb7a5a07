/* The writer calls these to switch a device off and on, and to give it its power-on settings. */
#pragma once

#include "model/fabric.h"

/* These leave identity, cabling and tables alone. */
void port_reset_settings(const struct fabric *fabric, struct port *port);
void end_port_reset(const struct node *node, struct end_port *end);

/* A node that goes off drops its links. It loses its counters and all that a manager set. */
void node_set_power(struct fabric *fabric, struct node *node, bool on);

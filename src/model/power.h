/* What a device holds when it is switched on, and switching it. For the writer. */
#pragma once

#include "model/fabric.h"

/* These leave identity, cabling and tables alone. */
void port_reset_settings(const struct node *node, struct port *port);
void end_port_reset(const struct node *node, struct end_port *end);

/* Off, its links fall. On again, it has forgotten all that a manager told it, and its counters. */
void node_set_power(struct fabric *fabric, struct node *node, bool on);

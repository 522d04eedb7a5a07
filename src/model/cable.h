/* These functions tell and change which ports a cable joins. Only the writer changes that. */
#pragma once

#include "model/fabric.h"

/*
 * It replaces any cable that either port has with a sound one between them. The same port twice
 * makes a loopback plug. It returns false and changes nothing if SPARE_LINKS are used up.
 */
bool cable_lay(struct fabric *fabric, struct port *a, struct port *b);

/* It returns the far end that the topology gave the port, or NONE. */
uint32_t port_planned_peer(const struct fabric *fabric, const struct port *port);

/* It puts every cable back where the topology had it. */
void cables_restore(struct fabric *fabric);
/* It takes away the port's cable, if it has one. */
void cable_remove(struct fabric *fabric, struct port *port);

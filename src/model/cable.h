/* Changing which ports a cable joins. For the writer. */
#pragma once

#include "model/fabric.h"

/*
 * Takes out any cable that either port has, and lays a sound one between them. With the same port
 * twice it is a loopback plug. False, with nothing changed, if SPARE_LINKS are used up.
 */
bool cable_lay(struct fabric *fabric, struct port *a, struct port *b);

/* The far end that the topology gave the port, or NONE. */
uint32_t port_planned_peer(const struct fabric *fabric, const struct port *port);

/* Makes all cables what the topology said. */
void cables_restore(struct fabric *fabric);

/* A link that a file shows as sick gets the fault that keeps it so, until it is mended. */
#pragma once

#include "model/fabric.h"

/* The link runs at this rate, and no faster after it trains again. */
void link_hold_rate(struct fabric *fabric, struct port *port, struct rate rate);

/*
 * The port's link is down or stays short of Active, or the port is disabled. Callers give Init or
 * Armed only if other links are Active: otherwise the cluster merely lacked a manager.
 */
void port_hold_state(struct fabric *fabric, struct port *port, enum port_state state,
                     enum phys_state phys_state);

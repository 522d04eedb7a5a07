#pragma once

#include "net/walk.h"
#include "traffic/flow.h"

/* Walks one of a flow's packets, and returns whether it arrives. */
bool flow_walk(const struct fabric *fabric, const struct flow_settings *settings, struct port *from,
               const struct port *to, struct walk *walk);

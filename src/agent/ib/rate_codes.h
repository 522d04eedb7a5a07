/* Widths and speeds between the model's sets and the codes of InfiniBand's PortInfo. */
#pragma once

#include "model/fabric.h"
#include "wire/port_info.h"

unsigned widths_encode(unsigned widths);

/* Fills in the supported, enabled and active widths and speeds. */
void rates_report(const struct port *port, struct port_info *info);

/* Takes the enabled widths and speeds, each field for itself. Returns false if any was invalid. */
bool rates_enable(struct port *port, const struct port_info *want, bool extended);

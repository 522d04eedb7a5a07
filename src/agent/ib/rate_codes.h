/* These convert between the model's sets of widths and speeds and InfiniBand's PortInfo codes. */
#pragma once

#include "model/fabric.h"
#include "wire/port_info.h"

/* It fills in the supported, enabled and active widths and speeds. */
void rates_report(const struct port *port, struct port_info *info);

/* It sets the enabled widths and speeds field by field, and returns false if any was invalid. */
bool rates_enable(struct port *port, const struct port_info *want, bool extended);

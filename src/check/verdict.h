#pragma once

#include "base/json.h"
#include "check/survey.h"

/* It judges the fabric's tables as they are. docs/twins.md lists the keys. */
json_t *verdict_json(const struct fabric *fabric, unsigned sl);

/* It names a port, or for a port 0 its switch. */
json_t *place_json(const struct fabric *fabric, const struct port *port);

/* It returns how many pairs the link carries for each byte a second, or 0 if it is no trunk. */
double trunk_strain(const struct fabric *fabric, const struct port *port, uint32_t pairs);

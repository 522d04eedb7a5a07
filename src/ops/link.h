#pragma once

#include "ops/operation.h"

/* Each operation on a link answers with this. */
json_t *link_json(const struct fabric *fabric, const struct port *port);

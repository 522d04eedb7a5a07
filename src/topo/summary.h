#pragma once

#include <jansson.h>

#include "model/fabric.h"

struct summary {
	uint32_t hosts; /* without appliances */
	uint32_t adapters, switches, routers;
	uint32_t links, links_active, links_down;
	uint32_t links_by_rate[WIDTH_COUNT][SPEED_COUNT]; /* those that are up */
};

struct summary fabric_summary(const struct fabric *fabric);
/* Its sizes, and the links at each rate. */
json_t *summary_json(const struct summary *summary);

#pragma once

#include <jansson.h>

#include "model/fabric.h"

struct summary {
	uint32_t hosts; /* Appliances are not counted. */
	uint32_t adapters, switches, routers;
	uint32_t links, links_active, links_down;
	uint32_t links_by_rate[WIDTH_COUNT][SPEED_COUNT]; /* Only links that are up count. */
};

struct summary fabric_summary(const struct fabric *fabric);
/* The JSON has the fabric's sizes and the number of links at each rate. */
json_t *summary_json(const struct summary *summary);

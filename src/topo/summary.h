#pragma once

#include "model/fabric.h"

struct summary {
	uint32_t hosts; /* without appliances */
	uint32_t adapters, switches, routers;
	uint32_t links, links_active, links_down;
	uint32_t links_by_rate[WIDTH_COUNT][SPEED_COUNT]; /* those that are up */
};

struct summary fabric_summary(const struct fabric *fabric);

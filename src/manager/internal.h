/* The parts of the built-in manager share this. */
#pragma once

#include "manager/manager.h"
#include "manager/routing/route.h"
#include "manager/sa/sa.h"

struct manager {
	struct sim *sim;
	struct subnet subnet;
	struct routes routes;
	struct sa sa;
	struct sm_port *sm_ports;

	/* These say what the next sweep has to do. */
	struct observer observer;
	struct timer sweep;
	bool cables_changed, lids_changed, needs_routes;
	/* These say what the last sweep that tried could not do. */
	bool lacks_lids, lacks_routes;
};

/* It gives each island an SM port, and closes those that are not needed. */
void sm_ports_update(struct manager *manager);
void sm_ports_close(struct manager *manager);

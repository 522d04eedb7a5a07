/* The parts of the built-in manager share this. */
#pragma once

#include "manager/manager.h"
#include "manager/sa/sa.h"

struct manager {
	struct sim *sim;
	struct subnet subnet;
	struct sa sa;
	struct sm_port *sm_ports;
	struct observer observer;
	struct timer sweep;
	bool is_sweeping;
};

/* It gives each island an SM port, and closes those that are not needed. */
void sm_ports_update(struct manager *manager);
void sm_ports_close(struct manager *manager);

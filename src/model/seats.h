/* A seat is a port at which a twin's real cluster had a manager. */
#pragma once

#include "model/fabric.h"

/* The master's seat comes first, and the others by priority. Those beyond SEATS_MAX are lost. */
void seat_add(struct fabric *fabric, const struct port *port, uint8_t priority, bool is_master);

#define for_each_seat(it, fabric)                                                                  \
	for (const struct seat *it = (fabric)->image->seats;                                       \
	     (it) < (fabric)->image->seats + (fabric)->image->seat_count; (it)++)

/* It returns null for a port that is none. */
const struct seat *seat_at(const struct fabric *fabric, const struct port *port);

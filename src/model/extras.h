/* What few ports ever have. It reads as zeros until it is first written. */
#pragma once

#include "model/counters/sample.h"

struct port_extras {
	double loss;         /* the share of arriving packets that are damaged; see `is_lossy` */
	double errors_per_s; /* that it receives while its link is up, whatever is sent */
	/* What a faulty cable keeps the link from training at. */
	uint16_t speeds_lost;
	uint8_t widths_lost;
	uint8_t stuck_in; /* PORT_DOWN for Polling, PORT_INIT, or 0 */
	/* While the user has given an end port another. */
	bool has_false_lid;
	uint8_t true_lmc;
	uint32_t true_lid;
	/* See model/cable.h. */
	bool was_recabled;
	uint32_t planned_peer;

	/* The lanes that flows congest, and for what share of the time. */
	uint16_t congested_vls;
	float congested;
	/* Of an end port. */
	struct sample sample;
	struct table_ref congestion;
};

static inline const struct port_extras *port_extras(const struct fabric *fabric,
                                                    const struct port *port)
{
	static const struct port_extras none;

	return arena_find(fabric, port->extras) ?: &none;
}

static inline struct port_extras *port_extras_edit(struct fabric *fabric, struct port *port)
{
	return arena_need(fabric, &port->extras, sizeof(struct port_extras));
}

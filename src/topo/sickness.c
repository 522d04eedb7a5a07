#include "topo/sickness.h"

#include "model/extras.h"

void link_hold_rate(struct fabric *fabric, struct port *port, struct rate rate)
{
	struct port *ends[] = { port, port_at(fabric, port->peer) };
	unsigned widths =
		ends[0]->widths_enabled & ends[1]->widths_enabled & widths_above(rate.width);
	unsigned speeds =
		ends[0]->speeds_enabled & ends[1]->speeds_enabled & speeds_above(rate.speed);

	for (unsigned i = 0; i < ARRAY_SIZE(ends); i++) {
		ends[i]->rate = rate;
		if (!widths && !speeds)
			continue;
		port_faults_edit(fabric, ends[i])->widths_lost = widths;
		port_faults_edit(fabric, ends[i])->speeds_lost = speeds;
	}
}

void port_hold_state(struct fabric *fabric, struct port *port, enum port_state state,
                     enum phys_state phys_state)
{
	struct port *ends[] = { port, port_peer(fabric, port) };

	if (state == PORT_DOWN && phys_state == PHYS_DISABLED)
		port->phys_state = PHYS_DISABLED;
	for (unsigned i = 0; ends[1] && state && state < PORT_ACTIVE && i < ARRAY_SIZE(ends); i++) {
		struct port_faults *faults = port_faults_edit(fabric, ends[i]);

		if (state != PORT_DOWN) {
			faults->stuck_in = PORT_INIT;
			continue;
		}
		faults->is_unplugged |= phys_state != PHYS_DISABLED;
		ends[i]->state = PORT_DOWN;
		if (ends[i]->phys_state == PHYS_LINK_UP)
			ends[i]->phys_state = PHYS_POLLING;
	}
	if (ends[1] && port->state != PORT_DOWN && state == PORT_ARMED)
		port->state = PORT_ARMED;
}

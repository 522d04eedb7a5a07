#include "model/cable.h"

#include "base/memory.h"
#include "model/counters/counter.h"
#include "model/extras.h"

uint32_t port_planned_peer(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);

	return faults->was_recabled ? faults->planned_peer : port->peer;
}

static void set_peer(struct fabric *fabric, struct port *port, const struct port *peer,
                     uint32_t tally)
{
	struct port_faults *faults = port_faults_edit(fabric, port);
	uint64_t values[CTR_COUNT];

	faults->planned_peer = port_planned_peer(fabric, port);
	faults->was_recabled = true;
	/* Tallies belong to the cable, and counters to the port. */
	port_read_raw_counters(fabric, port, nullptr, values);
	if (peer) {
		port->peer_node = peer->node;
		port->peer_number = peer->number;
	}
	port->peer = peer ? port_index(fabric, peer) : NONE;
	port->tally = tally;
	faults->is_unplugged = false;
	port_hold_counters(fabric, port, values);
	fabric_emit(fabric, port, EVENT_CABLE_CHANGE);
}

void cable_remove(struct fabric *fabric, struct port *port)
{
	struct port *peer = port_peer(fabric, port);

	if (!peer)
		return;
	link_set_plugged(fabric, port, false);
	link_clear_faults(fabric, port);
	set_peer(fabric, port, nullptr, 0);
	set_peer(fabric, peer, nullptr, 0);
}

/* It returns the first tally of a pair that no cable has, or 0. */
static uint32_t free_tally(const struct fabric *fabric)
{
	uint32_t count = cable_tallies(fabric->size), found = 2;
	bool *is_taken = NEW(bool, count / 2);

	for_each_port(port, fabric)
		is_taken[port->tally / 2] = true;
	while (found < count && is_taken[found / 2])
		found += 2;
	free(is_taken);
	return found % count;
}

bool cable_lay(struct fabric *fabric, struct port *a, struct port *b)
{
	uint32_t tally = (a->tally ?: b->tally ?: free_tally(fabric)) & ~1U;

	if (!tally)
		return false;
	cable_remove(fabric, a);
	cable_remove(fabric, b);
	tally_forget_flows(fabric, tally);
	tally_forget_flows(fabric, tally + 1);
	set_peer(fabric, b, a, tally + 1);
	set_peer(fabric, a, b, tally);
	link_set_plugged(fabric, a, true);
	return true;
}

void cables_restore(struct fabric *fabric)
{
	for_each_port(port, fabric)
		if (port->peer != port_planned_peer(fabric, port))
			cable_remove(fabric, port);
	for_each_port(port, fabric)
		if (port->peer != port_planned_peer(fabric, port))
			cable_lay(fabric, port, port_at(fabric, port_planned_peer(fabric, port)));
}

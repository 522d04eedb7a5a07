#include "model/faults.h"

#include "model/cable.h"
#include "model/clock.h"
#include "model/counters/waiting.h"
#include "model/link.h"
#include "model/noise.h"
#include "model/opa.h"
#include "model/power.h"

void link_set_plugged(struct fabric *fabric, struct port *port, bool plugged)
{
	struct port *peer = port_peer(fabric, port);

	port_faults_edit(fabric, port)->is_unplugged = !plugged;
	port_faults_edit(fabric, peer)->is_unplugged = !plugged;
	if (plugged) {
		fabric_emit(fabric, port, EVENT_LINK_POLLING);
	} else {
		port_lose_signal(fabric, port);
		port_lose_signal(fabric, peer);
	}
}

void link_set_flap(struct fabric *fabric, struct port *port, struct flap flap)
{
	const struct port *lower = MIN(port, port_peer(fabric, port));

	if (flap.period_ns)
		link_set_plugged(fabric, port, false);
	else if (!port_faults(fabric, lower)->flap.period_ns)
		return;
	flap.next_ns = flap.period_ns ? fabric_time_ns(fabric) + flap.down_ns : 0;
	port_faults_edit(fabric, lower)->flap = flap;
	fabric_emit(fabric, lower, EVENT_FLAP_CHANGE);
}

static void announce_noise(struct fabric *fabric, struct port *port)
{
	link_note_loss(fabric, port);
	fabric_emit(fabric, port, EVENT_ERROR_RATE_CHANGE);
	fabric_emit(fabric, port, EVENT_SETTING_CHANGE);
}

void link_set_loss(struct fabric *fabric, struct port *port, double coming, double leaving)
{
	struct port *peer = port_peer(fabric, port);

	if (!port->is_lossy && coming + leaving == 0)
		return;
	port_faults_edit(fabric, peer)->loss = leaving;
	port_faults_edit(fabric, port)->loss = coming;
	announce_noise(fabric, port);
}

void port_set_signal(struct fabric *fabric, struct port *port, double ber,
                     const struct module_faults *module)
{
	struct port_faults *faults = port_faults_edit(fabric, port);

	faults->ber = ber;
	faults->module = *module;
	if (port->state == PORT_DOWN) {
		fabric_emit(fabric, port, EVENT_LINK_POLLING);
	} else if (port_is_deaf(fabric, port, port->rate, port_fec_mode(port))) {
		port_count(fabric, port, CTR_LINK_ERROR_RECOVERY, 1);
		link_restart(fabric, port, PHYS_POLLING);
	}
	announce_noise(fabric, port);
}

static void port_clear_signal(struct fabric *fabric, struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);

	if (faults->ber > 0 || module_has_faults(&faults->module))
		port_set_signal(fabric, port, 0, &(struct module_faults){});
}

void port_set_error_rate(struct fabric *fabric, struct port *port, double per_s)
{
	if (per_s == port_faults(fabric, port)->errors_per_s)
		return;
	port_faults_edit(fabric, port)->errors_per_s = per_s;
	fabric_emit(fabric, port, EVENT_ERROR_RATE_CHANGE);
}

void link_set_stuck(struct fabric *fabric, struct port *port, unsigned state)
{
	if (state == port_faults(fabric, port)->stuck_in)
		return;
	port_faults_edit(fabric, port)->stuck_in = state;
	port_faults_edit(fabric, port_peer(fabric, port))->stuck_in = state;
	if (port->phys_state == PHYS_LINK_UP || port->phys_state == PHYS_TRAINING)
		link_restart(fabric, port, PHYS_POLLING);
}

static void set_lost(struct fabric *fabric, struct port *port, unsigned widths, unsigned speeds)
{
	struct port_faults *own = port_faults_edit(fabric, port);
	struct port_faults *far = port_faults_edit(fabric, port_peer(fabric, port));

	own->widths_lost = far->widths_lost = widths;
	own->speeds_lost = far->speeds_lost = speeds;
}

void link_set_limits(struct fabric *fabric, struct port *port, unsigned widths, unsigned speeds)
{
	const struct port_faults *faults = port_faults(fabric, port);

	if (widths == faults->widths_lost && speeds == faults->speeds_lost)
		return;
	set_lost(fabric, port, widths, speeds);
	if (port->phys_state == PHYS_LINK_UP)
		link_restart(fabric, port, PHYS_POLLING);
}

void link_lose_lanes(struct fabric *fabric, struct port *port, unsigned width)
{
	struct port *ends[] = { port, port_at(fabric, port->peer) };

	set_lost(fabric, port, widths_above(width), port_faults(fabric, port)->speeds_lost);
	for (unsigned i = 0; i < ARRAY_SIZE(ends); i++) {
		opa_port_edit(fabric, ends[i])->lanes_lost += ends[i]->rate.width - width;
		ends[i]->rate.width = width;
		waiting_follow_width(fabric, ends[i]);
		fabric_emit(fabric, ends[i], EVENT_LANES_LOST);
	}
	link_note_loss(fabric, port);
	fabric_emit(fabric, port, EVENT_SETTING_CHANGE);
	link_apply_downgrade_policy(fabric, ends[0]);
	link_apply_downgrade_policy(fabric, ends[1]);
}

void link_clear_faults(struct fabric *fabric, struct port *port)
{
	link_set_flap(fabric, port, (struct flap){});
	link_set_loss(fabric, port, 0, 0);
	port_set_error_rate(fabric, port, 0);
	port_set_error_rate(fabric, port_peer(fabric, port), 0);
	port_clear_signal(fabric, port);
	port_clear_signal(fabric, port_peer(fabric, port));
	link_set_limits(fabric, port, 0, 0);
	link_set_stuck(fabric, port, 0);
}

void node_set_guid(struct fabric *fabric, struct node *node, uint64_t guid)
{
	struct node_faults *faults = node_faults_edit(fabric, node);
	uint64_t true_guid = node_true_guid(node);

	if (guid == node->guid)
		return;
	for_each_end_port_of(port, fabric, node) {
		port_end(fabric, port)->guid += guid - node->guid;
		fabric_emit(fabric, port, EVENT_GID_CHANGE);
	}
	node->guid = guid;
	faults->true_guid = guid == true_guid ? 0 : true_guid;
	node_train_links(fabric, node, true);
}

void port_set_false_lid(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t lmc)
{
	struct port_faults *faults = port_faults_edit(fabric, port);

	if (!faults->has_false_lid) {
		faults->true_lid = port_end(fabric, port)->lid;
		faults->true_lmc = port_end(fabric, port)->lmc;
	}
	faults->has_false_lid = true;
	port_set_lid(fabric, port, lid, lmc);
	if (!lid)
		port_set_manager(fabric, port, 0, 0);
}

void link_mend(struct fabric *fabric, struct port *port)
{
	link_clear_faults(fabric, port);
	if (port->state == PORT_DOWN)
		link_set_plugged(fabric, port, true);
	link_train_fully(fabric, port);
}

/* A manager looks at a node again only if its links restart, as they do with its firmware. */
void node_mend(struct fabric *fabric, struct node *node)
{
	bool needs_restart = node->faults.muting.share > 0 || node->faults.delay_ns;

	for_each_end_port_of(port, fabric, node) {
		const struct port_faults *faults = port_faults(fabric, port);

		if (!faults->has_false_lid)
			continue;
		port_set_lid(fabric, port, faults->true_lid, faults->true_lmc);
		port_faults_edit(fabric, port)->has_false_lid = false;
		needs_restart = true;
	}
	if (node->faults.true_guid)
		node_set_guid(fabric, node, node->faults.true_guid);
	if (hardware_has_faults(&node_hardware(fabric, node)->faults))
		node_set_hardware_faults(fabric, node, (struct hardware_faults){});
	node_set_power(fabric, node, true);
	node->faults = (struct node_faults){};
	node_train_links(fabric, node, needs_restart);
}

void fabric_mend(struct fabric *fabric)
{
	cables_restore(fabric);
	for_each_node(node, fabric)
		node_mend(fabric, node);
	for_each_port(port, fabric)
		if (port->peer != NONE)
			link_mend(fabric, port);
}

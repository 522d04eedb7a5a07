#include "model/link.h"

#include <string.h>

#include "model/extras.h"
#include "model/opa.h"

static void port_announce(struct fabric *fabric, struct port *port, enum port_event event)
{
	if (port_is_external(fabric, port))
		port_node(fabric, port)->port_state_change = true;
	fabric_emit(fabric, port, event);
}

static void port_fall(struct fabric *fabric, struct port *port, enum phys_state phys_state)
{
	bool was_up = port->phys_state == PHYS_LINK_UP;

	port->state = PORT_DOWN;
	port->phys_state = phys_state;
	if (!port->is_opa)
		port->rate.speed = SPEED_SDR;
	if (was_up && port->is_opa)
		opa_link_fell(fabric, port);
	if (was_up) {
		port_count(fabric, port, CTR_LINK_DOWNED, 1);
		port_announce(fabric, port, EVENT_LINK_DOWN);
	}
}

static void port_lose_signal(struct fabric *fabric, struct port *port)
{
	if (port->phys_state == PHYS_LINK_UP || port->phys_state == PHYS_TRAINING)
		port_fall(fabric, port, port->link_down_default);
}

void link_restart(struct fabric *fabric, struct port *port, enum phys_state phys_state)
{
	struct port *peer = port_peer(fabric, port);

	port_fall(fabric, port, phys_state);
	if (peer) {
		port_lose_signal(fabric, peer);
		fabric_emit(fabric, port, EVENT_LINK_POLLING);
	}
}

void link_set_plugged(struct fabric *fabric, struct port *port, bool plugged)
{
	struct port *peer = port_peer(fabric, port);

	port->unplugged = peer->unplugged = !plugged;
	if (plugged) {
		fabric_emit(fabric, port, EVENT_LINK_POLLING);
	} else {
		port_lose_signal(fabric, port);
		port_lose_signal(fabric, peer);
	}
}

void link_set_loss(struct fabric *fabric, struct port *port, double coming, double leaving)
{
	struct port *peer = port_peer(fabric, port);

	if (!port->is_lossy && coming + leaving == 0)
		return;
	port->is_lossy = peer->is_lossy = coming + leaving > 0;
	port_extras_edit(fabric, peer)->loss = leaving;
	port_extras_edit(fabric, port)->loss = coming;
	fabric_emit(fabric, port, EVENT_SETTING_CHANGE);
}

void port_set_error_rate(struct fabric *fabric, struct port *port, double per_s)
{
	if (per_s == port_extras(fabric, port)->errors_per_s)
		return;
	port_extras_edit(fabric, port)->errors_per_s = per_s;
	fabric_emit(fabric, port, EVENT_ERROR_RATE_CHANGE);
}

void link_set_stuck(struct fabric *fabric, struct port *port, unsigned state)
{
	if (state == port_extras(fabric, port)->stuck_in)
		return;
	port_extras_edit(fabric, port)->stuck_in = state;
	port_extras_edit(fabric, port_peer(fabric, port))->stuck_in = state;
	if (port->phys_state == PHYS_LINK_UP || port->phys_state == PHYS_TRAINING)
		link_restart(fabric, port, PHYS_POLLING);
}

void link_clear_faults(struct fabric *fabric, struct port *port)
{
	link_set_loss(fabric, port, 0, 0);
	port_set_error_rate(fabric, port, 0);
	port_set_error_rate(fabric, port_peer(fabric, port), 0);
	link_set_limits(fabric, port, 0, 0);
	link_set_stuck(fabric, port, 0);
}

static void set_lost(struct fabric *fabric, struct port *port, unsigned widths, unsigned speeds)
{
	struct port_extras *own = port_extras_edit(fabric, port);
	struct port_extras *far = port_extras_edit(fabric, port_peer(fabric, port));

	own->widths_lost = far->widths_lost = widths;
	own->speeds_lost = far->speeds_lost = speeds;
}

void link_set_limits(struct fabric *fabric, struct port *port, unsigned widths, unsigned speeds)
{
	const struct port_extras *extras = port_extras(fabric, port);

	if (widths == extras->widths_lost && speeds == extras->speeds_lost)
		return;
	set_lost(fabric, port, widths, speeds);
	if (port->phys_state == PHYS_LINK_UP)
		link_restart(fabric, port, PHYS_POLLING);
}

void link_apply_downgrade_policy(struct fabric *fabric, struct port *port)
{
	const struct opa_port *opa = opa_port(fabric, port);

	if (port->state == PORT_DOWN || !port->number ||
	    (opa->downgrade_widths ? opa->downgrade_widths & BIT(port->rate.width)
	                           : !opa->lanes_lost))
		return;
	opa_note_down_reason(fabric, port, DOWN_WIDTH_POLICY);
	link_restart(fabric, port, PHYS_POLLING);
}

void link_lose_lanes(struct fabric *fabric, struct port *port, enum width width)
{
	struct port *ends[] = { port, &fabric->ports[port->peer] };

	set_lost(fabric, port, ~(BIT(width + 1) - 1), port_extras(fabric, port)->speeds_lost);
	for (unsigned i = 0; i < ARRAY_SIZE(ends); i++) {
		opa_port_edit(fabric, ends[i])->lanes_lost += ends[i]->rate.width - width;
		ends[i]->rate.width = width;
		fabric_emit(fabric, ends[i], EVENT_LANES_LOST);
	}
	fabric_emit(fabric, port, EVENT_SETTING_CHANGE);
	link_apply_downgrade_policy(fabric, ends[0]);
	link_apply_downgrade_policy(fabric, ends[1]);
}

/* A sleeping port sends nothing, but wakes when it hears polling. */
static bool hears(const struct port *listener, const struct port *caller)
{
	return caller->phys_state == PHYS_POLLING &&
	       (listener->phys_state == PHYS_POLLING || listener->phys_state == PHYS_SLEEP);
}

static void port_rise(struct fabric *fabric, struct port *port, struct rate rate)
{
	unsigned fec_disabled = port->fec_disabled | port_peer(fabric, port)->fec_disabled;

	port->trained_without_fec = fec_disabled << SPEED_FDR & BIT(rate.speed);
	port->rate = rate;
	port->phys_state = PHYS_LINK_UP;
	port->state = PORT_INIT;
	if (port->is_opa)
		opa_link_rose(fabric, port);
	port_announce(fabric, port, EVENT_LINK_UP);
}

bool link_train(struct fabric *fabric, struct port *port)
{
	struct port *peer = port_peer(fabric, port);
	unsigned widths, speeds;
	struct rate rate;

	if (!peer || port->unplugged || port_extras(fabric, port)->stuck_in == PORT_DOWN)
		return false;
	if (hears(port, peer) || hears(peer, port)) {
		port->phys_state = peer->phys_state = PHYS_TRAINING;
		return true;
	}
	if (port->phys_state != PHYS_TRAINING)
		return false;

	widths = port->widths_enabled & peer->widths_enabled &
	         ~port_extras(fabric, port)->widths_lost;
	speeds = port->speeds_enabled & peer->speeds_enabled;
	/* Omni-Path's ports own to one speed, and fall back to the other all the same. */
	if (speeds & BIT(SPEED_25G))
		speeds |= BIT(SPEED_12G5);
	speeds &= ~port_extras(fabric, port)->speeds_lost;
	if (!widths || !speeds) {
		port->phys_state = peer->phys_state = PHYS_POLLING;
		return false;
	}
	rate = (struct rate){ top_bit(widths), top_bit(speeds) };
	port_rise(fabric, port, rate);
	if (peer != port)
		port_rise(fabric, peer, rate);
	return false;
}

bool port_advance(struct fabric *fabric, struct port *port, enum port_state state)
{
	if (port->state < PORT_INIT || state != port->state + 1U)
		return false;
	if (port_extras(fabric, port)->stuck_in)
		return true;
	port->state = state;
	if (state == PORT_ACTIVE)
		fabric_emit(fabric, port, EVENT_PORT_ACTIVE);
	return true;
}

void port_set_lid(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t lmc)
{
	struct end_port *end = port_end(fabric, port);

	if (end->lid == lid && end->lmc == lmc)
		return;
	end->lid = lid;
	end->lmc = lmc;
	fabric_emit(fabric, port, EVENT_LID_CHANGE);
	if (port->is_opa) /* one of its GIDs holds the LID */
		fabric_emit(fabric, port, EVENT_GID_CHANGE);
}

void port_set_manager(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t sl)
{
	struct end_port *end = port_end(fabric, port);

	if (end->sm_lid == lid && end->sm_sl == sl)
		return;
	end->sm_lid = lid;
	end->sm_sl = sl;
	fabric_emit(fabric, port, EVENT_SM_CHANGE);
}

void port_set_capability(struct fabric *fabric, struct port *port, uint32_t mask, bool on)
{
	struct end_port *end = port_end(fabric, port);
	uint32_t before = end->capabilities;

	end->capabilities = on ? before | mask : before & ~mask;
	if (end->capabilities != before)
		fabric_emit(fabric, port, EVENT_CAPABILITY_CHANGE);
}

void node_set_description(struct fabric *fabric, struct node *node, const char *text, size_t length)
{
	memset(node->description, 0, sizeof(node->description));
	memcpy(node->description, text, MIN(length, DESCRIPTION_SIZE));
	fabric_emit(fabric, node_port(fabric, node, node_first_port_number(node)),
	            EVENT_DESCRIPTION_CHANGE);
}

void node_set_guid(struct fabric *fabric, struct node *node, uint64_t guid)
{
	struct node_faults *faults = node_faults_edit(fabric, node);
	uint64_t true_guid = faults->true_guid ?: node->guid;

	if (guid == node->guid)
		return;
	for_each_end_port_of(port, fabric, node) {
		port_end(fabric, port)->guid += guid - node->guid;
		fabric_emit(fabric, port, EVENT_GID_CHANGE);
	}
	node->guid = guid;
	faults->true_guid = guid == true_guid ? 0 : true_guid;
	for_each_port_of(port, fabric, node)
		if (port->phys_state == PHYS_LINK_UP)
			link_restart(fabric, port, PHYS_POLLING);
}

void node_set_system_guid(struct fabric *fabric, struct node *node, uint64_t guid)
{
	node->system_guid = guid;
	fabric_emit(fabric, node_port(fabric, node, node_first_port_number(node)),
	            EVENT_SYSTEM_GUID_CHANGE);
}

const char *port_state_name(enum port_state state)
{
	static const char *const names[] = { "NOP", "DOWN", "INIT", "ARMED", "ACTIVE" };

	return names[state];
}

const char *phys_state_name(enum phys_state state)
{
	static const char *const names[] = {
		"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
	};

	return names[state < ARRAY_SIZE(names) ? state : 0];
}

#include "model/link.h"

#include <string.h>

#include "model/extras.h"
#include "model/noise.h"
#include "model/opa.h"

static void port_announce(struct fabric *fabric, const struct port *port, enum port_event event)
{
	if (port_is_external(fabric, port))
		port_node(fabric, port)->port_state_change = true;
	fabric_emit(fabric, port, event);
}

/* The port still has the link's rate. `is_first` tells whether it falls before its peer. */
static enum fall_cause fall_cause(const struct fabric *fabric, const struct port *port,
                                  bool is_first)
{
	const struct port *peer = port_peer(fabric, port) ?: port;

	if (port_faults(fabric, port)->is_unplugged)
		return FALL_UNPLUGGED;
	if (port_node(fabric, port)->faults.is_off || port_node(fabric, peer)->faults.is_off)
		return FALL_POWER;
	if (port_is_deaf(fabric, port, port->rate, port_fec_mode(port)))
		return FALL_NOISE;
	if (is_first)
		return FALL_COMMAND;
	return peer->fall_cause == FALL_NOISE      ? FALL_PEER_NOISE
	       : peer->phys_state == PHYS_DISABLED ? FALL_PEER_DISABLED
	                                           : FALL_PEER_COMMAND;
}

static void port_fall(struct fabric *fabric, struct port *port, enum phys_state phys_state,
                      bool is_first)
{
	bool was_up = port->phys_state == PHYS_LINK_UP;

	if (was_up)
		port->fall_cause = fall_cause(fabric, port, is_first);
	port->fell_from_active = port->state == PORT_ACTIVE;
	port->state = PORT_DOWN;
	port->phys_state = phys_state;
	if (!port_layer(port)->keeps_speed)
		port->rate.speed = SPEED_SDR;
	if (phys_state == PHYS_POLLING && port_layer(port)->port_polls)
		port_layer(port)->port_polls(fabric, port);
	if (was_up && port_layer(port)->link_fell)
		port_layer(port)->link_fell(fabric, port);
	if (was_up) {
		port_count(fabric, port, CTR_LINK_DOWNED, 1);
		port_announce(fabric, port, EVENT_LINK_DOWN);
	}
}

void port_lose_signal(struct fabric *fabric, struct port *port)
{
	if (port->phys_state == PHYS_LINK_UP || port->phys_state == PHYS_TRAINING)
		port_fall(fabric, port, port->link_down_default, false);
}

void link_restart(struct fabric *fabric, struct port *port, enum phys_state phys_state)
{
	struct port *peer = port_peer(fabric, port);

	port_fall(fabric, port, phys_state, true);
	if (peer) {
		port_lose_signal(fabric, peer);
		fabric_emit(fabric, port, EVENT_LINK_POLLING);
	}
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

/* A sleeping port sends nothing, but wakes when it hears polling. */
static bool hears(const struct port *listener, const struct port *caller)
{
	return caller->phys_state == PHYS_POLLING &&
	       (listener->phys_state == PHYS_POLLING || listener->phys_state == PHYS_SLEEP);
}

static bool trains_without_fec(const struct port *port, const struct port *peer, struct rate rate)
{
	return (port->fec_disabled | peer->fec_disabled) << SPEED_FDR & BIT(rate.speed);
}

static bool is_too_noisy(const struct fabric *fabric, const struct port *port,
                         const struct port *peer, struct rate rate)
{
	enum fec_mode fec =
		trains_without_fec(port, peer, rate) ? FEC_NONE : speed_fec_mode(rate.speed);

	return port_is_deaf(fabric, port, rate, fec) || port_is_deaf(fabric, peer, rate, fec);
}

static void port_rise(struct fabric *fabric, struct port *port, struct rate rate)
{
	port->trained_without_fec = trains_without_fec(port, port_peer(fabric, port), rate);
	port->rate = rate;
	port->phys_state = PHYS_LINK_UP;
	port->state = PORT_INIT;
	if (port_layer(port)->link_rose)
		port_layer(port)->link_rose(fabric, port);
	port_announce(fabric, port, EVENT_LINK_UP);
}

bool link_train(struct fabric *fabric, struct port *port)
{
	struct port *peer = port_peer(fabric, port);
	unsigned widths, speeds;
	struct rate rate;

	if (!port_has_cable(fabric, port) || port_faults(fabric, port)->stuck_in == PORT_DOWN)
		return false;
	if (hears(port, peer) || hears(peer, port)) {
		port->phys_state = peer->phys_state = PHYS_TRAINING;
		return true;
	}
	if (port->phys_state != PHYS_TRAINING)
		return false;

	widths = port->widths_enabled & peer->widths_enabled &
	         ~port_faults(fabric, port)->widths_lost;
	speeds = port->speeds_enabled & peer->speeds_enabled;
	/* Omni-Path's ports report one speed, but still fall back to the other. */
	if (speeds & BIT(SPEED_25G))
		speeds |= BIT(SPEED_12G5);
	speeds &= ~port_faults(fabric, port)->speeds_lost;
	rate = (struct rate){ top_bit(widths | 1), top_bit(speeds | 1) };
	if (!widths || !speeds || is_too_noisy(fabric, port, peer, rate)) {
		port->phys_state = peer->phys_state = PHYS_POLLING;
		return false;
	}
	port_rise(fabric, port, rate);
	if (peer != port)
		port_rise(fabric, peer, rate);
	link_note_loss(fabric, port);
	return false;
}

struct rate link_best_rate(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = &fabric->ports[port->peer];

	return (struct rate){
		top_bit((port->widths_supported & peer->widths_supported) | BIT(port->rate.width)),
		top_bit((port->speeds_supported & peer->speeds_supported) | BIT(port->rate.speed))
	};
}

bool link_is_slow(const struct fabric *fabric, const struct port *port)
{
	return port->state != PORT_DOWN &&
	       (port->rate.width < link_best_rate(fabric, port).width ||
	        port->rate.speed < link_best_rate(fabric, port).speed ||
	        port_faults(fabric, port)->speeds_lost & port->speeds_supported);
}

void node_train_links(struct fabric *fabric, struct node *node, bool restart)
{
	for_each_port_of(port, fabric, node)
		if (restart && port->state != PORT_DOWN)
			link_restart(fabric, port, PHYS_POLLING);
	for_each_port_of(port, fabric, node)
		link_train_fully(fabric, port);
}

bool port_advance(struct fabric *fabric, struct port *port, enum port_state state)
{
	if (port->state < PORT_INIT || state != port->state + 1U)
		return false;
	if (port_faults(fabric, port)->stuck_in)
		return true;
	port->state = state;
	if (state == PORT_ACTIVE)
		fabric_emit(fabric, port, EVENT_PORT_ACTIVE);
	return true;
}

void port_activate(struct fabric *fabric, struct port *port)
{
	port_advance(fabric, port, PORT_ARMED);
	port_advance(fabric, port, PORT_ACTIVE);
}

void ports_activate(struct fabric *fabric, const struct link_layer *layer)
{
	for_each_port(port, fabric)
		if (port->state != PORT_ACTIVE && port_layer(port) == layer)
			port_activate(fabric, port);
	for_each_switch(node, fabric)
		node->port_state_change &= node_layer(node) != layer;
}

void port_set_lid(struct fabric *fabric, const struct port *port, uint32_t lid, uint8_t lmc)
{
	struct end_port *end = port_end(fabric, port);

	if (end->lid == lid && end->lmc == lmc)
		return;
	end->lid = lid;
	end->lmc = lmc;
	fabric_emit(fabric, port, EVENT_LID_CHANGE);
	if (port_layer(port)->gid_has_lid)
		fabric_emit(fabric, port, EVENT_GID_CHANGE);
}

void port_set_manager(struct fabric *fabric, const struct port *port, uint32_t lid, uint8_t sl)
{
	struct end_port *end = port_end(fabric, port);

	if (end->sm_lid == lid && end->sm_sl == sl)
		return;
	end->sm_lid = lid;
	end->sm_sl = sl;
	fabric_emit(fabric, port, EVENT_SM_CHANGE);
}

void port_set_capability(struct fabric *fabric, const struct port *port, uint32_t mask, bool on)
{
	struct end_port *end = port_end(fabric, port);
	uint32_t before = end->capabilities;

	end->capabilities = on ? before | mask : before & ~mask;
	if (end->capabilities != before)
		fabric_emit(fabric, port, EVENT_CAPABILITY_CHANGE);
}

static void tell_end_ports(struct fabric *fabric, const struct node *node, enum port_event event)
{
	for_each_end_port_of(port, fabric, node)
		fabric_emit(fabric, port, event);
}

void node_set_description(struct fabric *fabric, struct node *node, const char *text, size_t length)
{
	memset(node->description, 0, sizeof(node->description));
	memcpy(node->description, text, MIN(length, DESCRIPTION_SIZE));
	fabric_forget_labels(fabric);
	tell_end_ports(fabric, node, EVENT_DESCRIPTION_CHANGE);
}

void node_set_system_guid(struct fabric *fabric, struct node *node, uint64_t guid)
{
	node->system_guid = guid;
	tell_end_ports(fabric, node, EVENT_SYSTEM_GUID_CHANGE);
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

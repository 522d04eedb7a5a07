/*
 * A link goes through these states. Only the writer changes them.
 *
 *   Disabled, Sleep <-> Polling -> Training -> LinkUp          physical
 *                        Down                -> Init -> Armed -> Active   logical
 */
#pragma once

#include "model/extras.h"

/* These are the codes of the active FEC mode, and also the bit numbers in the masks of modes. */
enum fec_mode {
	FEC_NONE,
	FEC_FIRECODE,
	FEC_REED_SOLOMON_528,
	FEC_REED_SOLOMON_544 = 4,
};

/* Each speed has one FEC mode. Up to EDR a link can do without it. */
static inline enum fec_mode speed_fec_mode(enum speed speed)
{
	if (speed < SPEED_EDR || speed > SPEED_XDR)
		return speed == SPEED_FDR ? FEC_FIRECODE : FEC_NONE;
	return speed == SPEED_EDR ? FEC_REED_SOLOMON_528 : FEC_REED_SOLOMON_544;
}

static inline enum fec_mode port_fec_mode(const struct port *port)
{
	return port->trained_without_fec ? FEC_NONE : speed_fec_mode(port->rate.speed);
}

/* It takes the link down, if it is up, and leaves this end in Sleep, Polling or Disabled. */
void link_restart(struct fabric *fabric, struct port *port, enum phys_state phys_state);

/* The port no longer hears its peer. */
void port_lose_signal(struct fabric *fabric, struct port *port);
/* It restarts the link unless the port allows the width that is left. */
void link_apply_downgrade_policy(struct fabric *fabric, struct port *port);

/*
 * It takes one step from Polling towards LinkUp, and returns whether there is another to take. The
 * ends settle on the best width and speed that both have enabled; with none they keep polling.
 */
bool link_train(struct fabric *fabric, struct port *port);

/* It takes all the steps at once, so that a script's next command finds the link up. */
static inline void link_train_fully(struct fabric *fabric, struct port *port)
{
	while (link_train(fabric, port))
		;
}

/* It returns the best rate that both ends of a link that is up support. */
struct rate link_best_rate(const struct fabric *fabric, const struct port *port);
/* It tells whether the link is up, and below that. */
bool link_is_slow(const struct fabric *fabric, const struct port *port);

/* It trains each link of a node fully. With `restart`, those that are up fall first. */
void node_train_links(struct fabric *fabric, struct node *node, bool restart);

/*
 * It moves the port to Armed or Active. It returns false, and does nothing, unless that is the next
 * state. A port that is stuck in Init returns true but stays there.
 */
bool port_advance(struct fabric *fabric, struct port *port, enum port_state state);

/* These take one port, or every port of a layer, to Active if its link is up. */
void port_activate(struct fabric *fabric, struct port *port);
void ports_activate(struct fabric *fabric, const struct link_layer *layer);

void port_set_lid(struct fabric *fabric, const struct port *port, uint32_t lid, uint8_t lmc);
void port_set_manager(struct fabric *fabric, const struct port *port, uint32_t lid, uint8_t sl);

void port_set_capability(struct fabric *fabric, const struct port *port, uint32_t mask, bool on);

/* Text beyond DESCRIPTION_SIZE is cut off. */
void node_set_description(struct fabric *fabric, struct node *node, const char *text,
                          size_t length);

void node_set_system_guid(struct fabric *fabric, struct node *node, uint64_t guid);

static inline enum phys_state port_visible_phys_state(const struct fabric *fabric,
                                                      const struct port *port)
{
	if (port_layer(port)->down_state && port->phys_state != PHYS_LINK_UP)
		return port_layer(port)->down_state;
	return port->phys_state == PHYS_POLLING && !port_has_cable(fabric, port)
	               ? port_layer(port)->uncabled_state
	               : port->phys_state;
}

const char *port_state_name(enum port_state state);
const char *phys_state_name(enum phys_state state);

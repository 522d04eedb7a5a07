/*
 * The link state machine. For the writer.
 *
 *   Disabled, Sleep <-> Polling -> Training -> LinkUp          physical
 *                        Down                -> Init -> Armed -> Active   logical
 */
#pragma once

#include "model/fabric.h"

/* Takes the link down, if it is up, and leaves this end in Sleep, Polling or Disabled. */
void link_restart(struct fabric *fabric, struct port *port, enum phys_state phys_state);

/* Pulls out or puts back the port's cable, at both ends. */
void link_set_plugged(struct fabric *fabric, struct port *port, bool plugged);

/*
 * Takes one step from Polling towards LinkUp, and returns whether there is another to take.
 * The ends settle on the best width and speed that both have enabled; with none they keep polling.
 */
bool link_train(struct fabric *fabric, struct port *port);

/* Moves to Armed or Active. Returns false, and does nothing, unless that is the next state. */
bool port_advance(struct fabric *fabric, struct port *port, enum port_state state);

void port_set_lid(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t lmc);
void port_set_manager(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t sl);

/* Sets or clears bits of an end port's CapabilityMask. */
void port_set_capability(struct fabric *fabric, struct port *port, uint32_t mask, bool on);

/* Longer text is cut. */
void node_set_description(struct fabric *fabric, struct node *node, const char *text,
                          size_t length);

void node_set_system_guid(struct fabric *fabric, struct node *node, uint64_t guid);

const char *port_state_name(enum port_state state);
const char *phys_state_name(enum phys_state state);

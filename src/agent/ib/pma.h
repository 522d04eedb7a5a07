/* The parts of the performance agent. */
#pragma once

#include "agent/agent.h"
#include "wire/pma.h"

extern const struct attribute pma_counters, pma_counters_extended, pma_qib_counters;
extern const struct attribute pma_samples_control, pma_samples_result, pma_samples_result_extended;

enum agent_verdict pma_receive_for_opa(struct request *request, uint8_t *mad);

/* The counter attribute with this id that only some devices have, or NULL. */
const struct attribute *pma_optional_counters(uint16_t id);

/* The port that a PortSelect names, or NULL if the device does not answer for it. */
static inline struct port *pma_port(const struct request *request, unsigned select)
{
	/* Tools send 0 when given no port, and only qib's driver is known to refuse that. */
	if (!select && !node_is_switch(request->node) &&
	    !(node_profile(request->node)->traits & TRAIT_COUNTS_OWN_PORT))
		return request->port;
	if (!node_has_port(request->node, select) ||
	    (node_profile(request->node)->traits & TRAIT_COUNTS_OWN_PORT &&
	     select != request->port->number))
		return NULL;
	return node_port(request->fabric, request->node, select);
}

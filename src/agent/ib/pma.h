/* The files of the performance agent share these declarations. */
#pragma once

#include "agent/agent.h"
#include "wire/pma.h"

struct counter_field {
	uint16_t counter, at;
	uint8_t width;
	uint8_t select; /* This bit clears it. Bits from 16 on are in CounterSelect2. */
	uint8_t more;   /* So many follow it in the store, on the wire and in the selection. */
};

attribute_getter counters_get, error_counters_get, extended_counters_get, optional_counters_get,
	qib_counters_get, samples_control_get, samples_result_get;
attribute_setter counters_set, extended_counters_set, optional_counters_set, qib_counters_set,
	samples_control_set;

/* It returns the port that a PortSelect names, or null if the device does not answer for it. */
static inline const struct port *pma_port(const struct request *request, unsigned select)
{
	/* Tools send 0 when given no port, and only qib's driver is known to refuse that. */
	if (!select && !node_is_switch(request->node) &&
	    !node_has(request->node, TRAIT_COUNTS_OWN_PORT))
		return request->port;
	if (!node_has_port(request->node, select) ||
	    (node_has(request->node, TRAIT_COUNTS_OWN_PORT) && select != request->port->number))
		return nullptr;
	return node_port(request->fabric, request->node, select);
}

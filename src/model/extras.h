/* The extras hold what few ports ever have. They read as zeros until they are first written. */
#pragma once

#include "model/counters/sample.h"
#include "model/hardware.h"

struct port_extras {
	struct port_faults faults;
	struct port_specs specs;
	/* Flows congest these VLs, for this share of the time. */
	uint16_t congested_vls;
	float congested;
	uint64_t cleared_ns;      /* A register last cleared its counters then. */
	_Atomic table_ref module; /* Only a twin's port has one. */
	struct hardware hardware; /* Only a node's first port has it. */
	/* Only an end port has these. */
	struct sample sample;
	uint64_t integrity_quiet_ns; /* It sends no trap about link integrity before then. */
	_Atomic table_ref congestion;
};

static inline const struct port_extras *port_extras(const struct fabric *fabric,
                                                    const struct port *port)
{
	static const struct port_extras none;

	return arena_find(fabric, port->extras) ?: &none;
}

static inline struct port_extras *port_extras_edit(struct fabric *fabric, const struct port *port)
{
	return arena_need(fabric, &port_edit(fabric, port)->extras, sizeof(struct port_extras));
}

static inline struct port_specs port_specs(const struct fabric *fabric, const struct port *port)
{
	const struct node_specs *usual = &port_node(fabric, port)->specs;
	const struct port_specs *own = &port_extras(fabric, port)->specs;

	return own->are_known
	               ? *own
	               : (struct port_specs){ .vl_cap = usual->vl_cap,
		                              .vl_arbitration_cap = usual->vl_arbitration_cap,
		                              .mtu_cap = MTU_4096 };
}

static inline const struct port_faults *port_faults(const struct fabric *fabric,
                                                    const struct port *port)
{
	return &port_extras(fabric, port)->faults;
}

static inline struct port_faults *port_faults_edit(struct fabric *fabric, const struct port *port)
{
	return &port_extras_edit(fabric, port)->faults;
}

/* A cable that is pulled out does not count. */
static inline bool port_has_cable(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NONE && !port_faults(fabric, port)->is_unplugged;
}

/*
 * A packet carries a tag that decides which VL it takes on each link. On InfiniBand that is its SL.
 * On Omni-Path it is an SC, which the sender derives from the SL and each switch may change.
 */
#pragma once

#include "model/opa.h"
#include "model/tables.h"

static inline unsigned port_tag_for(const struct fabric *fabric, const struct port *sender,
                                    unsigned sl)
{
	return port_layer(sender)->has_scs
	               ? opa_port(fabric, sender)->maps[MAP_SL_TO_SC].to[sl] % OPA_MAP_SIZE
	               : sl;
}

static inline bool sl_is_for_smps(const struct fabric *fabric, const struct port *sender,
                                  unsigned sl)
{
	return port_layer(sender)->has_scs && port_tag_for(fabric, sender, sl) == SC_MANAGEMENT;
}

static inline unsigned port_sl_for(const struct fabric *fabric, const struct port *receiver,
                                   unsigned tag)
{
	return port_layer(receiver)->has_scs
	               ? opa_port(fabric, receiver)->maps[MAP_SC_TO_SL].to[tag] % OPA_MAP_SIZE
	               : tag;
}

/* `input` is the switch port that the packet came in by, or 0. */
static inline unsigned port_vl(const struct fabric *fabric, const struct port *output,
                               unsigned input, uint8_t *tag)
{
	if (likely(!port_layer(output)->has_scs))
		return sl_to_vl_map(fabric, output, input) >> (60 - 4 * *tag) & 0xf;
	if (input)
		*tag = sc_to_sc(fabric, output, input)->to[*tag];
	return MIN(opa_port(fabric, output)->maps[MAP_SC_TO_VL].to[*tag], 15);
}

/* It returns the VL on the sender's own link. */
static inline unsigned port_first_vl(const struct fabric *fabric, const struct port *sender,
                                     unsigned sl)
{
	return port_vl(fabric, sender, 0, &(uint8_t){ port_tag_for(fabric, sender, sl) });
}

static inline unsigned port_data_vls(const struct fabric *fabric, const struct port *port)
{
	return port_layer(port)->has_scs ? opa_port(fabric, port)->data_vls
	                                 : vl_range_count(port->operational_vls);
}

static inline bool port_lacks_credits(const struct fabric *fabric, const struct port *port,
                                      unsigned vl)
{
	return port_layer(port)->has_scs && opa_port(fabric, port)->starved_vls & BIT(vl);
}

static inline enum mtu port_mtu(const struct fabric *fabric, const struct port *port, unsigned vl)
{
	return port_layer(port)->has_scs ? opa_port(fabric, port)->mtu[vl] : port->neighbor_mtu;
}

/* InfiniBand counts FECNs and BECNs by SL, and Omni-Path by VL. */
static inline enum counter notification_counter(const struct fabric *fabric,
                                                const struct port *port, unsigned sl,
                                                bool is_backward)
{
	if (port_layer(port)->counts_by_vl)
		return (is_backward ? CTR_VL_RCV_BECN : CTR_VL_RCV_FECN) +
		       port_first_vl(fabric, port, sl);
	return (is_backward ? CTR_SL_RCV_BECN : CTR_SL_RCV_FECN) + sl;
}

/* It tells whether two adapters on one switch put each SL on the same VLs, also in the switch. */
bool vls_are_alike(const struct fabric *fabric, const struct port *a, const struct port *b);
/* It tells whether the VL has any weight in the port's arbitration. */
bool port_serves_vl(const struct fabric *fabric, const struct port *port, unsigned vl);

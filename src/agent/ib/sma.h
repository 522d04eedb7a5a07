/* The files of the subnet management agent share these declarations. */
#pragma once

#include "agent/key.h"
#include "wire/port_info.h"
#include "wire/smp.h"

#define SMA_LEAVES { METHOD_TRAP, METHOD_REPORT, METHOD_REPORT_RESPONSE }

attribute_getter node_description_get, node_info_get, port_info_get, port_info_extended_get,
	pkey_block_get, sl_to_vl_block_get, arbitration_get, switch_info_get, linear_block_get,
	multicast_block_get, cable_info_get;
attribute_setter port_info_set, port_info_extended_set, pkey_block_set, sl_to_vl_block_set,
	arbitration_set, switch_info_set, linear_block_set, multicast_block_set;

/* It checks the M_Key of `port`, an end port. To refuse, it sets the verdict and returns false. */
bool m_key_admits(struct request *request, const struct port *port);

/* It checks the key, and filters out the MADs that no attribute handler should see. */
bool sma_screen(struct request *request);

/* These handle the fields that an end port's PortInfo has in both dialects. */
void port_info_report_address(const struct request *request, const struct port *port,
                              struct port_info *info);
bool port_info_set_address(struct fabric *fabric, struct port *port, const struct port_info *want);

/* It returns null if there is no such port. On an adapter, 0 means the receiving port. */
static inline const struct port *request_port(const struct request *request, uint32_t number)
{
	if (number > request->node->port_count)
		return nullptr;
	if (!number && !node_is_switch(request->node))
		return request->port;
	return node_port(request->fabric, request->node, number);
}

/* An adapter serves some tables for the receiving port alone, whatever the modifier says. */
static inline const struct port *request_table_port(const struct request *request, uint32_t number)
{
	return request_port(request, node_is_switch(request->node) ? number : 0);
}

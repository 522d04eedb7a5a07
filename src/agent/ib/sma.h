/* The parts of the subnet management agent. */
#pragma once

#include "agent/key.h"
#include "wire/port_info.h"
#include "wire/smp.h"

extern const struct attribute sma_node_description, sma_node_info, sma_guid_info;
extern const struct attribute sma_port_info, sma_port_info_extended, sma_mellanox_port_info;
extern const struct attribute sma_pkey_table, sma_sl_to_vl_table, sma_vl_arbitration_table;
extern const struct attribute sma_switch_info, sma_linear_table, sma_multicast_table;

/*
 * Checks the request against the M_Key of `port`, an end port. If it may not go on, this returns
 * false and sets its verdict.
 */
bool m_key_admits(struct request *request, struct port *port);

/* The key, and what is not for the attributes. Returns false if that gives the verdict. */
bool sma_screen(struct request *request, uint8_t *mad, enum agent_verdict *verdict);

/* What PortInfo has of an end port in both dialects. */
void port_info_report_address(const struct request *request, const struct port *port,
                              struct port_info *info);
bool port_info_set_address(struct fabric *fabric, struct port *port, const struct port_info *want);

/*
 * The port that a modifier's `number` means, or NULL. An adapter takes 0 for the port that received
 * the request.
 */
static inline struct port *request_port(const struct request *request, uint32_t number)
{
	if (number > request->node->port_count)
		return NULL;
	if (!number && !node_is_switch(request->node))
		return request->port;
	return node_port(request->fabric, request->node, number);
}

/* For the tables that an adapter keeps for the receiving port alone, whatever the modifier says. */
static inline struct port *request_table_port(const struct request *request, uint32_t number)
{
	return request_port(request, node_is_switch(request->node) ? number : 0);
}

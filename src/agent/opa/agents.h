/* Omni-Path's agents have these parts, which InfiniBand's do not share. */
#pragma once

#include "agent/ib/sma.h"
#include "model/opa.h"
#include "wire/port_info.h"

/* A manager sets this bit for PortInfo or PortStateInfo when it starts to configure the port. */
#define MODIFIER_CONFIGURES  BIT(9)
#define MODIFIER_ALL_OUTPUTS BIT(16)

#define MODE_FOLLOWS_NEIGHBOR BIT(6) /* An Armed port goes Active when the far end does. */

attribute_getter opa_port_info_get, opa_port_state_get, opa_led_get, opa_cable_get, opa_map_get,
	opa_sc_to_sc_get, opa_buffers_get, opa_congestion_info_get, opa_log_get,
	opa_port_congestion_get, opa_congestion_table_get;
attribute_setter opa_port_info_set, opa_port_state_set, opa_led_set, opa_map_set, opa_sc_to_sc_set,
	opa_buffers_set, opa_port_congestion_set, opa_congestion_table_set;

/* It returns the port in the modifier's low byte, or null. An adapter ignores that byte. */
static inline const struct port *opa_request_port(const struct request *request)
{
	return request_table_port(request, request->modifier & 0xff);
}

/* It returns the count of ports or blocks. */
static inline unsigned modifier_count(uint32_t modifier)
{
	return modifier >> 24;
}

static inline unsigned modifier_cable_bytes(uint32_t modifier)
{
	return (modifier >> 13 & 0x3f) + 1;
}

/* It returns the management P_Key with which the request came in. */
uint16_t opa_request_pkey(const struct request *request);

/* These handle the fields that PortInfo and PortStateInfo share. */
void opa_report_state(struct request *request, const struct port *port, struct port_info *info);
bool opa_request_state(struct request *request, struct port *port, const struct port_info *want);

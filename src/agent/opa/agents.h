/* The parts of an Omni-Path device's agents that InfiniBand's do not share. */
#pragma once

#include "agent/ib/sma.h"
#include "model/opa.h"
#include "wire/port_info.h"

/* In the modifier of PortInfo and PortStateInfo: the manager starts to configure the port. */
#define MODIFIER_CONFIGURES BIT(9)

#define OPA_BUFFER_SPACE 0x880 /* in units of 64 bytes */

extern const struct attribute opa_sma_port_info, opa_sma_port_state, opa_sma_led, opa_sma_cable;
extern const struct attribute opa_sma_sl_to_sc, opa_sma_sc_to_sl, opa_sma_sc_to_sc;
extern const struct attribute opa_sma_sc_to_vl, opa_sma_sc_to_neighbor_vl, opa_sma_buffer_control;
extern const struct attribute opa_sma_congestion_info, opa_sma_switch_log, opa_sma_adapter_log;
extern const struct attribute opa_sma_port_congestion, opa_sma_adapter_congestion;
extern const struct attribute opa_sma_congestion_table;

/* These take a MAD of either dialect. */
enum agent_verdict opa_sma_receive(struct request *request, uint8_t *mad);
enum agent_verdict opa_pma_receive(struct request *request, uint8_t *mad);

/* The port in the low byte of the modifier, or NULL. An adapter does not look. */
static inline struct port *opa_request_port(const struct request *request)
{
	return request_table_port(request, request->modifier & 0xff);
}

/* The count of ports or blocks. */
static inline unsigned modifier_count(uint32_t modifier)
{
	return modifier >> 24;
}

/* The management key by which the request came in. */
uint16_t opa_request_pkey(const struct request *request);
/* Makes the MAD its response, of `length` bytes in all. */
enum agent_verdict opa_reply(struct request *request, uint8_t *mad, unsigned status,
                             unsigned length);

/* opa_port_state.c: the fields that PortInfo and PortStateInfo share. */
void opa_report_state(struct request *request, struct port *port, struct port_info *info);
bool opa_request_state(struct request *request, struct port *port, const struct port_info *want);

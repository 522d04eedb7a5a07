/* The files of the congestion control agent share these handlers. */
#pragma once

#include "agent/agent.h"
#include "model/congestion.h"
#include "wire/congestion.h"

attribute_getter switch_congestion_get, port_congestion_get, adapter_congestion_get,
	congestion_table_get;
attribute_setter switch_congestion_set, port_congestion_set, adapter_congestion_set,
	congestion_table_set;

/* Omni-Path's attributes use the rest too. */

#define PORT_CONTROL_PER_SL 1

enum mad_status cca_log_get(struct request *request, void *value);
void cca_port_setting_get(const struct request *request, unsigned number, uint8_t *wire);
void cca_port_setting_set(struct request *request, unsigned number, const uint8_t *wire);

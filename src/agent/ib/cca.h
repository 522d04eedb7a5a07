/* The parts of the congestion control agent. */
#pragma once

#include "agent/agent.h"
#include "model/congestion.h"
#include "wire/congestion.h"

extern const struct attribute cca_switch_setting, cca_switch_port_setting;
extern const struct attribute cca_adapter_setting, cca_table;

/* What Omni-Path's attributes share. */

#define PORT_CONTROL_PER_SL 1

enum mad_status cca_log_get(struct request *request, void *value);
void cca_port_setting_get(const struct request *request, unsigned number, uint8_t *wire);
void cca_port_setting_set(struct request *request, unsigned number, const uint8_t *wire);
void cca_reactions_encode(const struct reactions *reactions, const struct layout *layout,
                          unsigned sl_count, uint8_t *list);
void cca_reactions_decode(struct reactions *reactions, const struct layout *layout, uint32_t sls,
                          const uint8_t *list);

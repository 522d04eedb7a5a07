/* The parts of the congestion control agent. */
#pragma once

#include "agent/agent.h"
#include "model/congestion.h"
#include "wire/congestion.h"

extern const struct attribute cca_switch_setting, cca_switch_port_setting;
extern const struct attribute cca_adapter_setting, cca_table;

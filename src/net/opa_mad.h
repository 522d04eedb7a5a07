/* Omni-Path's rules for MADs: who may manage a port goes by their P_Key. */
#pragma once

#include "net/walk.h"

/* The slot that a MAD with this key counts as having come by, or -1. */
int opa_pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey);

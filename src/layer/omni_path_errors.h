/* These are the parts of Omni-Path's link layer that deal with errors. */
#pragma once

#include "net/drop.h"

void opa_counter_rose(struct fabric *fabric, const struct port *port, const struct rise *rise);
void opa_count_drop(const struct accrual *accrual, const struct drop *drop, enum counter counter,
                    double packets);

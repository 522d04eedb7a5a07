/* These work out what a trap says. They return false if there is none to raise. */
#pragma once

#include "net/drop.h"
#include "wire/notice.h"

bool notice_of_event(const struct fabric *fabric, const struct port *port, enum port_event event,
                     struct notice *notice);
bool notice_of_drop(const struct fabric *fabric, struct drop drop, const struct packet *packet,
                    struct notice *notice);

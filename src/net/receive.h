/* A queue pair makes these checks, whether it takes MADs or a program's packets. */
#pragma once

#include "model/tables.h"
#include "net/drop.h"
#include "wire/packet.h"

static inline bool keys_admit(const struct packet *packet, uint16_t pkey, uint32_t qkey,
                              enum drop_reason *reason)
{
	bool in_partition = pkeys_may_talk(pkey, packet->pkey);

	*reason = in_partition ? DROP_BAD_QKEY : DROP_BAD_PKEY;
	return in_partition && packet->qkey == qkey;
}

/* It returns the slot that a MAD with this key counts as having come by, or -1. */
int mad_pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey);
/* It returns the slot of a partition, with full membership if there is that, or -1. */
int pkey_slot(const struct fabric *fabric, const struct port *port, uint16_t pkey);

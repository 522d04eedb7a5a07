/*
 * The addresses of a port. On Ethernet each port has a LID that no program sees, and its MAC and IP
 * addresses follow from that.
 */
#pragma once

#include "model/fabric.h"
#include "wire/packet.h"

static inline bool port_is_ethernet(const struct fabric *fabric, const struct port *port)
{
	return port_profile(fabric, port)->traits & TRAIT_ETHERNET;
}

static inline uint32_t port_visible_lid(const struct fabric *fabric, const struct port *port)
{
	return port_is_ethernet(fabric, port) ? 0 : port_end(fabric, port)->lid;
}

/* An entry that is not in use has no `guid`. */
struct gid port_gid(const struct fabric *fabric, const struct port *port, unsigned index);

/* The hidden LID of whoever may have this IP address, or 0. */
uint32_t ethernet_resolve(struct gid gid);

/* The source address for `path_bits`. */
static inline uint32_t port_source_lid(const struct end_port *end, unsigned path_bits)
{
	return end->lid ? end->lid | (path_bits & (BIT(end->lmc) - 1)) : LID_PERMISSIVE;
}

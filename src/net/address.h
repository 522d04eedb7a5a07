/*
 * The addresses of a port. On Ethernet each port has a LID that no program sees, and its MAC and IP
 * addresses follow from that.
 */
#pragma once

#include "model/fabric.h"
#include "wire/packet.h"

static inline uint32_t port_visible_lid(const struct fabric *fabric, const struct port *port)
{
	return port_is_ethernet(fabric, port) ? 0 : port_end(fabric, port)->lid;
}

/* An entry that is not in use has no `guid`. */
struct gid port_gid(const struct fabric *fabric, const struct port *port, unsigned index);

/* The hidden LID of whoever may have this IP address, or 0. */
uint32_t ethernet_resolve(struct gid gid);

/* Where an address leads: on Ethernet and Omni-Path its GID may decide that. */
static inline uint32_t address_lid(const struct port *from, bool is_ethernet, uint16_t lid,
                                   const struct gid *gid)
{
	if (gid && is_ethernet)
		return ethernet_resolve(*gid);
	return gid && from->is_opa && gid_holds_lid(*gid) ? (uint32_t)gid->guid : lid_from_ib(lid);
}

/* Sets the packet's kind and destination. Its source LID and any GRH are filled in. */
static inline void packet_address(const struct fabric *fabric, const struct port *from,
                                  uint16_t lid, struct packet *packet)
{
	packet->is_opa = from->is_opa;
	packet->is_ethernet = packet->has_grh && port_is_ethernet(fabric, from);
	packet->dlid = address_lid(from, packet->is_ethernet, lid,
	                           packet->has_grh ? &packet->grh.destination : NULL);
	if (packet->is_opa && !lid_is_multicast(packet->dlid) &&
	    (packet_is_16b(packet) || packet_is_smp(packet)))
		packet->has_grh = false;
}

/* A 16B packet arrives without a GRH, and its receiver makes one up to tell the sender's LID. */
void packet_restore_grh(const struct fabric *fabric, const struct port *at, struct packet *packet);

/* The source address for `path_bits`. */
static inline uint32_t port_source_lid(const struct end_port *end, unsigned path_bits)
{
	return end->lid ? end->lid | (path_bits & (BIT(end->lmc) - 1)) : LID_PERMISSIVE;
}

/* These find the addresses of a port, and give a packet its own. */
#pragma once

#include "model/fabric.h"
#include "wire/packet.h"

/* A port shows this until a manager gives it a LID. */
static inline uint32_t port_unset_lid(const struct fabric *fabric, const struct port *port)
{
	return port_has(fabric, port, TRAIT_UNSET_LID_ONES) ? UINT16_MAX : 0;
}

static inline uint32_t port_visible_lid(const struct fabric *fabric, const struct port *port)
{
	return port_layer(port)->has_manager
	               ? port_end(fabric, port)->lid ?: port_unset_lid(fabric, port)
	               : 0;
}

/* mlx5 lists each address of RoCE for version 1, and then again for version 2. */
static inline bool port_gid_is_v1_twin(const struct fabric *fabric, const struct port *port,
                                       unsigned index)
{
	return port_has(fabric, port, TRAIT_MLX5_ROCE) && index % 2 == 0;
}

static inline uint16_t packet_visible_slid(const struct packet *packet)
{
	return link_layer(packet->layer)->has_manager ? lid_to_ib(packet->slid) : 0;
}

/* An entry that is not in use has no `guid`. */
static inline struct gid port_gid(const struct fabric *fabric, const struct port *port,
                                  unsigned index)
{
	return port_layer(port)->gid(fabric, port, index);
}

/* It returns -1 if the port lacks the GID. */
int port_gid_index(const struct fabric *fabric, const struct port *port, struct gid gid);
/* These look at every adapter, and may give null. A LID is one of the same layer as `like`. */
const struct port *port_with_gid(const struct fabric *fabric, struct gid gid);
const struct port *port_with_lid(const struct fabric *fabric, const struct port *like,
                                 uint32_t lid);

/* It returns the LID that an address leads to. The GID, unless that is null, may decide it. */
static inline uint32_t address_lid(const struct port *from, uint16_t lid, const struct gid *gid)
{
	uint32_t found = gid && port_layer(from)->resolve ? port_layer(from)->resolve(*gid) : NONE;

	/* A multicast needs a GID, so without one hfi1 takes a high LID for an extended one. */
	if (unlikely(!gid && port_layer(from)->gid_has_lid) && lid_is_multicast(lid_from_ib(lid)))
		return lid;
	return found == NONE ? lid_from_ib(lid) : found;
}

/* It sets the packet's layer and destination. The caller has filled in its source and any GRH. */
static inline void packet_address(const struct port *from, uint16_t lid, struct packet *packet)
{
	packet->layer = from->layer;
	packet->dlid = address_lid(from, lid, packet->has_grh ? &packet->grh.destination : nullptr);
	if (packet_is_smp(packet) || (port_layer(from)->gid_has_lid && packet_is_16b(packet) &&
	                              !lid_is_multicast(packet->dlid)))
		packet->has_grh = false;
}

/* A 16B packet arrives without a GRH, and its receiver makes one up to tell the sender's LID. */
void packet_restore_grh(const struct fabric *fabric, const struct port *at, struct packet *packet);

static inline uint32_t port_source_lid(const struct end_port *end, unsigned path_bits)
{
	return end->lid ? end->lid | (path_bits & (BIT(end->lmc) - 1)) : LID_PERMISSIVE;
}

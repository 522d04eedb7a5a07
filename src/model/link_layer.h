/*
 * A link layer holds all in which one kind of fabric differs from another. Each has a file in
 * layer/. Other code asks a port's layer what it can do, and seldom which one it is.
 */
#pragma once

#include "model/counters/counter_list.h"
#include "wire/mad.h"
#include "wire/packet.h"

struct accrual;
struct drop;
struct fabric;
struct node;
struct port;
struct rise;
struct route;
struct walk;

struct link_layer {
	const char *name;
	const char *sysfs_name, *protocol, *gid_type; /* The kernel uses these words. */
	enum dialect dialect; /* It takes MADs in this one, besides InfiniBand's. */
	uint32_t last_lid;    /* This is the highest for unicast. */
	/* Managers send with the first key, agents with the second and programs with the third. */
	uint16_t manager_pkey, agent_pkey, data_pkey;
	uint8_t word_bytes;                    /* Data counters count in this unit. */
	uint8_t header_bytes, header_multiple; /* The first is what comes before the BTH. */
	uint8_t sl_count, top_mtu, low_speed, top_speed;
	uint8_t uncabled_state;    /* A polling port without a cable shows this physical state. */
	uint8_t down_state;        /* Unless it is 0, a port shows this one until its link is up. */
	uint8_t congestion_events; /* A congestion log holds so many. */
	uint16_t switch_latency_ns; /* docs/speeds.md gives the sources. */
	uint16_t bad_blocks;        /* This counter has the blocks that arrive with errors. */
	double tick_ns;             /* This is the unit of waiting, unless it is 0. */

	bool has_manager;     /* Without one there are no SMPs, and programs see no LIDs. */
	bool needs_grh;       /* A packet finds its way by its GID alone. */
	bool has_scs;         /* SLs map to service channels, and those to VLs. */
	bool counts_by_vl;    /* It counts by VL what others count by SL, and VL 15 too. */
	bool has_bubbles;     /* Its links may be idle in the middle of a packet. */
	bool gid_has_lid;     /* A port has a GID that changes with its LID. */
	bool smps_have_pkeys; /* If so, `admits` decides who may manage a port. */
	bool keeps_speed;     /* A port that is down does not fall back to SDR. */

	/* An entry that is not in use has no `guid`. */
	struct gid (*gid)(const struct fabric *fabric, const struct port *port, unsigned index);

	/* The rest is optional. Without it, the plain rule holds. */

	/* It returns the LID that a GID leads to, or NONE if the GID does not say. */
	uint32_t (*resolve)(struct gid gid);
	/* It finds the ways out of a switch, in place of the one in its forwarding table. */
	void (*route)(const struct fabric *fabric, const struct node *node, uint32_t dlid,
	              struct route *route);
	/* It judges the keys of a packet that has reached `walk->port`. */
	bool (*admits)(struct walk *walk, const struct packet *packet);
	const uint16_t *(*initial_pkeys)(const struct fabric *fabric, const struct port *port);

	/* The writer calls these. */
	void (*port_booted)(struct fabric *fabric, const struct port *port);
	void (*link_rose)(struct fabric *fabric, const struct port *port);
	void (*port_polls)(struct fabric *fabric, const struct port *port);
	void (*link_fell)(struct fabric *fabric, const struct port *port);
	void (*counter_rose)(struct fabric *fabric, const struct port *port,
	                     const struct rise *rise);
	void (*configure)(struct fabric *fabric); /* It ends each sweep of the built-in manager. */
	/* It moves the counters that a drop moves besides its own `counter`. */
	void (*count_drop)(const struct accrual *accrual, const struct drop *drop,
	                   enum counter counter, double packets);
};

extern const struct link_layer infiniband_layer, omni_path_layer, ethernet_layer;

static inline const struct link_layer *link_layer(enum link_layer_id id)
{
	static const struct link_layer *const layers[LINK_LAYER_COUNT] = { &infiniband_layer,
		                                                           &omni_path_layer,
		                                                           &ethernet_layer };

	return layers[id];
}

/* This is the dialect in which a port of that layer reads the MAD. */
static inline enum dialect layer_dialect(const struct link_layer *layer, const uint8_t *mad)
{
	return mad_dialect(mad) == layer->dialect ? layer->dialect : DIALECT_IB;
}

/*
 * The image is a whole fabric as flat arrays linked by index, in memory that every client maps.
 *
 * One thread of the server writes it, between fabric_write_begin() and fabric_write_end(). Readers
 * take no lock: they work on what they see, and discard the result if a write overlapped. Any mix
 * of old and new values must therefore be safe to follow. So a table is never moved or freed, and
 * each word that a reader tests and then uses as an index is atomic, which makes it load once.
 */
#pragma once

#include <stdatomic.h>

#include "base/random.h"
#include "base/slowdown.h"
#include "model/faults.h"
#include "model/specs.h"
#include "model/task.h"

#define NONE UINT32_MAX /* It stands for no index. */

#define NODE_MAX_PORTS   254
#define LMC_MAX          7
#define DESCRIPTION_SIZE 64
#define DEVICE_NAME_SIZE 20

#define GID_PREFIX_DEFAULT UINT64_C(0xfe80000000000000)

/* These values are the codes of PortInfo. */
enum port_state {
	PORT_DOWN = 1,
	PORT_INIT,
	PORT_ARMED,
	PORT_ACTIVE,
};

enum phys_state {
	PHYS_SLEEP = 1,
	PHYS_POLLING,
	PHYS_DISABLED,
	PHYS_TRAINING,
	PHYS_LINK_UP,
	PHYS_OFFLINE = 9, /* Omni-Path shows this for Polling with no cable. */
};

/* A port remembers why its link last fell. */
enum fall_cause : uint8_t {
	FALL_NEVER,
	FALL_UNPLUGGED,
	FALL_NOISE,
	FALL_COMMAND,
	FALL_PEER_NOISE,
	FALL_PEER_DISABLED,
	FALL_PEER_COMMAND,
	FALL_POWER, /* It may be that of either end. */
	FALL_CAUSES,
};

/* A port holds what a link needs, in one cache line, because a packet reads one at every hop. */
struct port {
	uint32_t node;
	_Atomic uint32_t peer; /* It is NONE without a cable. */
	uint32_t peer_node;
	uint32_t end_port; /* On a switch it is that of port 0. */
	uint32_t tally;    /* It counts what the port sends, and tally ^ 1 what it receives. */
	_Atomic table_ref pkeys, vl_arbitration, counters, extras;
	union {
		_Atomic table_ref sl_to_vl, opa;
	};
	uint16_t speeds_supported, speeds_enabled;
	uint8_t widths_supported, widths_enabled;
	struct rate rate; /* The last training chose it. */
	uint8_t number, peer_number;
	uint8_t state, phys_state, link_down_default;
	uint8_t neighbor_mtu, operational_vls, vl_high_limit, vl_stall_count, head_of_queue_life;
	uint8_t phy_error_threshold, overrun_threshold;
	uint8_t fec_disabled; /* It has a bit for each speed from FDR on. */
	bool enforce_inbound : 1, enforce_outbound : 1;
	bool filter_raw_inbound : 1, filter_raw_outbound : 1;
	bool trained_without_fec : 1, fell_from_active : 1;
	bool is_lossy : 1; /* It spares the walk a look at the faults. */
	uint8_t layer;
	enum fall_cause fall_cause;
} __attribute__((aligned(CACHE_LINE)));

static_assert(sizeof(struct port) == CACHE_LINE);

struct key_guard {
	uint64_t key;
	uint64_t lease_end_ns; /* It is 0 unless a lease is running. */
	uint16_t lease_s, violations;
	uint8_t protection;
};

#define SUBNET_TIMEOUT_USUAL 18 /* This is about a second. */

/* An end port holds an address. Each port of an adapter has one, and so has port 0 of a switch. */
struct end_port {
	uint64_t guid, gid_prefix;
	struct key_guard m_key;
	uint32_t lid, sm_lid, capabilities;
	_Atomic table_ref guids;
	uint16_t capabilities2;
	uint8_t lmc, sm_sl, subnet_timeout, multicast_trap_suppression;
	uint8_t switch_port_number; /* A switch tells it, for TRAIT_PACKET_GAP. */
} __attribute__((aligned(CACHE_LINE)));

/* Entries from `size` on were never written, and have no route. */
struct forwarding_table {
	table_ref entries;
	_Atomic uint32_t size;
	uint32_t top;
};

struct node {
	/* The first cache line has all that forwarding reads, and NodeInfo needs two. */
	uint64_t guid, system_guid;
	uint32_t port0; /* Port n is at port0 + n. Only a switch really has a port 0. */
	uint32_t vendor_id;
	struct forwarding_table linear, multicast;
	uint16_t device_id;
	uint8_t type, profile, port_count, top_speed;
	bool enhanced_port0, port_state_change;
	uint8_t life_time, default_port, default_multicast_primary, default_multicast_other;
	uint32_t host; /* It is NONE for a switch. */

	struct node_specs specs;
	struct forwarding_table plan;           /* manager/routing/adopted.h explains it. */
	char description[DESCRIPTION_SIZE + 1]; /* Zeros pad it to the end. */
	char device_name[DEVICE_NAME_SIZE];
	table_ref id;    /* It is the topology's name for the node, unless the GUID gives that. */
	table_ref alias; /* A map of names has given it. */
	uint32_t next_adapter; /* It is the next of the same host, or NONE. */
	struct node_faults faults;
} __attribute__((aligned(CACHE_LINE)));

/*
 * A host is a machine on which programs run, with all its adapters. The last hosts stand for the
 * switches' own processors, in order, and have the switch in an adapter's place.
 */
struct host {
	table_ref name;
	table_ref
		hostname; /* It is the name, if that is fit for the network and no other has it. */
	uint32_t first_adapter;
	uint32_t first_in_bucket,
		next_in_bucket; /* The hosts are also a hash table of their hostnames. */
	bool is_appliance; /* An aggregation node, router or switch is never the default host. */
};

/* A real TCP or UDP port was last bound for this host, which had asked for `shown`. */
struct port_holder {
	uint32_t host;
	uint16_t shown; /* It is 0 if no host has had the port. */
};

#define PORT_HOLDERS_BYTES ((UINT16_MAX + 1) * sizeof(struct port_holder))

/*
 * A tally counts one direction of a link. Clients add to tallies, so they lie outside the image.
 * Each word only grows, so a reader that catches an addition halfway never sees a counter fall.
 */
struct tally {
	_Atomic uint64_t packets, words;
};

/* Packets of the size of an InfiniBand MAD are tallied apart, at one addition a hop. */
#define TALLY_USUAL_WORDS 72

struct fabric_size {
	uint32_t nodes, switches, hosts, ports, end_ports, links;
	uint64_t arena_bytes;
};

struct clock {
	uint64_t base_ns, resumed_ns; /* The clock resumed from this time, at this real time. */
	uint64_t next_event_ns;
	bool is_paused;
};

#define SPARE_LINKS 1024 /* So many links may be laid beyond those of the topology. */

/* Each link and each port 0 has a pair of tallies. The first pair stands for no cable. */
static inline uint32_t cable_tallies(struct fabric_size size)
{
	return 2 * (1 + size.links + SPARE_LINKS + size.switches);
}

/* Each SL has a plane of tallies for each VL. Few are ever used, and the rest take no memory. */
#define PLANE_SLS          16
#define PLANE_VLS          16
#define TALLY_PLANES       (PLANE_SLS * PLANE_VLS)
#define LINK_TALLIES(size) (TALLY_PLANES * (size_t)cable_tallies(size))

#define SEATS_MAX 8

/* model/seats.h explains these. */
struct seat {
	uint32_t port;
	uint8_t priority;
	bool is_master;
};

/* This tells who has written the forwarding tables. */
enum routing : uint8_t {
	ROUTING_FOREIGN, /* A file or a program has, if anyone. */
	ROUTING_BUILTIN,
	ROUTING_ADOPTED, /* The built-in manager keeps to the switches' plans. */
};

struct image {
	uint64_t magic;
	uint64_t id; /* It differs between any two fabrics. */
	uint64_t started_ns;
	struct fabric_size size;
	uint64_t arena_used;
	struct slowdown slowdown;
	struct clock clock;
	struct seat seats[SEATS_MAX];
	uint8_t seat_count;
	enum routing routing;
	bool has_rates;                 /* Some counter runs with the clock. */
	bool has_congestion_control;    /* Some node has had a congestion setting. */
	bool has_verbs;                 /* Some adapter may have tallies of its own. */
	bool has_open_rates;            /* Some link has one. */
	bool has_node_faults;           /* Some node has had a fault, or odd hardware. */
	bool has_moved_ports;           /* Some socket has had another port than it asked for. */
	bool is_captured;               /* During a capture the writer must see every packet. */
	_Atomic uint32_t captured_port; /* Unless it is NONE, only packets that pass it matter. */
	_Atomic table_ref port_holders; /* Real ports index it. */
	_Atomic uint32_t port_binds;    /* It grows with each change to that table. */
	_Atomic uint32_t server_tid; /* The kernel marks this robust futex when the server dies. */
	alignas(CACHE_LINE) _Atomic uint32_t sequence; /* A write makes it odd. */
};

/* The writer's observers are told of these events as the model changes. */
enum port_event {
	EVENT_LINK_POLLING, /* The link is ready for link_train(). */
	EVENT_LINK_UP,
	EVENT_LINK_DOWN,
	EVENT_PORT_ACTIVE,
	EVENT_LID_CHANGE,
	EVENT_SM_CHANGE,
	EVENT_GID_CHANGE,
	EVENT_PKEY_CHANGE,
	EVENT_CLIENT_REREGISTER,
	EVENT_CAPABILITY_CHANGE,
	EVENT_DESCRIPTION_CHANGE,
	EVENT_SYSTEM_GUID_CHANGE,
	EVENT_SETTING_CHANGE, /* Something that steers or slows packets has changed. */
	EVENT_REROUTED,       /* The tables of any switch may have changed, whatever the port. */
	EVENT_SL_REMAPPED,
	EVENT_BOUNCE_DUE, /* The port has a pending bounce, for opa_bounce(). */
	EVENT_LANES_LOST,
	EVENT_CABLE_CHANGE,
	EVENT_ERROR_RATE_CHANGE,
	EVENT_FLAP_CHANGE,
	EVENT_POWER,
	EVENT_SAMPLE_CHANGE,
	EVENT_INTEGRITY_THRESHOLD,
	EVENT_OVERRUN_THRESHOLD,
	EVENT_FLOW_CONTROL_TIMEOUT,
};

/* An observer is embedded in its owner. It is called during a change, so it only takes notes. */
struct observer {
	void (*notify)(struct observer *observer, const struct port *port, enum port_event event);
	struct observer *next;
};

/* This is one process's view of an image. Only a pointer to it that is not const can write. */
struct fabric {
	const struct image *image;
	const struct node *nodes;
	const struct port *ports;
	const struct end_port *end_ports;
	const struct host *hosts;
	const _Atomic table_ref *vl_meters; /* Each tally has a list of what flows have sent. */
	/* Each has a guess at a new sender's share of its link in bytes a second, or 0 if it is
	 * idle. */
	const _Atomic float *open_rates;
	const uint8_t *arena;
	struct tally *tallies;
	_Atomic uint64_t *usual_packets; /* These are indexed by tally too. */
	_Atomic uint64_t *used_planes;   /* It has a bit for each plane but the first. */
	struct fabric_size size;
	uint64_t (*read_clock)(void);
	bool reads_slow_clock; /* The slowdown is in this process's own clocks. */

	/* Only the writer has the rest. Code that readers share asks here for leave to write. */
	struct fabric *writer;
	int image_fd, tally_fd;
	unsigned write_depth;
	struct observer *observers;
	struct tap *tap;
	struct task task;
	struct random random;
	uint8_t *fit_names; /* model/query/labels.c works it out again whenever it is null. */
};

/* It makes an image of zeros, with the caller as its writer. It returns 0 or -errno. */
int fabric_create(struct fabric *fabric, struct fabric_size size);
/* It maps an image as a reader, and returns 0 or -errno. The caller keeps the descriptors. */
int fabric_attach(struct fabric *fabric, int image_fd, int tally_fd);
/* It does the same, but the caller is the writer of pages that become its own as it writes them. */
int fabric_attach_privately(struct fabric *fabric, int image_fd, int tally_fd);
void fabric_close(struct fabric *fabric);
/* The writer sets every tally back to 0. */
void fabric_clear_tallies(struct fabric *fabric);
/* The writer calls this when a node's names have changed. */
void fabric_forget_labels(struct fabric *fabric);

/* After this call fabric_is_served() is true in every process, until the calling thread ends. */
int fabric_serve(struct fabric *fabric);
bool fabric_is_served(const struct fabric *fabric);

/* Timeouts run on this time. It is real time, but for a slowdown. */
static inline uint64_t fabric_now_ns(const struct fabric *fabric)
{
	const struct slowdown *slowdown = &fabric->image->slowdown;

	return likely(slowdown->factor == 1) || fabric->reads_slow_clock
	               ? fabric->read_clock()
	               : slowdown_reading(slowdown, CLOCK_MONOTONIC, fabric->read_clock());
}

/* A wait that is there for the machine's sake lasts so much of that time. */
static inline uint64_t fabric_real_span(const struct fabric *fabric, uint64_t real_ns)
{
	uint32_t factor = fabric->image->slowdown.factor;

	return likely(factor == 1) ? real_ns : real_ns / factor;
}

void fabric_observe(struct fabric *fabric, struct observer *observer);
void fabric_unobserve(struct fabric *fabric, struct observer *observer);
void fabric_emit(struct fabric *fabric, const struct port *port, enum port_event event);

/* The accessors below give the access that `fabric` has, so a reader's view cannot write. */
/* clang-format off */
#define AS_SEEN_BY(view, type, pointer) \
	_Generic((view), const struct fabric *: (const type *)(pointer), struct fabric *: (type *)(pointer))

#define fabric_image(view)          AS_SEEN_BY(view, struct image, (view)->image)
#define node_at(view, index)        AS_SEEN_BY(view, struct node, node_or_null(view, index))
#define port_at(view, index)        AS_SEEN_BY(view, struct port, &(view)->ports[index])
#define node_port(view, of, number) port_at(view, (uint32_t)((of)->port0 + (number)))
#define port_node(view, of)         AS_SEEN_BY(view, struct node, &(view)->nodes[(of)->node])
#define port_end(view, of)          AS_SEEN_BY(view, struct end_port, &(view)->end_ports[(of)->end_port])
/* This is the far end of the cable, plugged in or not. It is null if there is no cable. */
#define port_peer(view, of)         AS_SEEN_BY(view, struct port, port_or_null(view, load_once((of)->peer)))
/* This is the port whose address stands for this one: port 0 on a switch, else itself. */
#define port_addressed(view, of)    port_at(view, addressed_index(view, of))
#define arena_at(view, table)       AS_SEEN_BY(view, void, (view)->arena + (size_t)(table) * ARENA_UNIT)
/* This gives null for a table that stands for the default. */
#define arena_find(view, table)     AS_SEEN_BY(view, void, table_or_null(view, table))
/* clang-format on */

static inline struct port *port_edit(struct fabric *fabric, const struct port *port)
{
	return AS_SEEN_BY(fabric, struct port, port);
}

static inline struct node *node_edit(struct fabric *fabric, const struct node *node)
{
	return AS_SEEN_BY(fabric, struct node, node);
}

/* Write sections nest. The fence keeps each change from showing before the odd number does. */
static inline void fabric_write_begin(struct fabric *fabric)
{
	if (fabric->write_depth++)
		return;
	atomic_fetch_add_explicit(&fabric_image(fabric)->sequence, 1, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
}

static inline void fabric_write_end(struct fabric *fabric)
{
	if (!--fabric->write_depth)
		atomic_fetch_add_explicit(&fabric_image(fabric)->sequence, 1, memory_order_release);
}

static inline uint32_t fabric_read_begin(const struct fabric *fabric)
{
	return atomic_load_explicit(&fabric->image->sequence, memory_order_acquire);
}

/* The fence keeps every load of the read, plain ones too, ahead of this second look. */
static inline bool fabric_read_valid(const struct fabric *fabric, uint32_t begun)
{
	atomic_thread_fence(memory_order_acquire);
	return !(begun & 1) && load_once(fabric->image->sequence) == begun;
}

enum read_outcome {
	READ_VALID,
	READ_AGAIN,
	READ_STALLED, /* The server has stopped in a write, so the result must not be used. */
};

#define STALLED_MESSAGE "the server has stopped in the middle of a change"

/* It judges a read for a caller that can wait. `*attempts` starts at 0. */
enum read_outcome fabric_read_end(const struct fabric *fabric, uint32_t begun, unsigned *attempts);

/* It repeats the next statement while `outcome` is READ_AGAIN, which must be its first value. */
#define for_each_reading(view, outcome)                                                            \
	for (uint32_t attempts_ = 0, begun_;                                                       \
	     (outcome) == READ_AGAIN && (begun_ = fabric_read_begin(view), true);                  \
	     (outcome) = fabric_read_end(view, begun_, &attempts_))

#define ARENA_UNIT      16
#define ARENA_MAX_BYTES ((uint64_t)UINT32_MAX * ARENA_UNIT)

static inline uint64_t arena_room(uint64_t bytes)
{
	return ROUND_UP(bytes, ARENA_UNIT);
}

static inline const void *table_or_null(const struct fabric *fabric, table_ref table)
{
	return table ? arena_at(fabric, table) : nullptr;
}

/* It takes zeroed room, which `fabric_size.arena_bytes` must have allowed for. */
table_ref arena_take(struct fabric *fabric, size_t bytes);
/* It returns the table, and first takes room for it if `*table` is 0. */
void *arena_need(struct fabric *fabric, _Atomic table_ref *table, size_t bytes);
table_ref arena_store_text(struct fabric *fabric, const char *text);

static inline bool node_is_switch(const struct node *node)
{
	return node->type == NODE_SWITCH;
}

static inline const struct profile *node_profile(const struct node *node)
{
	return &profiles[node->profile];
}

static inline struct node_faults *node_faults_edit(struct fabric *fabric, struct node *node)
{
	fabric_image(fabric)->has_node_faults = true;
	return &node->faults;
}

/* A node keeps its identity when a fault gives it another GUID. */
static inline uint64_t node_true_guid(const struct node *node)
{
	return node->faults.true_guid ?: node->guid;
}

static inline bool node_has(const struct node *node, enum trait trait)
{
	return node_profile(node)->traits & trait;
}

static inline const struct link_layer *node_layer(const struct node *node)
{
	return link_layer(node_profile(node)->layer);
}

/* All nodes have this layer, but for those of a side network, which come last. */
static inline const struct link_layer *fabric_layer(const struct fabric *fabric)
{
	return node_layer(fabric->nodes);
}

static inline const struct chip *node_chip(const struct node *node)
{
	return profile_chip(node->profile, node->device_id, node->top_speed);
}

/* Drivers show only this half of NodeInfo's revision. */
static inline uint16_t node_revision(const struct node *node)
{
	return (uint16_t)node->specs.revision;
}

static inline unsigned node_first_port_number(const struct node *node)
{
	return node_is_switch(node) ? 0 : 1;
}

/* A port's maps of VLs and SCs depend on so many ports by which a packet may have come in. */
static inline unsigned node_input_count(const struct node *node)
{
	return node_is_switch(node) ? node->port_count + 1U : 1;
}

static inline bool node_has_port(const struct node *node, uint64_t number)
{
	return number >= node_first_port_number(node) && number <= node->port_count;
}

static inline uint32_t node_index(const struct fabric *fabric, const struct node *node)
{
	return (uint32_t)(node - fabric->nodes);
}

static inline const struct node *node_or_null(const struct fabric *fabric, uint32_t index)
{
	return index == NONE ? nullptr : &fabric->nodes[index];
}

static inline uint32_t port_index(const struct fabric *fabric, const struct port *port)
{
	return (uint32_t)(port - fabric->ports);
}

static inline const struct profile *port_profile(const struct fabric *fabric,
                                                 const struct port *port)
{
	return node_profile(port_node(fabric, port));
}

static inline bool port_has(const struct fabric *fabric, const struct port *port, enum trait trait)
{
	return node_has(port_node(fabric, port), trait);
}

static inline const struct link_layer *port_layer(const struct port *port)
{
	return link_layer(port->layer);
}

static inline const struct port *port_or_null(const struct fabric *fabric, uint32_t index)
{
	return index == NONE ? nullptr : &fabric->ports[index];
}

/* It is true at just one end of each cable. */
static inline bool port_starts_cable(const struct fabric *fabric, const struct port *port)
{
	return port->peer != NONE && port->peer >= port_index(fabric, port);
}

/* An external port is one of a switch's ports for cables, which have no address. */
static inline bool port_is_external(const struct fabric *fabric, const struct port *port)
{
	return port->number && node_is_switch(port_node(fabric, port));
}

static inline uint32_t addressed_index(const struct fabric *fabric, const struct port *port)
{
	return port_index(fabric, port) - (port_is_external(fabric, port) ? port->number : 0);
}

static inline bool end_port_has_lid(const struct end_port *end, uint32_t lid)
{
	return end->lid && (lid ^ end->lid) >> end->lmc == 0;
}

static inline const char *host_name(const struct fabric *fabric, const struct host *host)
{
	return arena_at(fabric, host->name);
}

static inline const char *host_hostname(const struct fabric *fabric, const struct host *host)
{
	return arena_at(fabric, host->hostname);
}

#define for_each_host(it, fabric)                                                                  \
	for (auto it = (fabric)->hosts; (it) < (fabric)->hosts + (fabric)->size.hosts; (it)++)

#define for_each_node(it, fabric)                                                                  \
	for (auto it = node_at(fabric, 0); (it) < (fabric)->nodes + (fabric)->size.nodes; (it)++)

#define for_each_switch(it, fabric)                                                                \
	for_each_node(it, fabric)                                                                  \
		if (node_is_switch(it))

#define for_each_port(it, fabric)                                                                  \
	for (auto it = port_at(fabric, 0); (it) < (fabric)->ports + (fabric)->size.ports; (it)++)

/* It visits the ports for cables, and so skips port 0. */
#define for_each_port_of(it, fabric, owner)                                                        \
	for (auto it = node_port(fabric, owner, 1);                                                \
	     (it) <= node_port(fabric, owner, (owner)->port_count); (it)++)

/* It visits the ports that have an address: an adapter's ports, or port 0 of a switch. */
#define for_each_end_port_of(it, fabric, owner)                                                    \
	for (auto it = node_port(fabric, owner, node_first_port_number(owner));                    \
	     (it) <= node_port(fabric, owner, node_is_switch(owner) ? 0 : (owner)->port_count);    \
	     (it)++)

#define for_each_adapter_of(it, fabric, host)                                                      \
	for (auto it = node_at(fabric, (host)->first_adapter); (it);                               \
	     (it) = node_at(fabric, (it)->next_adapter))

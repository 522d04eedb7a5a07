/*
 * Every topology is built through a draft. Readers and generators state what they know, in any
 * order and as often as they like; the draft checks that it all agrees, and then makes the image.
 */
#pragma once

#include "base/hash.h"
#include "base/memory.h"
#include "topo/topo.h"

#define TOPO_MAX_LIDS  0xbfff
#define TOPO_MAX_NODES 100000
#define TOPO_MAX_PORTS 2000000
#define TOPO_MAX_BYTES (256 << 20)
#define TOPO_MAX_ID    64

#define ROUTES_MAX_BYTES (UINT64_C(2048) << 20) /* A route takes a line of 75 bytes or so. */

#define UNKNOWN_ID UINT32_MAX

struct place {
	uint32_t file; /* It indexes the draft's `files`. */
	uint32_t line; /* Line 0 means the source as a whole. */
};

/* Unless noted, 0 means that nothing was said. */
struct draft_node {
	uint64_t guid, system_guid, port0_guid;
	uint32_t vendor_id, device_id; /* These are UNKNOWN_ID if nothing was said. */
	uint32_t lid;                  /* Only a switch has its LID here. */
	uint8_t lmc, type;
	uint8_t profile, top_speed; /* Only a saved fabric gives these. */
	uint8_t port_count, highest_port;
	struct table_sizes sizes;
	bool enhanced_port0;
	bool is_on_side;   /* It belongs to the side network of --with-roce. */
	bool is_unmanaged; /* This Omni-Path adapter may manage nothing. */
	bool declared, described, has_system_guid;
	struct place place; /* It is declared here, or until then first mentioned here. */
	struct place description_place, lid_place;
	char description[DESCRIPTION_SIZE + 1];
	char *mapped_name; /* The node owns it. */

	/* An alias is a name that stands for a port of another node. */
	struct draft_node *alias_of;
	uint8_t alias_port;

	uint32_t index, port0; /* These are indexes in the image. */
	UT_hash_handle hh;
	char id[];
};

struct draft_end {
	struct draft_node *node;
	uint64_t guid;
	uint16_t lid; /* On a switch, this is the node's LID. */
	uint8_t number, lmc;
};

struct draft_cable {
	struct draft_end ends[2];
	struct place place;
	/* The link may choose from these sets. With `is_measured`, they hold its seen rate. */
	uint16_t speeds;
	uint8_t widths;
	bool is_measured;
};

struct draft {
	const struct topo_options *options;
	struct error *error;
	struct fabric *fabric; /* It is open once `is_built`. */
	bool is_built;
	/* A saved fabric chooses its own profiles, and stores its own addresses and hosts. */
	bool is_saved;
	uint32_t saved_hosts;
	ARRAY(char *) files;
	struct draft_node *by_id;
	ARRAY(struct draft_node *) mentioned, declared;
	ARRAY(struct draft_cable) cables;
	size_t bytes_read, most_bytes;
	unsigned warnings;
	uint8_t layer; /* This is first the source's, and then the fabric's. */
};

void draft_init(struct draft *draft, struct fabric *fabric, const struct topo_options *options,
                struct error *error);
void draft_free(struct draft *draft);

/* It records a new source and returns the place of its line 0. */
struct place draft_add_file(struct draft *draft, const char *name);

/* These put the place before the message. The first returns false. */
#define draft_fail(...) failed(draft_set_error(__VA_ARGS__))
bool draft_set_error(struct draft *draft, struct place place, const char *format, ...) PRINTF(3, 4);
void draft_warn(struct draft *draft, struct place place, const char *format, ...) PRINTF(3, 4);

/* A message names a second place as "line 12", adding the file if `from` is in another. */
struct place_name {
	char text[300];
};
struct place_name draft_place_name(const struct draft *draft, struct place place,
                                   struct place from);

/* The functions below return false or null once they have set the draft's error. */

/* It returns the node with this id, and creates it if need be. */
struct draft_node *draft_mention(struct draft *draft, struct place place, const char *id,
                                 size_t length);

/* It does the same for the id that ibnetdiscover would give, and sets the GUID. */
struct draft_node *draft_mention_guid(struct draft *draft, struct place place, enum node_type type,
                                      uint64_t guid);

/* Nodes enter the image in the order of these calls. A `port_count` of 0 means as many as used. */
bool draft_declare(struct draft *draft, struct place place, struct draft_node *node,
                   enum node_type type, uint64_t port_count);

/* It declares a new node that has no id. */
struct draft_node *draft_add_node(struct draft *draft, enum node_type type, unsigned port_count);

/* A node's own word overrules what other lines said of it. */
void draft_describe(struct draft *draft, struct place place, struct draft_node *node,
                    const char *text, size_t length, bool is_own_word);

/* It checks a port number from a file, and stores it in `end`. */
bool draft_port_number(struct draft *draft, struct place place, uint64_t number,
                       struct draft_end *end);

/* It returns 0 for the values that tools print when there is no LID. */
static inline uint16_t draft_lid(uint64_t lid)
{
	return lid <= TOPO_MAX_LIDS ? lid : 0;
}

static inline void draft_cable_measure(struct draft_cable *cable, struct rate rate)
{
	cable->widths = BIT(rate.width);
	cable->speeds = BIT(rate.speed);
	cable->is_measured = true;
}

/* It returns the best rate in the cable's sets, which must not be empty. */
static inline struct rate draft_cable_rate(const struct draft_cable *cable)
{
	return (struct rate){ top_bit(cable->widths), top_bit(cable->speeds) };
}

bool draft_add_cable(struct draft *draft, const struct draft_cable *cable);

/* This tells to which host an adapter belongs. */
static inline const char *draft_node_title(const struct draft_node *node)
{
	return node->mapped_name ?: node->description;
}

/* Messages call a node by this name. */
const char *draft_node_name(const struct draft_node *node);

/* Omni-Path's manager insists that a port's GUID is its node's, but for these two bits. */
static inline uint64_t opa_port_guid(uint64_t node_guid, unsigned number)
{
	return (node_guid & ~(UINT64_C(3) << 30)) + ((uint64_t)(number - 1) << 30);
}

/* It settles the link layer, and fits ids and rates to that and to --device. */
bool draft_convert(struct draft *draft);

bool draft_add_side_network(struct draft *draft);
/* It checks the whole draft and makes the image. A reader that has more to say calls it itself. */
bool draft_build(struct draft *draft);

/* The state of a file's devices, which have this profile, means nothing to another --device. */
static inline bool draft_keeps_state(const struct draft *draft, enum profile_id profile)
{
	return draft->options->profile == PROFILE_FROM_IDS ||
	       draft->options->profile == (int)profile;
}

/* This needs the image. */
static inline struct port *draft_port(const struct draft *draft, const struct draft_end *end)
{
	return port_at(draft->fabric, (uint32_t)(end->node->port0 + end->number));
}

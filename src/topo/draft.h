/*
 * The one builder. Readers and generators state what they know, in any order and as often as they
 * like; the draft checks that it all agrees, and then makes the image.
 */
#pragma once

#include <uthash.h>

#include "base/memory.h"
#include "topo/topo.h"

#define TOPO_MAX_LIDS  0xbfff
#define TOPO_MAX_NODES 100000
#define TOPO_MAX_PORTS 2000000
#define TOPO_MAX_BYTES (256 << 20)
#define TOPO_MAX_ID    64

#define UNKNOWN_ID UINT32_MAX

struct place {
	uint32_t file; /* in the draft's list */
	uint32_t line; /* 0 for the source as a whole */
};

/* Unless noted, 0 means that nothing was said. */
struct draft_node {
	uint64_t guid, system_guid, port0_guid;
	uint32_t vendor_id, device_id; /* or UNKNOWN_ID */
	uint32_t lid;                  /* of a switch */
	uint8_t lmc, type;
	uint8_t port_count, highest_port;
	bool enhanced_port0;
	bool is_on_side;   /* It belongs to the side network of --with-roce. */
	bool is_unmanaged; /* an Omni-Path adapter that may manage nothing */
	bool declared, described, has_system_guid;
	struct place place; /* of its declaration; until then, of its first mention */
	struct place description_place, lid_place;
	char description[DESCRIPTION_SIZE + 1];

	/* A name that stands for a port of another node. */
	struct draft_node *alias_of;
	uint8_t alias_port;

	uint32_t index, port0; /* in the image */
	UT_hash_handle hh;
	char id[];
};

struct draft_end {
	struct draft_node *node;
	uint64_t guid;
	uint16_t lid; /* the node's, on a switch */
	uint8_t number, lmc;
};

struct draft_cable {
	struct draft_end ends[2];
	struct place place;
	/*
	 * Sets that the link may choose from; or with `is_measured`, the one that it was seen to
	 * run at.
	 */
	uint16_t speeds;
	uint8_t widths;
	bool is_measured;
};

struct draft {
	const struct topo_options *options;
	struct error *error;
	ARRAY(char *) files;
	struct draft_node *by_id;
	ARRAY(struct draft_node *) mentioned, declared;
	ARRAY(struct draft_cable) cables;
	size_t bytes_read;
	unsigned warnings;
	uint8_t layer; /* This is first the source's, and then the fabric's. */
};

void draft_init(struct draft *draft, const struct topo_options *options, struct error *error);
void draft_free(struct draft *draft);

/* The place of line 0 of a new source. */
struct place draft_add_file(struct draft *draft, const char *name);

/* These put the place before the message. The first returns false. */
#define draft_fail(...) failed(draft_set_error(__VA_ARGS__))
bool draft_set_error(struct draft *draft, struct place place, const char *format, ...) PRINTF(3, 4);
void draft_warn(struct draft *draft, struct place place, const char *format, ...) PRINTF(3, 4);

/* For naming a second place in a message: "line 12", with the file if that differs from `from`. */
struct place_name {
	char text[300];
};
struct place_name draft_place_name(const struct draft *draft, struct place place,
                                   struct place from);

/* What follows returns false or NULL once it has set the draft's error. */

/* The node with this id, which is new if need be. */
struct draft_node *draft_mention(struct draft *draft, struct place place, const char *id,
                                 size_t length);

/*
 * Nodes enter the image in the order of these calls. A `port_count` of 0 means as many as are used.
 */
bool draft_declare(struct draft *draft, struct place place, struct draft_node *node,
                   enum node_type type, uint64_t port_count);

/* A new node that has no id. */
struct draft_node *draft_add_node(struct draft *draft, enum node_type type, unsigned port_count);

/* A node's own word overrules what other lines said of it. */
void draft_describe(struct draft *draft, struct place place, struct draft_node *node,
                    const char *text, size_t length, bool is_own_word);

/* Checks a port number from a file, and stores it. */
bool draft_port_number(struct draft *draft, struct place place, uint64_t number,
                       struct draft_end *end);

/* 0 for a value that tools print when there is no LID. */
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

/* The best of its sets, which must not be empty. */
static inline struct rate draft_cable_rate(const struct draft_cable *cable)
{
	return (struct rate){ top_bit(cable->widths), top_bit(cable->speeds) };
}

bool draft_add_cable(struct draft *draft, const struct draft_cable *cable);

/* A node's name for messages. */
const char *draft_node_name(const struct draft_node *node);

/* Omni-Path's manager insists that a port's GUID is its node's, but for these two bits. */
static inline uint64_t opa_port_guid(uint64_t node_guid, unsigned number)
{
	return (node_guid & ~(UINT64_C(3) << 30)) + ((uint64_t)(number - 1) << 30);
}

/* convert.c: settles the kind of fabric, and fits ids and rates to it and to --device. */
bool draft_convert(struct draft *draft);

/* side_network.c */
bool draft_add_side_network(struct draft *draft);
/* Checks the whole, and makes the image. */
bool draft_build(struct draft *draft, struct fabric *fabric);

/*
 * `ibnetdiscover -p`, iblinkinfo, .lst and .net_dump files list ports, a line each, and leave the
 * nodes implied. Their readers only take lines apart; the listing works out which node each end is.
 */
#pragma once

#include "base/text.h"
#include "topo/read/source.h"

/* A member is 0 if the format does not give it. */
struct listed_end {
	uint64_t port_guid, node_guid, system_guid;
	const char *description; /* It points into the source's text. */
	uint32_t description_length;
	uint32_t vendor_id, device_id;
	uint64_t lid, number, port_count;
	struct word label; /* The device's front has it. */
	struct draft_end drafted;
	uint8_t type;
};

struct listed_port {
	struct listed_end ends[2]; /* The far end has number 0 if there is no link. */
	struct place place;
	struct rate rate;
	struct rate could_be; /* A part of it counts only if it is above that of `rate`. */
	bool has_width, has_speed, is_disabled;
	uint8_t state;
};

struct listing {
	struct source *source;
	ARRAY(struct listed_port) ports;
	struct listed_end header; /* Some formats name a node once, above its ports. */
};

/* It adds what a line holds, if anything, and returns false once it has set the error. */
typedef bool line_reader(struct listing *listing, const char *line);

bool listing_gather(struct listing *listing, line_reader *read_line);
/* If `ok`, it builds the image. It frees the listing in any case. */
bool listing_finish(struct listing *listing, bool ok);

static inline bool listing_read(struct source *source, line_reader *read_line)
{
	struct listing listing = { .source = source };

	return listing_finish(&listing, listing_gather(&listing, read_line));
}

/* It takes a speed by its name, or in Gb/s as ibdiagnet rounds it. */
bool take_lane_speed(const char **cursor, uint8_t *speed);
/* It knows each tool's word for a state by its start, and gives 0 for any other. */
uint8_t port_state_in(const char *text);

/* listed_nodes.c works out the GUIDs and types that a format leaves out. */
bool listing_identify(struct listing *listing);

bool listing_add(struct listing *listing, struct listed_port port);

static inline void listed_describe(struct listed_end *end, const char *text, const char *text_end)
{
	end->description = text;
	end->description_length = text_end - text;
}

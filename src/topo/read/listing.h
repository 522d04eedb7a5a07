/*
 * `ibnetdiscover -p`, iblinkinfo and .lst files list ports, a line each, and leave the nodes
 * implied. Their readers only take lines apart; the listing works out which node each end is.
 */
#pragma once

#include "topo/read/source.h"

/* A member is 0 if the format does not give it. */
struct listed_end {
	uint64_t port_guid, node_guid, system_guid;
	const char *description; /* It points into the source's text. */
	uint32_t description_length;
	uint32_t vendor_id, device_id;
	uint64_t lid, number, port_count;
	uint8_t type;
};

struct listed_port {
	struct listed_end ends[2]; /* The far end has number 0 if there is no link. */
	struct place place;
	struct rate rate;
	bool has_rate;
};

struct listing {
	struct source *source;
	ARRAY(struct listed_port) ports;
	struct listed_end header; /* Some formats name a node once, above its ports. */
};

/* `read_line` adds what a line holds, if anything, and returns false once it has set the error. */
bool listing_read(struct source *source,
                  bool (*read_line)(struct listing *listing, const char *line));

bool listing_add(struct listing *listing, struct listed_port port);

static inline void listed_describe(struct listed_end *end, const char *text, const char *text_end)
{
	end->description = text;
	end->description_length = text_end - text;
}

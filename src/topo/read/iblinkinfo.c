/*
 * iblinkinfo prints these lines, the last of them with --line:
 *
 *   Switch: 0x0002c903007b78b0 leaf1:
 *        19  3[  ] ==( 4X 14.0625 Gbps Active/  LinkUp)==>  3  1[  ] "node07 HCA-1" ( )
 *   CA: node07 HCA-1:
 *        0xe41d2d03005cf34c  3  1[  ] ==( ... )==>  19  3[  ] "leaf1" ( )
 *
 *   0x0002c903007b78b0 "  leaf1" 19 3[  ] ==( ... )==> 0xe41d2d03005cf34c 3 1[  ] "node07" ( )
 */
#include <ctype.h>

#include "topo/read/listing.h"

#define LINK_START "==("
#define LINK_END   "==>"
#define COULD_BE   "Could be "

#define PADDED_DESCRIPTION 30 /* With --line, a shorter one gets spaces in front. */

/* It returns where the link starts, which is after a port's brackets and any blanks, or null. */
static const char *find_link(const char *line, size_t length)
{
	const char *end = line + length;

	for (; (line = memchr(line, ']', end - line)); line++) {
		const char *link = skip_blanks(line + 1);

		if (!strncmp(link, LINK_START, strlen(LINK_START)))
			return link;
	}
	return nullptr;
}

static bool knows(const char *line)
{
	return find_link(line, strcspn(line, "\r\n"));
}

static void take_guid(const char **cursor, uint64_t *guid)
{
	if (take_token(cursor, "0x"))
		take_hex(cursor, guid);
}

static bool take_address(const char **cursor, struct listed_end *end)
{
	take_blanks(cursor);
	return take_decimal(cursor, &end->lid) && take_blanks(cursor) &&
	       take_decimal(cursor, &end->number) && take_text(cursor, "[");
}

static void read_header(struct listing *listing, const char *line)
{
	struct listed_end header = {
		.type = take_text(&line, "Switch")   ? NODE_SWITCH
		        : take_text(&line, "CA")     ? NODE_ADAPTER
		        : take_text(&line, "Router") ? NODE_ROUTER
		                                     : 0,
	};
	const char *end;

	if (!header.type || !(take_text(&line, ":") || header.type == NODE_SWITCH))
		return;
	if (header.type == NODE_SWITCH)
		take_guid(&line, &header.port_guid);
	end = strrchr(line, ':');
	if (!end || !is_blank(*line) || (header.type == NODE_SWITCH && !header.port_guid))
		return;
	listed_describe(&header, line + 1, end);
	listing->header = header;
}

static bool read_near(struct listing *listing, const char *line, const char *link,
                      struct listed_end *end)
{
	const char *close = memrchr(line, '"', link - line);
	uint64_t guid = 0;

	take_guid(&line, &guid);
	if (take_token(&line, "\"") && close >= line) {
		listed_describe(end, close - line <= PADDED_DESCRIPTION ? skip_blanks(line) : line,
		                close);
		line = close + 1;
	} else if (listing->header.type && (listing->header.type == NODE_SWITCH) == !guid) {
		*end = listing->header;
	} else {
		return source_fail(listing->source,
		                   "a port, but no line before it that names its node");
	}
	end->port_guid = guid ?: end->port_guid;
	return take_address(&line, end) ||
	       source_fail(listing->source, "expected a LID and a port number");
}

/* iblinkinfo gives the speed as a lane's signalling rate in Gb/s. */
static bool take_signalling(const char **cursor, uint8_t *speed)
{
	static const char *const names[] = {
		"2.5 ",    "5.0 ",    "10.0 ",  "10.0 Gbps (FDR10)", "14.0625 ", "25.78125 ",
		"53.125 ", "106.25 ", "212.5 ",
	};

	for (unsigned known = ARRAY_SIZE(names); known--;) {
		if (take_token(cursor, names[known])) {
			*speed = known;
			return true;
		}
	}
	return false;
}

/* The state and the physical state stand on either side of a slash. */
static void read_link(const char *link, struct listed_port *port)
{
	const char *slash = strchr(link, '/'), *state = slash;

	if (slash) {
		while (is_blank(state[-1]))
			state--;
		while (state > link && isalpha((uint8_t)state[-1]))
			state--;
		port->state = port_state_in(state);
		port->is_disabled = take_token(&(const char *){ slash + 1 }, "Disabled");
	}
	take_blanks(&link);
	port->has_width = take_width(&link, &port->rate.width);
	port->has_speed = take_signalling(&link, &port->rate.speed);
}

/* The remarks follow the far end's description. */
static void read_remarks(const char *line, struct rate *could_be)
{
	for (line = strrchr(line, '"'); line && (line = strstr(line, COULD_BE));) {
		line += strlen(COULD_BE);
		if (!take_width(&line, &could_be->width) &&
		    !take_signalling(&line, &could_be->speed) && take_text(&line, "FDR10"))
			could_be->speed = SPEED_FDR10;
	}
}

static bool read_far(struct listing *listing, const char *rest, struct listed_end *end)
{
	const char *open, *close;

	/* The port has no link, or the other end did not answer. */
	if (take_token(&rest, "[") || take_token(&rest, "\""))
		return true;
	take_guid(&rest, &end->port_guid);
	open = take_address(&rest, end) ? strchr(rest, '"') : nullptr;
	close = strrchr(rest, '"');
	if (!open || open == close)
		return source_fail(
			listing->source,
			"expected the far end's LID, port and description; is the line cut short?");
	listed_describe(end, open + 1, close);
	return true;
}

static bool read_line(struct listing *listing, const char *line)
{
	const char *link = find_link(line, strlen(line));
	struct listed_port port = {};
	const char *far;

	if (!link) {
		read_header(listing, line);
		return true;
	}
	far = strstr(link, LINK_END);
	if (!read_near(listing, line, link, &port.ends[0]) ||
	    !read_far(listing, far ? far + strlen(LINK_END) : "", &port.ends[1]))
		return false;
	read_link(link + strlen(LINK_START), &port);
	read_remarks(link, &port.could_be);
	return listing_add(listing, port);
}

static bool read_file(struct source *source)
{
	return listing_read(source, read_line);
}

const struct reader iblinkinfo_reader = { knows, read_file };

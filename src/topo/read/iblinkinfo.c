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
#include "base/text.h"
#include "topo/read/listing.h"

#define LINK_START "] ==("
#define LINK_END   "==>"

#define PADDED_DESCRIPTION 30 /* With --line, a shorter one gets spaces in front. */

static bool knows(const char *line)
{
	return memmem(line, strcspn(line, "\r\n"), LINK_START, strlen(LINK_START));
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
static bool take_rate(const char **cursor, struct rate *rate)
{
	static const char *const names[] = {
		"2.5 ",    "5.0 ",    "10.0 ",  "10.0 Gbps (FDR10)", "14.0625 ", "25.78125 ",
		"53.125 ", "106.25 ", "212.5 ",
	};

	take_blanks(cursor);
	if (!take_width(cursor, &rate->width))
		return false;
	for (rate->speed = ARRAY_SIZE(names); rate->speed--;)
		if (take_token(cursor, names[rate->speed]))
			return true;
	return false;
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
	const char *link = strstr(line, LINK_START);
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
	link += strlen(LINK_START);
	port.has_rate = take_rate(&link, &port.rate);
	return listing_add(listing, port);
}

static bool read_file(struct source *source)
{
	return listing_read(source, read_line);
}

const struct reader iblinkinfo_reader = { knows, read_file };

/*
 * `ibnetdiscover -p` prints the type, LID, port and port GUID of each end:
 *
 *   SW 19 3 0x0002c903007b78b0 4x FDR - CA 3 1 0xe41d2d03005cf34c ( 'leaf1' - 'node07 HCA-1' )
 *   SW 19 4 0x0002c903007b78b0 4x SDR 'leaf1'
 */
#include "base/text.h"
#include "topo/read/listing.h"

#define BETWEEN_DESCRIPTIONS "' - '"

static bool take_end(const char **cursor, struct listed_end *end)
{
	end->type = take_token(cursor, "SW")   ? NODE_SWITCH
	            : take_token(cursor, "CA") ? NODE_ADAPTER
	            : take_token(cursor, "RT") ? NODE_ROUTER
	                                       : 0;
	return end->type && take_blanks(cursor) && take_decimal(cursor, &end->lid) &&
	       take_blanks(cursor) && take_decimal(cursor, &end->number) &&
	       take_token(cursor, "0x") && take_hex(cursor, &end->port_guid);
}

static bool knows(const char *line)
{
	return take_end(&line, &(struct listed_end){});
}

static bool read_line(struct listing *listing, const char *line)
{
	struct listed_port port = {};
	const char *open, *close, *dash, *between;

	if (!take_end(&line, &port.ends[0]))
		return true;
	port.has_width = take_blanks(&line) && take_width(&line, &port.rate.width);
	port.has_speed = take_blanks(&line) && take_speed(&line, &port.rate.speed);
	open = strchr(line, '\'');
	close = strrchr(line, '\'');
	if (open == close)
		return source_fail(
			listing->source,
			"expected a description in single quotes; is the line cut short?");
	dash = memchr(line, '-', open - line);
	between = dash ? strstr(open + 1, BETWEEN_DESCRIPTIONS) : close;
	if (dash && (!take_text(&dash, "-") || !take_end(&dash, &port.ends[1]) || !between ||
	             between + strlen(BETWEEN_DESCRIPTIONS) > close))
		return source_fail(
			listing->source,
			"expected the far end's type, LID, port and GUID, and both descriptions");
	listed_describe(&port.ends[0], open + 1, between);
	if (dash)
		listed_describe(&port.ends[1], between + strlen(BETWEEN_DESCRIPTIONS), close);
	return listing_add(listing, port);
}

static bool read_file(struct source *source)
{
	return listing_read(source, read_line);
}

const struct reader ports_reader = { knows, read_file };

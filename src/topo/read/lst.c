/*
 * In the .lst files of ibdiagnet and OpenSM, a line has two ends like this one, with all numbers in
 * hexadecimal, and then "PHY=4x LOG=ACT SPD=25":
 *
 *   { SW Ports:24 SystemGUID:... NodeGUID:... PortGUID:... VenID:0002C9 DevID:CF08 Rev:000000A0
 *     {leaf1} LID:0013 PN:03 }
 */
#include "base/text.h"
#include "topo/read/listing.h"

#define AFTER_DESCRIPTION "} LID:"

static bool take_field(const char **cursor, const char *label, uint64_t *value)
{
	return take_token(cursor, label) && take_hex(cursor, value);
}

static bool take_start(const char **cursor, struct listed_end *end)
{
	if (!take_token(cursor, "{"))
		return false;
	end->type = take_token(cursor, "SW")                               ? NODE_SWITCH
	            : take_token(cursor, "CA")                             ? NODE_ADAPTER
	            : take_token(cursor, "Rt") || take_token(cursor, "RT") ? NODE_ROUTER
	                                                                   : 0;
	take_text(cursor, "-SM");
	return end->type && take_field(cursor, "Ports:", &end->port_count);
}

static bool knows(const char *line)
{
	return take_start(&line, &(struct listed_end){});
}

static bool take_end(const char **cursor, struct listed_end *end)
{
	uint64_t vendor, device, revision;
	const char *close;

	if (!take_start(cursor, end) || !take_field(cursor, "SystemGUID:", &end->system_guid) ||
	    !take_field(cursor, "NodeGUID:", &end->node_guid) ||
	    !take_field(cursor, "PortGUID:", &end->port_guid) ||
	    !take_field(cursor, "VenID:", &vendor) || !take_field(cursor, "DevID:", &device) ||
	    !take_field(cursor, "Rev:", &revision))
		return false;
	/* Old tools give no description. */
	close = take_token(cursor, "{") ? strstr(*cursor, AFTER_DESCRIPTION) : *cursor;
	if (!close)
		return false;
	listed_describe(end, *cursor, close);
	*cursor = close + (*close == '}');
	end->vendor_id = vendor & 0xffffff;
	/* OpenSM writes the far end's with four zeros behind it. */
	end->device_id = (uint16_t)(device > UINT16_MAX ? device >> 16 : device);
	return take_field(cursor, "LID:", &end->lid) && take_field(cursor, "PN:", &end->number) &&
	       take_token(cursor, "}");
}

/* A tool that gives no speed is from before there was any but SDR. */
static void read_link(const char *text, struct listed_port *port)
{
	const char *speed = strstr(text, "SPD="), *state = strstr(text, "LOG=");

	port->has_width = take_token(&text, "PHY=") && take_width(&text, &port->rate.width);
	port->has_speed =
		speed ? take_text(&speed, "SPD=") && take_lane_speed(&speed, &port->rate.speed)
		      : !!state;
	port->state = state ? port_state_in(state + strlen("LOG=")) : 0;
}

static bool read_line(struct listing *listing, const char *line)
{
	struct listed_port port = {};

	if (!knows(line))
		return true;
	if (!take_end(&line, &port.ends[0]) || !take_end(&line, &port.ends[1]))
		return source_fail(listing->source, "expected two ends in braces, each from Ports: "
		                                    "to PN:; is the line cut short?");
	read_link(line, &port);
	return listing_add(listing, port);
}

static bool read_file(struct source *source)
{
	return listing_read(source, read_line);
}

const struct reader lst_reader = { knows, read_file };

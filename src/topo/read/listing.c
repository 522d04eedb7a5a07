#include "topo/read/listing.h"

#include <strings.h>

#include "model/extras.h"
#include "topo/sickness.h"

bool listing_add(struct listing *listing, struct listed_port port)
{
	port.place = listing->source->place;
	if (listing->ports.count == TOPO_MAX_PORTS)
		return source_fail(listing->source, "more than %d ports", TOPO_MAX_PORTS);
	*array_push(&listing->ports) = port;
	return true;
}

bool take_lane_speed(const char **cursor, uint8_t *speed)
{
	char *end;
	double mbps = strtod(*cursor, &end) * 1000;

	for (unsigned known = 0; known <= SPEED_XDR; known++) {
		if (speed_nominal_mbps(known) == mbps) {
			*speed = known;
			*cursor = end;
			return true;
		}
	}
	return take_speed(cursor, speed);
}

uint8_t port_state_in(const char *text)
{
	static const char *const starts[] = {
		[PORT_DOWN] = "D", [PORT_INIT] = "INI", [PORT_ARMED] = "ARM", [PORT_ACTIVE] = "ACT"
	};

	for (unsigned state = PORT_DOWN; state <= PORT_ACTIVE; state++)
		if (!strncasecmp(text, starts[state], strlen(starts[state])))
			return state;
	return 0;
}

static void take_ids(struct draft_node *node, const struct listed_end *end)
{
	uint32_t oui = end->port_guid >> 40;

	if (end->node_guid) {
		node->system_guid = end->system_guid;
		node->has_system_guid = true;
		node->vendor_id = end->vendor_id;
		node->device_id = end->device_id;
	} else if (profile_knows_vendor(oui)) {
		node->vendor_id = oui;
	}
}

static bool take_end(struct draft *draft, struct place place, struct listed_end *listed,
                     bool is_own_word)
{
	/* Without a node GUID, that of port 1 stands in; on most adapters the two are the same. */
	uint64_t guid = listed->node_guid
	                        ?: listed->port_guid -
	                                   (listed->type == NODE_SWITCH ? 0 : listed->number - 1);
	struct draft_node *node = draft_mention_guid(draft, place, listed->type, guid);
	bool is_new = node && !node->declared;

	if (!node ||
	    (is_new && !draft_declare(draft, place, node, listed->type, listed->port_count)))
		return false;
	if (listed->type == NODE_SWITCH)
		node->port0_guid = listed->port_guid;
	if (is_new || is_own_word)
		take_ids(node, listed);
	draft_describe(draft, place, node, listed->description, listed->description_length,
	               is_own_word);
	listed->drafted = (struct draft_end){ .node = node,
		                              .guid = listed->port_guid,
		                              .lid = draft_lid(listed->lid) };
	return draft_port_number(draft, place, listed->number, &listed->drafted);
}

/* The ports of a degraded link are built for what it could be, and slowed afterwards. */
static struct rate best_rate(const struct draft *draft, const struct listed_port *port)
{
	if (!draft_keeps_state(draft, PROFILE_MLX5))
		return port->rate;
	return (struct rate){ MAX(port->rate.width, port->could_be.width),
		              MAX(port->rate.speed, port->could_be.speed) };
}

static bool take_port(struct draft *draft, struct listed_port *port)
{
	struct draft_cable cable = { .place = port->place };

	if (!take_end(draft, port->place, &port->ends[0], true))
		return false;
	if (!port->ends[1].number)
		return true;
	if (port->has_width && port->has_speed)
		draft_cable_measure(&cable, best_rate(draft, port));
	else
		draft_warn(draft, port->place, "this link has no %sspeed that is known",
		           port->has_width ? "" : "width and ");
	if (port->has_width && !port->has_speed)
		cable.widths = BIT(port->rate.width);
	if (!take_end(draft, port->place, &port->ends[1], false))
		return false;
	cable.ends[0] = port->ends[0].drafted;
	cable.ends[1] = port->ends[1].drafted;
	return draft_add_cable(draft, &cable);
}

static void take_label(struct fabric *fabric, const struct port *port, struct word label)
{
	if (label.length && label.length <= CAGE_LABEL_SIZE)
		*(char *)mempcpy(port_extras_edit(fabric, port)->specs.cage_label, label.text,
		                 label.length) = '\0';
}

static void take_state(const struct listing *listing)
{
	const struct draft *draft = listing->source->draft;
	bool has_active_link = false;

	array_for_each(listed, &listing->ports)
		has_active_link |= listed->state == PORT_ACTIVE;
	array_for_each(listed, &listing->ports) {
		struct port *port = draft_port(draft, &listed->ends[0].drafted);

		take_label(draft->fabric, port, listed->ends[0].label);
		if (listed->ends[1].number && listed->has_width && listed->has_speed &&
		    (listed->could_be.width > listed->rate.width ||
		     listed->could_be.speed > listed->rate.speed))
			link_hold_rate(draft->fabric, port,
			               (struct rate){ MIN(port->rate.width, listed->rate.width),
			                              MIN(port->rate.speed, listed->rate.speed) });
		if (listed->state == PORT_DOWN || has_active_link)
			port_hold_state(draft->fabric, port, listed->state,
			                listed->is_disabled ? PHYS_DISABLED : PHYS_POLLING);
	}
}

bool listing_gather(struct listing *listing, line_reader *read_line)
{
	for (const char *line; (line = source_line(listing->source));)
		if (!read_line(listing, line))
			return false;
	return true;
}

bool listing_finish(struct listing *listing, bool ok)
{
	struct draft *draft = listing->source->draft;

	ok = ok && listing_identify(listing);
	array_for_each(port, &listing->ports)
		ok = ok && take_port(draft, port);
	ok = ok && draft_build(draft);
	if (ok && draft_keeps_state(draft, PROFILE_MLX5))
		take_state(listing);
	free(listing->ports.items);
	return ok;
}

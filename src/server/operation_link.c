/* Operations on cables and nodes. */
#include "base/text.h"
#include "base/units.h"
#include "model/link.h"
#include "model/lookup.h"
#include "model/opa.h"
#include "server/operation.h"

static struct port *argument_cable(struct invocation *invocation)
{
	struct port *port = argument_port(invocation, "port");

	if (!port || port->peer != NONE)
		return port;
	error_set(invocation->error, "%s has no cable", port_label(invocation->fabric, port).text);
	return NULL;
}

static json_t *describe_link(const struct fabric *fabric, const struct port *port)
{
	return json_pack("{s:o, s:o, s:s, s:s}", "port", json_text(port_label(fabric, port).text),
	                 "peer", json_text(port_label(fabric, port_peer(fabric, port)).text),
	                 "state", port_state_name(port->state), "phys_state",
	                 phys_state_name(port->phys_state));
}

static json_t *run_link_down(struct invocation *invocation)
{
	struct port *port = argument_cable(invocation);

	if (!port)
		return NULL;
	link_set_plugged(invocation->fabric, port, false);
	return describe_link(invocation->fabric, port);
}

const struct operation link_down_operation = {
	.name = "link down",
	.summary = "Pull a cable",
	.example = "link down leaf3:19",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.run = run_link_down,
};

/* At once, so that a script's next command finds the link up. */
static json_t *train(struct fabric *fabric, struct port *port)
{
	while (link_train(fabric, port))
		;
	return describe_link(fabric, port);
}

static json_t *run_link_up(struct invocation *invocation)
{
	struct port *port = argument_cable(invocation);

	if (!port)
		return NULL;
	link_set_loss(invocation->fabric, port, 0);
	link_set_limits(invocation->fabric, port, 0, 0);
	link_set_plugged(invocation->fabric, port, true);
	return train(invocation->fabric, port);
}

const struct operation link_up_operation = {
	.name = "link up",
	.summary = "Put a cable back, or mend it",
	.example = "link up leaf3:19",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.run = run_link_up,
};

static json_t *run_link_lossy(struct invocation *invocation)
{
	double loss;
	struct port *port =
		parse_percent(argument(invocation, "percent"), &loss) ||
				argument_refuse(invocation, "percent", "a number from 0 to 100")
			? argument_cable(invocation)
			: NULL;

	if (!port)
		return NULL;
	link_set_loss(invocation->fabric, port, loss);
	return describe_link(invocation->fabric, port);
}

const struct operation link_lossy_operation = {
	.name = "link lossy",
	.summary = "Make a cable damage a share of the packets in each direction",
	.example = "link lossy leaf3:19 0.5",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "percent", PARAMETER_REQUIRED } },
	.run = run_link_lossy,
};

static bool read_limit(struct invocation *invocation, const struct port *port, struct rate *most)
{
	const char *width = argument(invocation, "width"), *speed = argument(invocation, "speed");
	uint64_t lanes;

	*most = (struct rate){ WIDTH_COUNT - 1, SPEED_COUNT - 1 };
	if (!width && !speed)
		return invocation_misused(invocation, "give --width, --speed or both");
	if (width && !(parse_number(width, 0, UINT64_MAX, &lanes)
	                       ? width_from_lanes(lanes, &most->width)
	                       : take_width(&width, &most->width) && !*width))
		return argument_refuse(invocation, "width", "1x, 2x, 3x, 4x, 8x or 12x");
	if (speed && !(take_speed(&speed, &most->speed) && !*speed &&
	               speed_is_opa(most->speed) == port->is_opa))
		return argument_refuse(invocation, "speed",
		                       port->is_opa ? "12.5G or 25G" : "from SDR to XDR");
	return true;
}

static json_t *run_link_degrade(struct invocation *invocation)
{
	struct fabric *fabric = invocation->fabric;
	struct port *port = argument_cable(invocation);
	struct rate most;

	if (!port || !read_limit(invocation, port, &most))
		return NULL;
	if (!argument(invocation, "live")) {
		link_set_limits(fabric, port, (uint8_t) ~(BIT(most.width + 1) - 1),
		                (uint16_t) ~(BIT(most.speed + 1) - 1));
	} else if (port->is_opa && port->state != PORT_DOWN && most.width < port->rate.width &&
	           !argument(invocation, "speed")) {
		link_lose_lanes(fabric, port, most.width);
	} else {
		error_set(invocation->error,
		          "--live is for an Omni-Path link that is up, and takes only a "
		          "--width below its present one");
		return NULL;
	}
	return train(fabric, port);
}

const struct operation link_degrade_operation = {
	.name = "link degrade",
	.summary = "Make a link train narrow or slow",
	.example = "link degrade leaf3:19 --width 1x --speed EDR",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.options = {
		{ "width", "WIDTH", "the most that it can have" },
		{ "speed", "SPEED", "the most that it can have" },
		{ "live", NULL, "on Omni-Path: lose the lanes without going down, if the policy allows" },
	},
	.run = run_link_degrade,
};

static json_t *run_link_management(struct invocation *invocation)
{
	const char *choice = argument(invocation, "on|off");
	struct fabric *fabric = invocation->fabric;
	struct port *port = !strcmp(choice, "on") || !strcmp(choice, "off") ||
	                                    invocation_misused(invocation, "say on or off")
	                            ? argument_cable(invocation)
	                            : NULL;

	if (!port)
		return NULL;
	port = port_is_external(fabric, port) ? port_peer(fabric, port) : port;
	if (!port->is_opa || port_is_external(fabric, port) ||
	    !port_is_external(fabric, port_peer(fabric, port))) {
		error_set(invocation->error,
		          "only a link between an Omni-Path switch and a host has this setting");
		return NULL;
	}
	opa_port_edit(fabric, port)->is_unmanaged = !strcmp(choice, "off");
	link_restart(fabric, port, PHYS_POLLING);
	return train(fabric, port);
}

const struct operation link_management_operation = {
	.name = "link management",
	.summary = "Let an Omni-Path host manage the fabric, or not; its link bounces",
	.example = "link management host2 off",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "on|off", PARAMETER_REQUIRED } },
	.run = run_link_management,
};

static json_t *run_system_guid(struct invocation *invocation)
{
	struct node *node = argument_node(invocation, "node");
	uint64_t guid;

	if (!node || !argument_number(invocation, "guid", &guid))
		return NULL;
	node_set_system_guid(invocation->fabric, node, guid);
	return json_pack("{s:o}", "node", json_text(node_label(invocation->fabric, node).text));
}

const struct operation node_system_guid_operation = {
	.name = "node system-guid",
	.summary = "Change a node's system image GUID, which raises trap 145",
	.example = "node system-guid host2 0x0002c90300aa0000",
	.parameters = { { "node", PARAMETER_REQUIRED }, { "guid", PARAMETER_REQUIRED } },
	.run = run_system_guid,
};

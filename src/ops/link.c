/* Operations on cables. */
#include "model/link.h"
#include "base/text.h"
#include "base/units.h"
#include "model/cable.h"
#include "model/extras.h"
#include "model/opa.h"
#include "model/query/lookup.h"
#include "ops/operation.h"
#include "ops/problems.h"
#include "sim/flap.h"

#define ERRORS_MAX_PER_S   1e9
#define FLAP_MIN_PERIOD_NS (100 * NS_PER_MS)
#define FLAP_PERIOD_NS     (5 * NS_PER_S)

/* NULL in a rehearsal too, since the cable may come later. */
static struct port *argument_cable(struct invocation *invocation)
{
	struct port *port = argument_port(invocation, "port");

	if (!may_act(invocation, port))
		return NULL;
	if (port->peer != NONE)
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
	flap_stop(invocation->server, port);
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

static json_t *train(struct fabric *fabric, struct port *port)
{
	link_train_fully(fabric, port);
	return describe_link(fabric, port);
}

static json_t *run_link_up(struct invocation *invocation)
{
	struct port *port = argument_cable(invocation);

	if (!port)
		return NULL;
	mend_link(invocation->server, port);
	return describe_link(invocation->fabric, port);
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
		argument_percent(invocation, "percent", &loss) ? argument_cable(invocation) : NULL;

	if (!port)
		return NULL;
	link_set_loss(
		invocation->fabric, port, loss,
		argument(invocation, "one-way")
			? port_extras(invocation->fabric, &invocation->fabric->ports[port->peer])
				  ->loss
			: loss);
	return describe_link(invocation->fabric, port);
}

const struct operation link_lossy_operation = {
	.name = "link lossy",
	.summary = "Make a cable damage a share of the packets in each direction",
	.example = "link lossy leaf3:19 0.5",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "percent", PARAMETER_REQUIRED } },
	.options = { { "one-way", NULL, "only those that come to this port" } },
	.run = run_link_lossy,
};

static json_t *run_link_errors(struct invocation *invocation)
{
	double per_s = 0;
	struct port *port =
		(parse_frequency(argument(invocation, "rate"), &per_s) &&
	         per_s <= ERRORS_MAX_PER_S) ||
				argument_refuse(invocation, "rate",
	                                        "like 100/s, 5/min or 3/h, up to 10^9/s")
			? argument_cable(invocation)
			: NULL;

	if (!port)
		return NULL;
	port_set_error_rate(invocation->fabric, port, per_s);
	return describe_link(invocation->fabric, port);
}

const struct operation link_errors_operation = {
	.name = "link errors",
	.summary = "Make a port's symbol and receive errors grow at a rate",
	.example = "link errors leaf3:19 5/min",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "rate", PARAMETER_REQUIRED } },
	.run = run_link_errors,
};

static bool read_rhythm(struct invocation *invocation, struct rhythm *rhythm)
{
	*rhythm = (struct rhythm){ FLAP_PERIOD_NS };
	if (argument(invocation, "every") &&
	    !argument_duration(invocation, "every", &rhythm->period_ns))
		return false;
	rhythm->down_ns = rhythm->period_ns / 5;
	if ((argument(invocation, "down") &&
	     !argument_duration(invocation, "down", &rhythm->down_ns)) ||
	    (argument(invocation, "count") &&
	     !argument_number(invocation, "count", &rhythm->count)))
		return false;
	return (rhythm->period_ns >= FLAP_MIN_PERIOD_NS && rhythm->period_ns < TIMELINE_END_NS &&
	        rhythm->down_ns < rhythm->period_ns) ||
	       invocation_misused(invocation,
	                          "--every must be at least 100ms, and longer than --down");
}

static json_t *run_link_flap(struct invocation *invocation)
{
	struct rhythm rhythm;
	struct port *port = read_rhythm(invocation, &rhythm) ? argument_cable(invocation) : NULL;

	if (!port)
		return NULL;
	flap_start(invocation->server, port, rhythm);
	return describe_link(invocation->fabric, port);
}

const struct operation link_flap_operation = {
	.name = "link flap",
	.summary = "Make a link go down and come back, again and again",
	.example = "link flap leaf3:19 --every 10s --down 2s --count 6",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.options = {
		{ "every", "TIME", "from one fall to the next (default: 5s)" },
		{ "down", "TIME", "for which it stays down (default: a fifth of that)" },
		{ "count", "N", "stop after so many (default: never)" },
	},
	.run = run_link_flap,
};

static json_t *run_link_stuck(struct invocation *invocation)
{
	const char *state = argument(invocation, "polling|init");
	bool in_init = !strcasecmp(state, "init");
	struct port *port = in_init || !strcasecmp(state, "polling") ||
	                                    invocation_misused(invocation, "say polling or init")
	                            ? argument_cable(invocation)
	                            : NULL;

	if (!port)
		return NULL;
	if (in_init && port_is_ethernet(invocation->fabric, port)) {
		error_set(invocation->error, "an Ethernet link has no Init");
		return NULL;
	}
	link_set_stuck(invocation->fabric, port, in_init ? PORT_INIT : PORT_DOWN);
	return train(invocation->fabric, port);
}

const struct operation link_stuck_operation = {
	.name = "link stuck",
	.summary = "Keep a link in Polling, or in Init, whatever a manager does",
	.example = "link stuck host7 init",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "polling|init", PARAMETER_REQUIRED } },
	.run = run_link_stuck,
};

static json_t *lay(struct invocation *invocation, struct port *a, struct port *b)
{
	struct fabric *fabric = invocation->fabric;

	if (!a->number || !b->number)
		error_set(invocation->error, "port 0 is inside its switch, and takes no cable");
	else if (port_is_ethernet(fabric, a) != port_is_ethernet(fabric, b))
		error_set(invocation->error,
		          "one of these ports is Ethernet, and the other is not");
	if (!may_act(invocation, !*invocation->error->message))
		return NULL;
	flap_stop(invocation->server, a);
	flap_stop(invocation->server, b);
	if (cable_lay(fabric, a, b))
		return train(fabric, a);
	error_set(invocation->error, "a fabric takes at most %d cables more than its topology has",
	          SPARE_LINKS);
	return NULL;
}

static json_t *run_link_connect(struct invocation *invocation)
{
	struct port *a = argument_port(invocation, "port");
	struct port *b = a ? argument_port(invocation, "other") : NULL;

	return b ? lay(invocation, a, b) : NULL;
}

const struct operation link_connect_operation = {
	.name = "link connect",
	.summary = "Add a cable, or move one: any that these ports have is taken out",
	.example = "link connect host7 leaf2:8",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "other", PARAMETER_REQUIRED } },
	.run = run_link_connect,
};

static json_t *run_link_loopback(struct invocation *invocation)
{
	struct port *port = argument_port(invocation, "port");

	return port ? lay(invocation, port, port) : NULL;
}

const struct operation link_loopback_operation = {
	.name = "link loopback",
	.summary = "Put a loopback plug in a port, in place of any cable",
	.example = "link loopback leaf2:8",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.run = run_link_loopback,
};

static bool read_limit(struct invocation *invocation, struct rate *most)
{
	bool is_opa = fabric_is_opa(invocation->fabric);
	const char *width = argument(invocation, "width"), *speed = argument(invocation, "speed");
	uint64_t lanes;

	*most = (struct rate){ WIDTH_COUNT - 1, SPEED_COUNT - 1 };
	if (!width && !speed)
		return invocation_misused(invocation, "give --width, --speed or both");
	if (width && !(parse_number(width, 0, UINT64_MAX, &lanes)
	                       ? width_from_lanes(lanes, &most->width)
	                       : take_width(&width, &most->width) && !*width))
		return argument_refuse(invocation, "width", "1x, 2x, 3x, 4x, 8x or 12x");
	if (speed &&
	    !(take_speed(&speed, &most->speed) && !*speed && speed_is_opa(most->speed) == is_opa))
		return argument_refuse(invocation, "speed",
		                       is_opa ? "12.5G or 25G" : "from SDR to XDR");
	return true;
}

static json_t *run_link_degrade(struct invocation *invocation)
{
	struct fabric *fabric = invocation->fabric;
	struct rate most;
	struct port *port = read_limit(invocation, &most) ? argument_cable(invocation) : NULL;

	if (!port)
		return NULL;
	if (!argument(invocation, "live")) {
		const struct port_extras *has = port_extras(fabric, port);

		link_set_limits(fabric, port,
		                argument(invocation, "width") ? (uint8_t) ~(BIT(most.width + 1) - 1)
		                                              : has->widths_lost,
		                argument(invocation, "speed")
		                        ? (uint16_t) ~(BIT(most.speed + 1) - 1)
		                        : has->speeds_lost);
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

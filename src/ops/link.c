#include "ops/link.h"

#include "model/cable.h"
#include "model/link.h"
#include "model/opa.h"

struct values {
	struct port *port, *other;
	struct flap flap;
	struct rate most;
	double amount;
	uint8_t choice;
	bool flag;
};

static const char *const stuck_states[] = { [PORT_DOWN] = "polling", [PORT_INIT] = "init" };
static const char *const off_or_on[] = { "off", "on" };

json_t *link_json(const struct fabric *fabric, const struct port *port)
{
	return json_pack("{s:o, s:o, s:s, s:s}", "port", port_json(fabric, port), "peer",
	                 port_json(fabric, port_peer(fabric, port)), "state",
	                 port_state_name(port->state), "phys_state",
	                 phys_state_name(port->phys_state));
}

static json_t *run_link_down(struct invocation *invocation, const struct values *given)
{
	link_set_flap(invocation->fabric, given->port, (struct flap){});
	link_set_plugged(invocation->fabric, given->port, false);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_down_operation = {
	.name = "link down",
	.summary = "Pull a cable",
	.example = "link down leaf3:19",
	.parameters = { { "port", AS(CABLE, port) } },
	.run = run_link_down,
};

static json_t *run_link_up(struct invocation *invocation, const struct values *given)
{
	link_mend(invocation->fabric, given->port);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_up_operation = {
	.name = "link up",
	.summary = "Put a cable back, or mend it",
	.example = "link up leaf3:19",
	.parameters = { { "port", AS(CABLE, port) } },
	.run = run_link_up,
};

static json_t *run_link_lossy(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;
	double leaving = port_faults(fabric, port_at(fabric, given->port->peer))->loss;

	link_set_loss(fabric, given->port, given->amount, given->flag ? leaving : given->amount);
	return link_json(fabric, given->port);
}

const struct operation link_lossy_operation = {
	.name = "link lossy",
	.summary = "Make a cable damage a share of the packets in each direction",
	.example = "link lossy leaf3:19 0.5",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "percent", AS(PERCENT, amount) },
		{ "one-way", AS(FLAG, flag), "only those that come to this port" },
	},
	.run = run_link_lossy,
};

static json_t *run_link_errors(struct invocation *invocation, const struct values *given)
{
	port_set_error_rate(invocation->fabric, given->port, given->amount);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_errors_operation = {
	.name = "link errors",
	.summary = "Make a port's symbol and receive errors grow at a rate",
	.example = "link errors leaf3:19 5/min",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "rate", AS(FREQUENCY, amount), .max = ERRORS_MAX_PER_S },
	},
	.run = run_link_errors,
};

static bool check_flap(struct invocation *invocation, const struct values *given)
{
	const struct flap *flap = &given->flap;

	return (flap->period_ns >= FLAP_MIN_PERIOD_NS && flap->period_ns < TIMELINE_END_NS &&
	        flap->down_ns < flap->period_ns) ||
	       invocation_misused(invocation,
	                          "--every must be at least 100ms, and longer than --down");
}

static json_t *run_link_flap(struct invocation *invocation, const struct values *given)
{
	struct flap flap = given->flap;

	if (!argument(invocation, "down"))
		flap.down_ns = flap.period_ns / 5;
	link_set_flap(invocation->fabric, given->port, flap);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_flap_operation = {
	.name = "link flap",
	.summary = "Make a link go down and come back, again and again",
	.example = "link flap leaf3:19 --every 10s --down 2s --count 6",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "every", AS(TIME, flap.period_ns), "from one fall to the next (default: 5s)",
		  .fallback = "5s" },
		{ "down", AS(TIME, flap.down_ns), "for which it stays down (default: a fifth of that)" },
		{ "count", AS(NUMBER, flap.count), "stop after so many (default: never)" },
	},
	.check = check_flap,
	.run = run_link_flap,
};

static json_t *run_link_stuck(struct invocation *invocation, const struct values *given)
{
	if (given->choice == PORT_INIT && !port_layer(given->port)->has_manager)
		return invocation_fail(invocation, "an %s link has no Init",
		                       port_layer(given->port)->name);
	link_set_stuck(invocation->fabric, given->port, given->choice);
	link_train_fully(invocation->fabric, given->port);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_stuck_operation = {
	.name = "link stuck",
	.summary = "Keep a link in Polling, or in Init, whatever a manager does",
	.example = "link stuck host7 init",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "state", AS(CHOICE, choice), .word = "polling|init", .expected = "polling or init",
		  CHOICES(stuck_states) },
	},
	.run = run_link_stuck,
};

static bool check_ends(struct invocation *invocation, const struct values *given)
{
	const struct port *other = given->other ?: given->port;

	if (!given->port->number || !other->number)
		return error_set(invocation->error,
		                 "port 0 is inside its switch, and takes no cable");
	return layers_match(invocation, given->port, other);
}

static json_t *run_link_connect(struct invocation *invocation, const struct values *given)
{
	if (!cable_lay(invocation->fabric, given->port, given->other ?: given->port))
		return invocation_fail(
			invocation, "a fabric takes at most %d cables more than its topology has",
			SPARE_LINKS);
	link_train_fully(invocation->fabric, given->port);
	return link_json(invocation->fabric, given->port);
}

const struct operation link_connect_operation = {
	.name = "link connect",
	.summary = "Add a cable, or move one: any that these ports have is taken out",
	.example = "link connect host7 leaf2:8",
	.parameters = { { "port", AS(PORT, port) }, { "other", AS(PORT, other) } },
	.check = check_ends,
	.run = run_link_connect,
};

const struct operation link_loopback_operation = {
	.name = "link loopback",
	.summary = "Put a loopback plug in a port, in place of any cable",
	.example = "link loopback leaf2:8",
	.parameters = { { "port", AS(PORT, port) } },
	.check = check_ends,
	.run = run_link_connect,
};

static bool check_limit(struct invocation *invocation, const struct values *)
{
	return argument(invocation, "width") || argument(invocation, "speed") ||
	       invocation_misused(invocation, "give --width, --speed or both");
}

static json_t *run_link_degrade(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;
	struct port *port = given->port;
	const struct port_faults *has = port_faults(fabric, port);
	bool has_width = argument(invocation, "width"), has_speed = argument(invocation, "speed");

	if (!given->flag)
		link_set_limits(fabric, port,
		                has_width ? widths_above(given->most.width) : has->widths_lost,
		                has_speed ? speeds_above(given->most.speed) : has->speeds_lost);
	else if (port->layer == LINK_OMNI_PATH && port->state != PORT_DOWN && !has_speed &&
	         given->most.width < port->rate.width)
		link_lose_lanes(fabric, port, given->most.width);
	else
		return invocation_fail(
			invocation, "--live is for an Omni-Path link that is up, and takes only a "
				    "--width below its present one");
	link_train_fully(fabric, port);
	return link_json(fabric, port);
}

const struct operation link_degrade_operation = {
	.name = "link degrade",
	.summary = "Make a link train narrow or slow",
	.example = "link degrade leaf3:19 --width 1x --speed EDR",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "width", AS(WIDTH, most.width), "the most that it can have", "WIDTH" },
		{ "speed", AS(SPEED, most.speed), "the most that it can have", "SPEED" },
		{ "live", AS(FLAG, flag),
		  "on Omni-Path: lose the lanes without going down, if the policy allows" },
	},
	.check = check_limit,
	.run = run_link_degrade,
};

static json_t *run_link_management(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;
	struct port *port = port_is_external(fabric, given->port)
	                            ? port_at(fabric, given->port->peer)
	                            : given->port;

	if (port->layer != LINK_OMNI_PATH || port_is_external(fabric, port) ||
	    !port_is_external(fabric, port_peer(fabric, port)))
		return invocation_fail(
			invocation,
			"only a link between an Omni-Path switch and a host has this setting");
	opa_port_edit(fabric, port)->is_unmanaged = !given->choice;
	link_restart(fabric, port, PHYS_POLLING);
	link_train_fully(fabric, port);
	return link_json(fabric, port);
}

const struct operation link_management_operation = {
	.name = "link management",
	.summary = "Let an Omni-Path host manage the fabric, or not; its link bounces",
	.example = "link management host2 off",
	.parameters = {
		{ "port", AS(CABLE, port) },
		{ "setting", AS(CHOICE, choice), .word = "on|off", .expected = "on or off",
		  CHOICES(off_or_on) },
	},
	.run = run_link_management,
};

/* A trace shows the path that a packet would take. Nothing is sent, so no counter moves. */
#include <math.h>

#include "base/text.h"
#include "model/extras.h"
#include "model/noise.h"
#include "ops/flow.h"
#include "traffic/paths.h"
#include "traffic/solve.h"

struct values {
	struct end {
		const struct port *port;
		uint8_t path_bits;
	} from, to;
	struct flow_settings settings;
	uint64_t flow;
};

/* A number is a LID. */
static bool parse_end(struct invocation *invocation, const char *text, void *value)
{
	const struct fabric *fabric = invocation->fabric;
	const struct port *named = lookup_any_port(fabric, text, invocation->error);
	struct end *end = value;
	uint64_t lid;

	if (named || !parse_number(text, 1, LID_16B_MAX, &lid))
		return named && (end->port = port_addressed(fabric, named));
	for_each_port(port, fabric) {
		*end = (struct end){ port, lid - port_end(fabric, port)->lid };
		if (end_port_has_lid(port_end(fabric, port), lid) && port_layer(port)->has_manager)
			return true;
	}
	return error_set(invocation->error, "no port has LID %s", text);
}

static json_t *describe_hop(const struct network *network, const struct hop *hop)
{
	const struct fabric *fabric = network->fabric;
	const struct port *port = &fabric->ports[hop->port], *peer = port_peer(fabric, port);
	struct port_load load = port_load(network, port);

	return json_pack("{s:o, s:o, s:i, s:i, s:i, s:s, s:I, s:f, s:f, s:f}", "from",
	                 port_json(fabric, port), "to", port_json(fabric, peer), "node", port->node,
	                 "port", port->number, "vl", hop->vl, "rate", rate_name(port->rate).text,
	                 "load_bps", (json_int_t)llround(8 * load.bytes_per_s), "load", load.busy,
	                 "waiting", load.waiting, "loss", port_loss(fabric, peer));
}

/* A loop is shown once. */
static bool has_come_before(const struct path *path, unsigned index)
{
	for (unsigned i = 0; i < index; i++)
		if (path->hops[i].port == path->hops[index].port)
			return true;
	return false;
}

static json_t *trace(const struct network *network, const struct flow_settings *settings,
                     const struct port *from, const struct port *to)
{
	const struct fabric *fabric = network->fabric;
	json_t *hops = json_array(), *drop = json_null();
	struct walk walk;

	if (!flow_walk(fabric, settings, from, to, &walk))
		drop = json_pack("{s:o, s:i, s:s}", "port", port_json(fabric, walk.drop.port),
		                 "node", walk.drop.port->node, "reason",
		                 drop_explain(walk.drop.reason));
	for (unsigned i = 0; i < walk.path.count && !has_come_before(&walk.path, i); i++)
		if (fabric->ports[walk.path.hops[i].port].number)
			json_array_append_new(hops, describe_hop(network, &walk.path.hops[i]));
	return json_pack("{s:o, s:o, s:o, s:o}", "from", port_json(fabric, from), "to",
	                 port_json(fabric, to), "hops", hops, "drop", drop);
}

static bool check_ends(struct invocation *invocation, const struct values *given)
{
	if (argument(invocation, "flow") ? given->from.port || given->to.port
	                                 : !given->from.port || !given->to.port)
		return invocation_misused(invocation, "give either FROM and TO, or --flow");
	return !given->from.port || layers_match(invocation, given->from.port, given->to.port);
}

static json_t *run_trace(struct invocation *invocation, const struct values *given)
{
	const struct traffic *traffic = &invocation->emulator->traffic;
	struct flow_settings settings = given->settings;

	settings.path_bits = given->to.path_bits;
	if (given->to.port)
		return trace(&traffic->network, &settings, given->from.port, given->to.port);
	array_for_each(flow, &traffic->flows)
		if (flow->id == given->flow && !flow->members)
			return trace(&traffic->network, &flow->settings,
			             flow_sender(traffic->fabric, flow),
			             flow_receiver(traffic->fabric, flow));
	return invocation_fail(invocation, "there is no flow %s between two ports",
	                       argument(invocation, "flow"));
}

static bool was_dropped(const json_t *result)
{
	return !json_is_null(json_object_get(result, "drop"));
}

const struct operation trace_operation = {
	.name = "trace",
	.summary = "Show each hop of a packet, or where and why it is dropped",
	.example = "trace host1 host9 --sl 1",
	.parameters = {
		{ "from", AS(OWN, from), .is_optional = true, .parse = parse_end },
		{ "to", AS(OWN, to), .is_optional = true, .parse = parse_end },
		{ "flow", AS(NUMBER, flow), "the packets of this flow", "ID" },
		SL_PARAMETER,
		PKEY_PARAMETER,
		{ "mtu", AS(MTU, settings.mtu), "of the packet (default: one that fits anywhere)", "BYTES" },
	},
	.moment = AT_REST,
	.check = check_ends,
	.run = run_trace,
	.is_bad_news = was_dropped,
};

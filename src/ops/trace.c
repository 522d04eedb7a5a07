/* The way that a packet would take now. Nothing is sent, so no counter moves. */
#include <math.h>

#include "base/text.h"
#include "base/units.h"
#include "model/extras.h"
#include "model/query/lookup.h"
#include "ops/operation.h"
#include "traffic/paths.h"
#include "traffic/solve.h"

/* A number is a LID. */
static struct port *find_end(struct invocation *invocation, const char *name, uint8_t *path_bits)
{
	const struct fabric *fabric = invocation->fabric;
	struct port *named = lookup_any_port(fabric, argument(invocation, name), invocation->error);
	uint64_t lid;

	if (named || !parse_number(argument(invocation, name), 1, LID_16B_MAX, &lid))
		return named ? port_addressed(fabric, named) : NULL;
	for_each_port(port, fabric) {
		*path_bits = lid - port_end(fabric, port)->lid;
		if (end_port_has_lid(port_end(fabric, port), lid) &&
		    !port_is_ethernet(fabric, port))
			return port;
	}
	error_set(invocation->error, "no port has LID %s", argument(invocation, name));
	return NULL;
}

static json_t *describe_hop(const struct network *network, const struct hop *hop)
{
	const struct fabric *fabric = network->fabric;
	const struct port *port = &fabric->ports[hop->port], *peer = port_peer(fabric, port);
	struct port_load load = port_load(network, port);

	return json_pack("{s:o, s:o, s:i, s:i, s:i, s:s, s:I, s:f, s:f, s:f}", "from",
	                 json_text(port_label(fabric, port).text), "to",
	                 json_text(port_label(fabric, peer).text), "node", port->node, "port",
	                 port->number, "vl", hop->vl, "rate", rate_name(port->rate).text,
	                 "load_bps", (json_int_t)llround(8 * load.bytes_per_s), "load", load.busy,
	                 "waiting", load.waiting, "loss", port_extras(fabric, peer)->loss);
}

/* A loop is shown once. */
static bool has_come_before(const struct path *path, unsigned index)
{
	for (unsigned i = 0; i < index; i++)
		if (path->hops[i].port == path->hops[index].port)
			return true;
	return false;
}

static json_t *trace(const struct network *network, const struct flow *flow)
{
	const struct fabric *fabric = network->fabric;
	json_t *hops = json_array(), *drop = json_null();
	struct walk walk;

	if (!flow_walk(fabric, &flow->settings, flow->from, flow->to, &walk))
		drop = json_pack("{s:o, s:i, s:s}", "port",
		                 json_text(port_label(fabric, walk.drop.port).text), "node",
		                 walk.drop.port->node, "reason", drop_explain(walk.drop.reason));
	for (unsigned i = 0; i < walk.path.count && !has_come_before(&walk.path, i); i++)
		if (fabric->ports[walk.path.hops[i].port].number)
			json_array_append_new(hops, describe_hop(network, &walk.path.hops[i]));
	return json_pack("{s:o, s:o, s:o, s:o}", "from",
	                 json_text(port_label(fabric, flow->from).text), "to",
	                 json_text(port_label(fabric, flow->to).text), "hops", hops, "drop", drop);
}

static json_t *trace_flow(struct invocation *invocation)
{
	const struct traffic *traffic = &invocation->server->traffic;
	uint64_t id = 0;

	if (!may_act(invocation, argument_number(invocation, "flow", &id)))
		return NULL;
	array_for_each(flow, &traffic->flows)
		if (flow->id == id && !flow->members)
			return trace(&traffic->network, flow);
	error_set(invocation->error, "there is no flow %s between two ports",
	          argument(invocation, "flow"));
	return NULL;
}

static json_t *run_trace(struct invocation *invocation)
{
	struct flow flow = { 0 };

	if (argument(invocation, "flow") && !argument(invocation, "from"))
		return trace_flow(invocation);
	if (argument(invocation, "flow") || !argument(invocation, "to")) {
		invocation_misused(invocation, "give either FROM and TO, or --flow");
		return NULL;
	}
	if (!argument_flow_settings(invocation, &flow.settings))
		return NULL;
	flow.from = find_end(invocation, "from", &(uint8_t){ 0 });
	flow.to = flow.from ? find_end(invocation, "to", &flow.settings.path_bits) : NULL;
	return flow.to && flow_ends_fit(invocation, &flow)
	               ? trace(&invocation->server->traffic.network, &flow)
	               : NULL;
}

static void print_trace(FILE *out, const json_t *result)
{
	const json_t *hops = json_object_get(result, "hops"),
		     *drop = json_object_get(result, "drop");
	const json_t *hop;
	size_t i;

	if (json_array_size(hops))
		fprintf(out, "%3s  %-23s %-23s %2s  %-8s %s\n", "HOP", "FROM", "TO", "VL", "LINK",
		        "LOAD");
	json_array_foreach(hops, i, hop) {
		fprintf(out, "%3zu  ", i + 1);
		print_padded(out, json_object_get(hop, "from"), 24);
		print_padded(out, json_object_get(hop, "to"), 24);
		fprintf(out, "%2.0f  ", json_number_at(hop, "vl"));
		print_padded(out, json_object_get(hop, "rate"), 9);
		fprintf(out, "%s (%.0f%%)",
		        format_quantity(json_number_at(hop, "load_bps"), "b/s").text,
		        100 * json_number_at(hop, "load"));
		if (json_number_at(hop, "waiting") > 0)
			fprintf(out, ", waits %.0f%%", 100 * json_number_at(hop, "waiting"));
		if (json_number_at(hop, "loss") > 0)
			fprintf(out, ", damages %g%%", 100 * json_number_at(hop, "loss"));
		fputc('\n', out);
	}
	fputs(json_is_null(drop) ? "arrives at " : "dropped at ", out);
	print_value(out, json_is_null(drop) ? json_object_get(result, "to")
	                                    : json_object_get(drop, "port"));
	if (!json_is_null(drop))
		fprintf(out, ": %s", json_string_value(json_object_get(drop, "reason")));
	fputc('\n', out);
}

static bool was_dropped(const json_t *result)
{
	return !json_is_null(json_object_get(result, "drop"));
}

const struct operation trace_operation = {
	.name = "trace",
	.summary = "Show each hop of a packet, or where and why it is dropped",
	.example = "trace host1 host9 --sl 1",
	.parameters = { { "from", PARAMETER_OPTIONAL }, { "to", PARAMETER_OPTIONAL } },
	.options = {
		{ "flow", "ID", "the packets of this flow" },
		{ "sl", "N", "the service level (default: 0)" },
		{ "pkey", "KEY", "the partition (default: the first that both ends share)" },
		{ "mtu", "BYTES", "of the packet (default: one that fits anywhere)" },
	},
	.only_looks = true,
	.run = run_trace,
	.print = print_trace,
	.is_bad_news = was_dropped,
};

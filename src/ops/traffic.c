/* Starting, listing and stopping flows. */
#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"
#include "model/query/lookup.h"
#include "model/tables.h"
#include "ops/operation.h"
#include "traffic/pattern.h"

#define SL_MAX 15

static const char *const transports[] = {
	[TRANSPORT_RC] = "rc", [TRANSPORT_UC] = "uc", [TRANSPORT_UD] = "ud", [TRANSPORT_XRC] = "xrc"
};

static bool parse_transport(const char *text, uint8_t *transport)
{
	for (*transport = 0; *transport < ARRAY_SIZE(transports); ++*transport)
		if (transports[*transport] && !strcasecmp(transports[*transport], text))
			return true;
	return false;
}

static bool parse_mtu(const char *text, uint8_t *mtu)
{
	uint64_t bytes;

	for (*mtu = MTU_256; *mtu <= MTU_10240 && parse_number(text, 0, UINT64_MAX, &bytes); ++*mtu)
		if (mtu_bytes(*mtu) == bytes)
			return true;
	return false;
}

bool argument_flow_settings(struct invocation *invocation, struct flow_settings *settings)
{
	uint64_t sl = 0, pkey = 0;
	double bits_per_s = 0;
	const char *text;

	if ((text = argument(invocation, "rate")) &&
	    !(parse_bits_per_s(text, &bits_per_s) && bits_per_s >= 1))
		return argument_refuse(invocation, "rate",
		                       "above 0 and have a unit, as 40Gb/s or 5GB/s do");
	if ((text = argument(invocation, "bytes")) &&
	    !(parse_bytes(text, &settings->bytes) && settings->bytes))
		return argument_refuse(invocation, "bytes", "a size above 0, such as 1GB or 64KiB");
	if (argument(invocation, "duration") &&
	    !argument_duration(invocation, "duration", &settings->duration_ns))
		return false;
	if (argument(invocation, "duration") && !settings->duration_ns)
		return argument_refuse(invocation, "duration", "above 0");
	if ((text = argument(invocation, "sl")) && !parse_number(text, 0, SL_MAX, &sl))
		return argument_refuse(invocation, "sl", "from 0 to 15");
	if ((text = argument(invocation, "pkey")) &&
	    !(parse_number(text, 1, UINT16_MAX, &pkey) && pkey_base(pkey)))
		return argument_refuse(invocation, "pkey", "a partition's key, such as 0x8001");
	if ((text = argument(invocation, "transport")) &&
	    !parse_transport(text, &settings->transport))
		return argument_refuse(invocation, "transport", "rc, uc, ud or xrc");
	if ((text = argument(invocation, "mtu")) &&
	    !(parse_mtu(text, &settings->mtu) &&
	      (settings->mtu <= MTU_4096 || fabric_is_opa(invocation->fabric))))
		return argument_refuse(
			invocation, "mtu",
			"256, 512, 1024, 2048 or 4096, or on Omni-Path 8192 or 10240");
	settings->bytes_per_s = bits_per_s / 8;
	settings->sl = sl;
	settings->pkey = pkey;
	return true;
}

bool flow_ends_fit(struct invocation *invocation, const struct flow *flow)
{
	return port_is_ethernet(invocation->fabric, flow->from) ==
	               port_is_ethernet(invocation->fabric, flow->to) ||
	       error_set(invocation->error, "one end is Ethernet, and the other is not");
}

static bool start_one(struct invocation *invocation, struct flow_settings settings)
{
	struct flow flow = { .senders = 1, .settings = settings };

	if (!argument(invocation, "from") || !argument(invocation, "to") ||
	    argument(invocation, "hosts"))
		return invocation_misused(
			invocation,
			"give either --from and --to, or --pattern and perhaps --hosts");
	flow.from = lookup_host_port(invocation->fabric, argument(invocation, "from"),
	                             invocation->error);
	flow.to = flow.from ? lookup_host_port(invocation->fabric, argument(invocation, "to"),
	                                       invocation->error)
	                    : NULL;
	if (flow.to && flow.to == flow.from)
		return error_set(invocation->error,
		                 "a flow needs two different ports, and both of these are %s",
		                 port_label(invocation->fabric, flow.to).text);
	return may_act(invocation, flow.to && flow_ends_fit(invocation, &flow)) &&
	       traffic_start(&invocation->server->traffic, &flow, 1, invocation->error);
}

struct chosen {
	ARRAY(const struct host *) list;
	bool *has; /* by host */
};

static bool choose(const struct fabric *fabric, struct chosen *chosen, const struct host *host)
{
	if (host && !chosen->has[host - fabric->hosts]) {
		chosen->has[host - fabric->hosts] = true;
		*array_push(&chosen->list) = host;
	}
	return host;
}

/* A count of hosts from the first on, or names with commas between them. */
static bool choose_hosts(struct invocation *invocation, struct chosen *chosen)
{
	const struct fabric *fabric = invocation->fabric;
	const char *text = argument(invocation, "hosts");
	uint64_t count = UINT64_MAX;
	char *names, *rest;
	bool ok = true;

	if (!text || parse_number(text, 0, UINT32_MAX, &count)) {
		for (const struct host *host = fabric->hosts;
		     host < fabric->hosts + fabric->size.hosts && chosen->list.count < count;
		     host++)
			choose(fabric, chosen, host->is_appliance ? NULL : host);
		return !text || chosen->list.count >= count ||
		       error_set(invocation->error, "the fabric has only %zu hosts",
		                 chosen->list.count);
	}
	rest = names = format("%s", text);
	while (ok && rest)
		ok = choose(
			fabric, chosen,
			lookup_host(fabric, skip_blanks(strsep(&rest, ",")), invocation->error));
	free(names);
	return ok;
}

/* NULL if the name is that of a whole host. */
static const struct node *adapter_named(const struct fabric *fabric, const char *name)
{
	struct error error;
	const struct node *node = lookup_node(fabric, name, &error);

	return node && strcmp(name, host_name(fabric, &fabric->hosts[node->host])) != 0 ? node
	                                                                                : NULL;
}

static bool start_pattern(struct invocation *invocation, struct flow_settings settings)
{
	const struct pattern *pattern = pattern_by_name(argument(invocation, "pattern"));
	const struct fabric *fabric = invocation->fabric;
	const char *target = argument(invocation, "to");
	struct chosen chosen = { 0 };
	bool ok;

	if (!pattern)
		return argument_refuse(invocation, "pattern", PATTERN_NAMES);
	if (argument(invocation, "from") || (target && !pattern_has_target(pattern)))
		return invocation_misused(
			invocation,
			"a pattern takes --hosts in place of --from, and only an incast has --to");
	chosen.has = NEW(bool, fabric->size.hosts);
	ok = (!target || choose(fabric, &chosen, lookup_host(fabric, target, invocation->error))) &&
	     may_act(invocation, choose_hosts(invocation, &chosen)) &&
	     pattern_start(&invocation->server->traffic, pattern, chosen.list.items,
	                   chosen.list.count, target ? adapter_named(fabric, target) : NULL,
	                   settings, invocation->error);
	free(chosen.list.items);
	free(chosen.has);
	return ok;
}

static json_t *run_start(struct invocation *invocation)
{
	const struct traffic *traffic = &invocation->server->traffic;
	uint32_t first = traffic->last_id + 1;
	struct flow_settings settings = { 0 };

	if (!argument_flow_settings(invocation, &settings) ||
	    !(argument(invocation, "pattern") ? start_pattern : start_one)(invocation, settings))
		return NULL;
	return json_pack("{s:I, s:I}", "id", (json_int_t)first, "last_id",
	                 (json_int_t)traffic->last_id);
}

static void print_ids(FILE *out, const json_t *result)
{
	print_value(out, json_object_get(result, "id"));
	if (!json_equal(json_object_get(result, "id"), json_object_get(result, "last_id"))) {
		fputc('-', out);
		print_value(out, json_object_get(result, "last_id"));
	}
	fputc('\n', out);
}

const struct operation traffic_start_operation = {
	.name = "traffic start",
	.summary = "Start a flow, or a pattern of them, and print the ids",
	.example = "traffic start --from host1 --to host2 --rate 80Gb/s --duration 10s",
	.options = {
		{ "from", "HOST", "the sender; or one of its ports" },
		{ "to", "HOST", "the receiver, also of an incast" },
		{ "pattern", "NAME", PATTERN_NAMES },
		{ "hosts", "HOSTS", "in a pattern: a count, or names with commas (default: all)" },
		{ "rate", "RATE", "of each sender's payload (default: as fast as it can)" },
		{ "bytes", "SIZE", "stop when each sender has sent this payload" },
		{ "duration", "TIME", "stop after this long" },
		{ "sl", "N", "the service level (default: 0)" },
		{ "transport", "KIND", "rc (default), uc, ud or xrc" },
		{ "pkey", "KEY", "the partition (default: the first that both ends share)" },
		{ "mtu", "BYTES", "of each packet (default: the most that the path takes)" },
	},
	.run = run_start,
	.print = print_ids,
};

static json_t *describe_problem(const struct fabric *fabric, const struct flow *flow)
{
	if (!flow->drop.port)
		return flow->meets_credit_loop && !flow->is_done
		               ? json_string(
					 "its routes lead into a credit loop, which could deadlock")
		               : json_null();
	return json_format("dropped at %s: %s", port_label(fabric, flow->drop.port).text,
	                   drop_explain(flow->drop.reason));
}

static json_t *describe_end(const struct fabric *fabric, const struct flow *flow,
                            const struct port *port)
{
	const struct node *node = flow->members ? NULL : port_node(fabric, port);
	const struct host *host = node ? &fabric->hosts[node->host] : NULL;

	if (!host)
		return json_string("all");
	return json_text(fabric->nodes[host->first_adapter].next_adapter == NONE
	                         ? host_name(fabric, host)
	                         : node_label(fabric, node).text);
}

static json_t *run_list(struct invocation *invocation)
{
	const struct fabric *fabric = invocation->fabric;
	uint64_t now_ns = fabric_time_ns(fabric);
	uint64_t most = UINT64_MAX;
	json_t *list;

	if (argument(invocation, "most") && !argument_number(invocation, "most", &most))
		return NULL;
	list = json_array();
	array_for_each(flow, &invocation->server->traffic.flows)
		if (json_array_size(list) < most)
			json_array_append_new(
				list, json_pack("{s:I, s:o, s:o, s:I, s:o, s:i, s:s, s:s, s:o}",
			                        "id", (json_int_t)flow->id, "from",
			                        describe_end(fabric, flow, flow->from), "to",
			                        describe_end(fabric, flow, flow->to), "rate_bps",
			                        (json_int_t)llround(flow->bytes_per_s * 8), "bytes",
			                        json_count(flow_bytes_delivered(flow, now_ns)),
			                        "sl", flow->settings.sl, "transport",
			                        transports[flow->settings.transport], "state",
			                        flow->is_done           ? "done"
			                        : flow->bytes_per_s > 0 ? "running"
			                                                : "blocked",
			                        "problem", describe_problem(fabric, flow)));
	return list;
}

static void print_flows(FILE *out, const json_t *flows)
{
	const json_t *flow;
	size_t i;

	if (json_array_size(flows))
		fprintf(out, "%6s  %-16s %-16s %12s %10s  %s\n", "ID", "FROM", "TO", "RATE",
		        "BYTES", "STATE");
	json_array_foreach(flows, i, flow) {
		fprintf(out, "%6" JSON_INTEGER_FORMAT "  ",
		        json_integer_value(json_object_get(flow, "id")));
		print_padded(out, json_object_get(flow, "from"), 17);
		print_padded(out, json_object_get(flow, "to"), 17);
		fprintf(out, "%12s %10s  ",
		        format_quantity(json_number_value(json_object_get(flow, "rate_bps")), "b/s")
		                .text,
		        format_quantity(json_count_value(json_object_get(flow, "bytes")), "B")
		                .text);
		print_value(out, json_object_get(flow, "state"));
		if (!json_is_null(json_object_get(flow, "problem"))) {
			fputs("; ", out);
			print_value(out, json_object_get(flow, "problem"));
		}
		fputc('\n', out);
	}
}

const struct operation traffic_list_operation = {
	.name = "traffic list",
	.summary = "List the flows, with what each achieves and what is in its way",
	.example = "traffic list --json",
	.options = { { "most", "N", "list no more than the first so many" } },
	.only_looks = true,
	.run = run_list,
	.print = print_flows,
};

static json_t *run_stop(struct invocation *invocation)
{
	const char *text = argument(invocation, "id");
	uint64_t first = 0, last = UINT64_MAX;
	bool is_all = !strcmp(text, "all");
	size_t count;

	if (!is_all &&
	    (!take_decimal(&text, &first) ||
	     (last = first, take_text(&text, "-") && !take_decimal(&text, &last)) || *text)) {
		argument_refuse(invocation, "id", "a number, a range such as 3-18, or \"all\"");
		return NULL;
	}
	if (!may_act(invocation, true))
		return NULL;
	count = traffic_stop(&invocation->server->traffic, first, last);
	if (count || is_all)
		return json_pack("{s:I}", "stopped", (json_int_t)count);
	error_set(invocation->error, "there is no flow %s; `fauxfab traffic list` shows them",
	          argument(invocation, "id"));
	return NULL;
}

const struct operation traffic_stop_operation = {
	.name = "traffic stop",
	.summary = "Stop and forget a flow, a range of them, or all",
	.example = "traffic stop all",
	.parameters = { { "id", PARAMETER_REQUIRED } },
	.run = run_stop,
};

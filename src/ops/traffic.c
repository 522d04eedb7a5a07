#include <math.h>
#include <strings.h>

#include "base/text.h"
#include "model/tables.h"
#include "ops/flow.h"
#include "traffic/pattern.h"

struct values {
	const struct port *from, *to;
	const struct pattern *pattern;
	const char *hosts;
	struct flow_settings settings;
	double bits_per_s;
	uint64_t most, ids[2];
};

static const char *const transports[] = {
	[TRANSPORT_RC] = "rc", [TRANSPORT_UC] = "uc", [TRANSPORT_UD] = "ud", [TRANSPORT_XRC] = "xrc"
};

bool parse_pkey(struct invocation *invocation, const char *text, void *pkey)
{
	uint64_t number;

	return (parse_number(text, 1, UINT16_MAX, &number) &&
	        pkey_base(*(uint16_t *)pkey = number)) ||
	       argument_refuse(invocation, "pkey", "a partition's key, such as 0x8001");
}

bool parse_sl(struct invocation *invocation, const char *text, void *sl)
{
	unsigned last = fabric_layer(invocation->fabric)->sl_count - 1;
	char expected[16];
	uint64_t number;

	snprintf(expected, sizeof(expected), "from 0 to %u", last);
	if (!parse_number(text, 0, last, &number))
		return argument_refuse(invocation, "sl", expected);
	*(uint8_t *)sl = number;
	return true;
}

static bool parse_pattern(struct invocation *invocation, const char *text, void *pattern)
{
	return (*(const struct pattern **)pattern = pattern_by_name(text)) ||
	       argument_refuse(invocation, "pattern", PATTERN_NAMES);
}

/* An incast goes to a host or an adapter, however many ports that has. */
static bool parse_target(struct invocation *invocation, const char *name, void *value)
{
	const struct fabric *fabric = invocation->fabric;
	const struct port **port = value;
	const struct host *host;

	if (!argument(invocation, "pattern"))
		*port = lookup_host_port(fabric, name, invocation->error);
	else if ((host = lookup_host(fabric, name, invocation->error)))
		*port = host_default_port(fabric, host);
	return *port;
}

struct chosen {
	ARRAY(const struct host *) list;
	bool *has; /* It is indexed by host. */
};

static bool choose(const struct fabric *fabric, struct chosen *chosen, const struct host *host)
{
	if (host && !chosen->has[host - fabric->hosts]) {
		chosen->has[host - fabric->hosts] = true;
		*array_push(&chosen->list) = host;
	}
	return host;
}

/* `text` is a count of hosts from the first on, or names with commas between them. */
static bool choose_hosts(struct invocation *invocation, const char *text, struct chosen *chosen)
{
	const struct fabric *fabric = invocation->fabric;
	uint64_t count = UINT64_MAX;
	char *names, *rest;
	bool ok = true;

	if (!text || parse_number(text, 0, UINT32_MAX, &count)) {
		for (const struct host *host = fabric->hosts;
		     host < fabric->hosts + fabric->size.hosts && chosen->list.count < count;
		     host++)
			choose(fabric, chosen, host->is_appliance ? nullptr : host);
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

/* It returns null if the name is that of a whole host. */
static const struct node *adapter_named(const struct fabric *fabric, const char *name)
{
	struct error error;
	const struct node *node = lookup_node(fabric, name, &error);

	return node && strcmp(name, host_name(fabric, &fabric->hosts[node->host])) != 0 ? node
	                                                                                : nullptr;
}

/* With null for `settings` it only checks the hosts. */
static bool start_pattern(struct invocation *invocation, const struct values *given,
                          const struct flow_settings *settings)
{
	const struct fabric *fabric = invocation->fabric;
	struct chosen chosen = { .has = NEW(bool, fabric->size.hosts) };
	bool ok;

	if (given->to)
		choose(fabric, &chosen, node_machine(fabric, port_node(fabric, given->to)));
	ok = choose_hosts(invocation, given->hosts, &chosen) &&
	     (!settings ||
	      pattern_start(&invocation->emulator->traffic, given->pattern, chosen.list.items,
	                    chosen.list.count,
	                    given->to ? adapter_named(fabric, argument(invocation, "to")) : nullptr,
	                    *settings, invocation->error));
	free(chosen.list.items);
	free(chosen.has);
	return ok;
}

static bool check_start(struct invocation *invocation, const struct values *given)
{
	if (given->pattern && (given->from || (given->to && !pattern_has_target(given->pattern))))
		return invocation_misused(
			invocation,
			"a pattern takes --hosts in place of --from, and only an incast has --to");
	if (given->pattern)
		return start_pattern(invocation, given, nullptr);
	if (!given->from || !given->to || given->hosts)
		return invocation_misused(
			invocation,
			"give either --from and --to, or --pattern and perhaps --hosts");
	if (given->from == given->to)
		return error_set(invocation->error,
		                 "a flow needs two different ports, and both of these are %s",
		                 port_label(invocation->fabric, given->to).text);
	return layers_match(invocation, given->from, given->to);
}

static json_t *run_start(struct invocation *invocation, const struct values *given)
{
	struct traffic *traffic = &invocation->emulator->traffic;
	struct flow flow = { .senders = 1, .settings = given->settings };
	uint32_t first = traffic->last_id + 1;

	flow.settings.bytes_per_s = given->bits_per_s / 8;
	if (!given->pattern) {
		flow.from = port_index(traffic->fabric, given->from);
		flow.to = port_index(traffic->fabric, given->to);
	}
	if (given->pattern ? !start_pattern(invocation, given, &flow.settings)
	                   : !traffic_start(traffic, &flow, 1, invocation->error))
		return nullptr;
	return json_pack("{s:I, s:I}", "id", (json_int_t)first, "last_id",
	                 (json_int_t)traffic->last_id);
}

static void take_back_start(struct emulator *emulator, const json_t *ids)
{
	traffic_stop(&emulator->traffic, json_integer_at(ids, "id"),
	             json_integer_at(ids, "last_id"));
}

const struct operation traffic_start_operation = {
	.name = "traffic start",
	.summary = "Start a flow, or a pattern of them, and print the ids",
	.example = "traffic start --from host1 --to host2 --rate 80Gb/s --duration 10s",
	.parameters = {
		{ "from", AS(HOST_PORT, from), "the sender; or one of its ports", "HOST" },
		{ "to", AS(OWN, to), "the receiver, also of an incast", "HOST", .parse = parse_target },
		{ "pattern", AS(OWN, pattern), PATTERN_NAMES, "NAME", .parse = parse_pattern },
		{ "hosts", AS(TEXT, hosts),
		  "in a pattern: a count, or names with commas (default: all)", "HOSTS" },
		{ "rate", AS(RATE, bits_per_s),
		  "of each sender's payload (default: as fast as it can)", "RATE", .min = 1 },
		{ "bytes", AS(SIZE, settings.bytes),
		  "stop when each sender has sent this payload", "SIZE", .min = 1 },
		{ "duration", AS(TIME, settings.duration_ns), "stop after this long", .min = 1,
		  .expected = "above 0 and have a unit, as 10s or 250ms do" },
		SL_PARAMETER,
		{ "transport", AS(CHOICE, settings.transport), "rc (default), uc, ud or xrc", "KIND",
		  .expected = "rc, uc, ud or xrc", CHOICES(transports) },
		PKEY_PARAMETER,
		{ "mtu", AS(MTU, settings.mtu),
		  "of each packet (default: the most that the path takes)", "BYTES" },
	},
	.check = check_start,
	.run = run_start,
	.take_back = take_back_start,
};

static json_t *describe_problem(const struct network *network, const struct flow *flow)
{
	const struct fabric *fabric = network->fabric;

	if (flow->drop_port == NONE)
		return flow->stream != NONE && flow_stream(network, flow)->meets_loop
		               ? json_string(
					 "its routes lead into a credit loop, which could deadlock")
		               : json_null();
	return json_format("dropped at %s: %s",
	                   port_label(fabric, &fabric->ports[flow->drop_port]).text,
	                   drop_explain(flow->drop_reason));
}

static json_t *describe_end(const struct fabric *fabric, const struct flow *flow, uint32_t port)
{
	const struct node *node = flow->members ? nullptr : port_node(fabric, &fabric->ports[port]);
	const struct host *host = node ? &fabric->hosts[node->host] : nullptr;

	if (!host)
		return json_string("all");
	return json_text(fabric->nodes[host->first_adapter].next_adapter == NONE
	                         ? host_label(fabric, host).text
	                         : node_label(fabric, node).text);
}

static json_t *describe_flow(const struct network *network, const struct flow *flow,
                             uint64_t now_ns)
{
	const struct fabric *fabric = network->fabric;

	return json_pack("{s:I, s:o, s:o, s:I, s:o, s:i, s:s, s:s, s:o}", "id",
	                 (json_int_t)flow->id, "from", describe_end(fabric, flow, flow->from), "to",
	                 describe_end(fabric, flow, flow->to), "rate_bps",
	                 (json_int_t)llround(flow->bytes_per_s * 8), "bytes",
	                 json_count(flow_bytes_delivered(flow, now_ns)), "sl", flow->settings.sl,
	                 "transport", transports[flow->settings.transport], "state",
	                 flow->is_done           ? "done"
	                 : flow->bytes_per_s > 0 ? "running"
	                                         : "blocked",
	                 "problem", describe_problem(network, flow));
}

static json_t *run_list(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;
	const struct traffic *traffic = &invocation->emulator->traffic;
	uint64_t now_ns = fabric_time_ns(fabric);
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(traffic->flows.count, given->most); i++) {
		json_array_append_new(
			list, describe_flow(&traffic->network, &traffic->flows.items[i], now_ns));
		task_step(&fabric->task, EFFORT_OF_ROW);
	}
	return list;
}

const struct operation traffic_list_operation = {
	.name = "traffic list",
	.summary = "List the flows, with what each achieves and what is in its way",
	.example = "traffic list --json",
	.parameters = {
		{ "most", AS(NUMBER, most), "list no more than the first so many", .fallback = NO_LIMIT },
	},
	.moment = AT_REST,
	.run = run_list,
};

static bool parse_ids(struct invocation *invocation, const char *text, void *value)
{
	uint64_t *ids = value;
	bool is_number = take_decimal(&text, &ids[0]);

	ids[1] = is_number ? ids[0] : UINT64_MAX;
	if (is_number ? (!take_text(&text, "-") || take_decimal(&text, &ids[1])) && !*text
	              : !strcmp(text, "all"))
		return true;
	return argument_refuse(invocation, "id", "a number, a range such as 3-18, or \"all\"");
}

static json_t *run_stop(struct invocation *invocation, const struct values *given)
{
	size_t count = traffic_stop(&invocation->emulator->traffic, given->ids[0], given->ids[1]);

	if (count || !strcmp(argument(invocation, "id"), "all"))
		return json_pack("{s:I}", "stopped", (json_int_t)count);
	return invocation_fail(invocation, "there is no flow %s; `fauxfab traffic list` shows them",
	                       argument(invocation, "id"));
}

const struct operation traffic_stop_operation = {
	.name = "traffic stop",
	.summary = "Stop and forget a flow, a range of them, or all",
	.example = "traffic stop all",
	.parameters = { { "id", AS(OWN, ids), .parse = parse_ids } },
	.run = run_stop,
};

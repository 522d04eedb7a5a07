/* Operations that only look. */
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "model/query/lookup.h"
#include "ops/operation.h"
#include "ops/problems.h"
#include "ops/split.h"
#include "server/connection.h"
#include "topo/summary.h"

#define PROBLEMS_LISTED 200
#define PROBLEMS_SHOWN  10
#define EVENTS_SHOWN    5
#define NAMES_SHOWN     8

static json_t *describe_manager(const struct server *server)
{
	const struct manager_kind *kind = server->options->manager;
	struct manager_status status = server_manager_status(server);

	return json_pack("{s:s, s:s?, s:o?, s:o?}", "sm", kind->name, "sm_state", status.state,
	                 "sm_pid", status.pid ? json_integer(status.pid) : NULL, "sm_log",
	                 status.log ? json_text(status.log) : NULL);
}

static json_t *describe_trouble(const struct server *server)
{
	json_t *problems = json_array();
	size_t count = list_problems(server, problems, PROBLEMS_LISTED), blocked = 0;

	array_for_each(flow, &server->traffic.flows)
		blocked += !flow->is_done && flow->bytes_per_s <= 0;
	return json_pack("{s:I, s:I, s:o, s:o}", "flows_blocked", (json_int_t)blocked,
	                 "problem_count", (json_int_t)count, "problems", problems, "events",
	                 journal_json(&server->journal, EVENTS_SHOWN));
}

static json_t *run_status(struct invocation *invocation)
{
	const struct server *server = invocation->server;
	struct summary summary = fabric_summary(invocation->fabric);
	json_t *status = json_pack(
		"{s:s, s:i, s:o, s:o, s:o, s:i, s:i, s:I, s:s}", "name", server->options->name,
		"pid", getpid(), "topology", json_text(server->options->topology), "seed",
		json_count(server->options->seed), "folder", json_text(server->folder->path),
		"links_active", summary.links_active, "links_down", summary.links_down, "flows",
		(json_int_t)server->traffic.flows.count, "clock",
		invocation->fabric->image->clock.is_paused ? "paused" : "running");

	json_object_update_new(status, summary_json(&summary));
	json_object_update_new(status, describe_manager(server));
	json_object_update_new(status, describe_trouble(server));
	json_object_update_new(status, split_json(invocation->fabric));
	return status;
}

static void print_events(FILE *out, const json_t *events)
{
	const json_t *event;
	size_t i;

	json_array_foreach(events, i, event) {
		time_t seconds = (time_t)json_number_at(event, "unix_time");
		char clock[16];

		strftime(clock, sizeof(clock), "%T", localtime(&seconds));
		fprintf(out, "  %s  ", clock);
		print_value(out, json_object_get(event, "text"));
		fputc('\n', out);
	}
}

static void print_names(FILE *out, const json_t *names)
{
	size_t count = json_array_size(names);

	for (size_t i = 0; i < MIN(count, NAMES_SHOWN); i++) {
		fputs(i ? ", " : "", out);
		print_value(out, json_array_get(names, i));
	}
	if (count > NAMES_SHOWN)
		fprintf(out, " and %zu more", count - NAMES_SHOWN);
	fputc('\n', out);
}

static void print_split(FILE *out, const json_t *status)
{
	const json_t *islands = json_object_get(status, "islands");
	const json_t *cut_off = json_object_get(status, "hosts_cut_off");
	size_t count = json_array_size(islands);

	if (count)
		fprintf(out, "\nThe fabric is split into %zu islands\n", count);
	for (size_t i = 0; i < MIN(count, PROBLEMS_SHOWN); i++) {
		const json_t *island = json_array_get(islands, i);
		const json_t *hosts = json_object_get(island, "hosts"),
			     *switches = json_object_get(island, "switches");

		fprintf(out, "  %zu host%s%s", json_array_size(hosts),
		        json_array_size(hosts) == 1 ? "" : "s",
		        json_array_size(switches) ? " with " : ": ");
		print_names(out, json_array_size(switches) ? switches : hosts);
	}
	if (count > PROBLEMS_SHOWN)
		fprintf(out, "  and %zu more\n", count - PROBLEMS_SHOWN);
	if (json_array_size(cut_off)) {
		fputs("\nHosts cut off: ", out);
		print_names(out, cut_off);
	}
}

static void print_trouble(FILE *out, const json_t *status)
{
	const json_t *problems = json_object_get(status, "problems");
	size_t count = json_integer_value(json_object_get(status, "problem_count"));

	fprintf(out, count ? "\nProblems   %zu\n" : "Problems   none\n", count);
	for (size_t i = 0; i < MIN(count, PROBLEMS_SHOWN); i++) {
		fputs("  ", out);
		print_value(out, json_object_get(json_array_get(problems, i), "text"));
		fputc('\n', out);
	}
	if (count > PROBLEMS_SHOWN)
		fprintf(out, "  and %zu more\n", count - PROBLEMS_SHOWN);
	print_split(out, status);
	if (json_array_size(json_object_get(status, "events")))
		fputs("\nLatest events\n", out);
	print_events(out, json_object_get(status, "events"));
}

static void print_status(FILE *out, const json_t *status)
{
	static const char *const rows[][2] = {
		{ "name", "Fabric" },
		{ "topology", "Topology" },
		{ "pid", "Server" },
		{ "folder", "Folder" },
		{ "sm", "Manager" },
		{ "sm_state", "  state" },
		{ "sm_pid", "  pid" },
		{ "sm_log", "  log" },
		{ "hosts", "Hosts" },
		{ "adapters", "Adapters" },
		{ "switches", "Switches" },
		{ "links", "Links" },
		{ "links_active", "  Active" },
		{ "links_down", "  Down" },
		{ "flows", "Flows" },
		{ "flows_blocked", "  blocked" },
		{ "clock", "Clock" },
	};

	for (unsigned i = 0; i < ARRAY_SIZE(rows); i++) {
		const json_t *value = json_object_get(status, rows[i][0]);

		if (json_is_null(value))
			continue;
		fprintf(out, "%-10s ", rows[i][1]);
		print_value(out, value);
		fputc('\n', out);
	}
	print_trouble(out, status);
}

const struct operation status_operation = {
	.name = "status",
	.summary = "Show a fabric's size and manager, what is wrong, and the latest events",
	.example = "status --json",
	.only_looks = true,
	.run = run_status,
	.print = print_status,
};

static json_t *run_events(struct invocation *invocation)
{
	uint64_t count = UINT64_MAX;

	if (argument(invocation, "count") && !argument_number(invocation, "count", &count))
		return NULL;
	return journal_json(&invocation->server->journal, count);
}

const struct operation events_operation = {
	.name = "events",
	.summary = "List the latest commands and changes of links, up to 1,000",
	.example = "events 20",
	.parameters = { { "count", PARAMETER_OPTIONAL } },
	.only_looks = true,
	.run = run_events,
	.print = print_events,
};

static json_t *run_clients(struct invocation *invocation)
{
	struct connection *connection, *next;
	json_t *list = json_array();
	uint64_t dropped = UINT64_MAX;

	if (argument(invocation, "drop"))
		argument_number(invocation, "drop", &dropped);
	DL_FOREACH_SAFE(invocation->server->connections, connection, next) {
		if (!connection->umad)
			continue;
		json_array_append_new(
			list,
			json_pack(
				"{s:i, s:o}", "pid", socket_peer_pid(connection->fd), "port",
				json_text(port_label(invocation->fabric, connection->port).text)));
		if (json_array_size(list) - 1 == dropped)
			connection_close(connection);
	}
	return list;
}

/* The open umad files. With `drop` it closes the one at that place in the list. */
const struct operation clients_operation = { .name = "clients", .run = run_clients };

static json_t *run_host(struct invocation *invocation)
{
	const struct fabric *fabric = invocation->fabric;
	const char *name = argument(invocation, "host");
	const struct host *host = !name && invocation->server->options->starts_on_first_node
	                                  ? node_machine(fabric, fabric->nodes)
	                                  : lookup_machine(fabric, name, invocation->error);

	return host ? json_integer(host - invocation->fabric->hosts) : NULL;
}

const struct operation host_operation = {
	.name = "host",
	.parameters = { { "host", PARAMETER_OPTIONAL } },
	.only_looks = true,
	.run = run_host,
};

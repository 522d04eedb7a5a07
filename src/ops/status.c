#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include "ops/operation.h"
#include "ops/problems.h"
#include "ops/split.h"
#include "topo/summary.h"

#define PROBLEMS_LISTED    200
#define CONNECTIONS_LISTED 100
#define EVENTS_SHOWN       5

struct values {
	uint64_t number;
	const char *host;
};

static json_t *describe_manager(const struct emulator *emulator)
{
	const struct manager_kind *kind = emulator->management.options.kind;
	struct manager_status status = management_status(&emulator->management);

	return json_pack("{s:s, s:s?, s:o?, s:o?}", "sm", kind->name, "sm_state", status.state,
	                 "sm_pid", status.pid ? json_integer(status.pid) : nullptr, "sm_log",
	                 status.log ? json_text(status.log) : nullptr);
}

static json_t *describe_trouble(const struct emulator *emulator)
{
	json_t *problems = json_array();
	size_t count = list_problems(emulator, problems, PROBLEMS_LISTED);

	return json_pack("{s:I, s:I, s:o, s:o}", "flows_blocked",
	                 (json_int_t)emulator->traffic.blocked_count, "problem_count",
	                 (json_int_t)count, "problems", problems, "events",
	                 journal_json(&emulator->sim.journal, EVENTS_SHOWN));
}

static json_t *describe_connections(struct emulator *emulator)
{
	size_t count;
	json_t *list = emulator->list_connections(emulator, CONNECTIONS_LISTED, &count);

	return json_pack("{s:I, s:o}", "connections", (json_int_t)count, "connection_list", list);
}

static json_t *describe_pace(const struct emulator *emulator)
{
	unsigned slowdown = emulator->sim.fabric->image->slowdown.factor;
	unsigned advice = lateness_advice(&emulator->lateness, slowdown);
	struct error progress = emulator_progress(emulator);

	return json_pack("{s:i, s:o, s:s?}", "slowdown", slowdown, "suggested_slowdown",
	                 advice ? json_integer(advice) : json_null(), "busy_with",
	                 *progress.message ? progress.message : nullptr);
}

static json_t *run_status(struct invocation *invocation, const struct values *)
{
	const struct emulator *emulator = invocation->emulator;
	struct summary summary = fabric_summary(invocation->fabric);
	json_t *status = json_pack(
		"{s:s, s:i, s:o, s:o, s:o, s:i, s:i, s:I, s:s}", "name",
		emulator->management.fabric_name, "pid", getpid(), "topology",
		json_text(emulator->topology), "seed", json_count(emulator->activity->seed),
		"folder", json_text(emulator->management.fabric_folder), "links_active",
		summary.links_active, "links_down", summary.links_down, "flows",
		(json_int_t)emulator->traffic.flows.count, "clock",
		invocation->fabric->image->clock.is_paused ? "paused" : "running");

	json_object_update_new(status, summary_json(&summary));
	json_object_update_new(status, describe_manager(emulator));
	json_object_update_new(status, describe_connections(invocation->emulator));
	json_object_update_new(status, describe_pace(emulator));
	json_object_update_new(status, describe_trouble(emulator));
	json_object_update_new(status, split_json(invocation->fabric));
	return status;
}

const struct operation status_operation = {
	.name = "status",
	.summary = "Show a fabric's size and manager, what is wrong, and the latest events",
	.example = "status --json",
	.moment = AT_ANY_YIELD,
	.run = run_status,
};

static json_t *run_events(struct invocation *invocation, const struct values *given)
{
	return journal_json(&invocation->emulator->sim.journal, given->number);
}

const struct operation events_operation = {
	.name = "events",
	.summary = "List the latest commands, changes of links and failed connections, up to 1,000",
	.example = "events 20",
	.parameters = { { "count", AS(NUMBER, number), .fallback = NO_LIMIT } },
	.moment = AT_ANY_YIELD,
	.run = run_events,
};

static json_t *run_connections(struct invocation *invocation, const struct values *given)
{
	return invocation->emulator->list_connections(invocation->emulator, given->number,
	                                              &(size_t){ 0 });
}

const struct operation connections_operation = {
	.name = "connections",
	.summary = "List the connections between programs' queue pairs",
	.example = "connections 20",
	.parameters = { { "count", AS(NUMBER, number), .fallback = NO_LIMIT } },
	.moment = AT_ANY_YIELD,
	.run = run_connections,
};

static json_t *run_clients(struct invocation *invocation, const struct values *given)
{
	return invocation->emulator->list_clients(invocation->emulator, given->number);
}

/* It lists the open umad files. With `drop` it closes the one at that place in the list. */
const struct operation clients_operation = {
	.name = "clients",
	.parameters = { { "drop", AS(NUMBER, number), .fallback = NO_LIMIT } },
	.run = run_clients,
};

static json_t *run_host(struct invocation *invocation, const struct values *given)
{
	const struct fabric *fabric = invocation->fabric;
	const struct host *host = !given->host && invocation->emulator->starts_on_first_node
	                                  ? node_machine(fabric, fabric->nodes)
	                                  : lookup_machine(fabric, given->host, invocation->error);

	return host ? json_pack("[i, s, s]", (int)(host - fabric->hosts),
	                        host_hostname(fabric, host),
	                        slowdown_text(&fabric->image->slowdown).text)
	            : nullptr;
}

const struct operation host_operation = {
	.name = "host",
	.parameters = { { "host", AS(TEXT, host), .is_optional = true } },
	.moment = AT_ANY_YIELD,
	.run = run_host,
};

static json_t *run_hosts(struct invocation *invocation, const struct values *)
{
	json_t *names = json_array();

	for_each_host(host, invocation->fabric)
		if (!host->is_appliance)
			json_array_append_new(names,
			                      json_string(host_hostname(invocation->fabric, host)));
	return names;
}

const struct operation hosts_operation = {
	.name = "hosts",
	.summary = "List the hosts, one to a line, as for a file of hosts",
	.example = "hosts >hostfile",
	.moment = AT_ANY_YIELD,
	.run = run_hosts,
};

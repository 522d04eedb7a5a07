/* Operations that only look. */
#include <unistd.h>

#include "model/lookup.h"
#include "server/operation.h"
#include "topo/summary.h"

static json_t *describe_manager(const struct server *server)
{
	const struct manager_kind *kind = server->options->manager;
	struct manager_status status = { 0 };

	if (kind->describe)
		kind->describe(server, &status);
	return json_pack("{s:s, s:s?, s:o?, s:o?}", "sm", kind->name, "sm_state", status.state,
	                 "sm_pid", status.pid ? json_integer(status.pid) : NULL, "sm_log",
	                 status.log ? json_text(status.log) : NULL);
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
	return status;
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
}

const struct operation status_operation = {
	.name = "status",
	.summary = "Show a fabric's size, manager and links",
	.example = "status --json",
	.run = run_status,
	.print = print_status,
};

static json_t *run_host(struct invocation *invocation)
{
	const struct host *host =
		lookup_host(invocation->fabric, argument(invocation, "host"), invocation->error);

	return host ? json_integer(host - invocation->fabric->hosts) : NULL;
}

const struct operation host_operation = {
	.name = "host",
	.parameters = { { "host", PARAMETER_OPTIONAL } },
	.run = run_host,
};

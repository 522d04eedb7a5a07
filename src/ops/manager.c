/* Operations on the subnet manager. */
#include "manager/external/process.h"
#include "model/query/lookup.h"
#include "ops/operation.h"

static json_t *run_standby(struct invocation *invocation)
{
	const struct host *host =
		lookup_host(invocation->fabric, argument(invocation, "host"), invocation->error);
	const struct real_manager *manager;

	if (host && !invocation->server->options->manager->program) {
		error_set(invocation->error,
		          "a standby needs a fabric with --sm opensm or --sm opafm");
		return NULL;
	}
	manager = may_act(invocation, host)
	                  ? real_manager_add(invocation->server, host, invocation->error)
	                  : NULL;
	return manager ? json_pack("{s:i, s:o}", "pid", manager->pid, "log",
	                           json_text(manager->log))
	               : NULL;
}

const struct operation standby_operation = {
	.name = "standby",
	.summary = "Start one more of the real manager, which takes over when the first is gone",
	.example = "standby host2",
	.parameters = { { "host", PARAMETER_REQUIRED } },
	.run = run_standby,
};

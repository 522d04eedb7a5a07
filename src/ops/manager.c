#include "manager/external/process.h"
#include "ops/operation.h"

struct values {
	const struct host *host;
};

static bool check_kind(struct invocation *invocation, const struct values *)
{
	return program_of(&invocation->emulator->management) ||
	       error_set(invocation->error,
	                 "a standby needs a fabric with --sm opensm or --sm opafm");
}

static json_t *run_standby(struct invocation *invocation, const struct values *given)
{
	const struct real_manager *manager =
		real_manager_add(&invocation->emulator->management, given->host, invocation->error);

	return manager ? json_pack("{s:i, s:o}", "pid", manager->pid, "log",
	                           json_text(manager->log))
	               : nullptr;
}

const struct operation standby_operation = {
	.name = "standby",
	.summary = "Start one more of the real manager, which takes over when the first is gone",
	.example = "standby host2",
	.parameters = { { "host", AS(HOST, host) } },
	.check = check_kind,
	.run = run_standby,
};

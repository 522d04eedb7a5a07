
#include "cli/commands/wait.h"
#include "base/clock.h"
#include "base/units.h"
#include "cli/call.h"
#include "cli/progress.h"

/* Even the last question gets this long for its answer. */
#define ANSWER_MIN_NS NS_PER_S

static bool ask_until_settled(const char *name, uint64_t timeout_ns, struct error *error)
{
	uint64_t begun_ns = monotonic_ns();

	do {
		uint64_t left_ns = timeout_ns - MIN(monotonic_ns() - begun_ns, timeout_ns);
		json_t *reason;

		if (request_send(MAX(left_ns, ANSWER_MIN_NS), name,
		                 request_for(&settled_operation, json_object()), &reason, error))
			return false;
		if (json_is_null(reason))
			return true;
		error_set(error, "the fabric has not settled after %g s: %s",
		          (double)timeout_ns / NS_PER_S, json_string_value(reason));
		progress_say("waiting, since %s", json_string_value(reason));
		json_decref(reason);
	} while (pause_before_retry(begun_ns, timeout_ns));
	return false;
}

bool wait_until_settled(const char *name, uint64_t timeout_ns, struct error *error)
{
	bool ok;

	progress_begin("waiting");
	ok = ask_until_settled(name, timeout_ns, error);
	progress_end();
	return ok;
}

static int run_wait(const struct arguments *arguments)
{
	uint64_t timeout_ns = SETTLE_TIMEOUT_NS;
	struct error error;

	if (*arguments->own && !parse_duration(*arguments->own, &timeout_ns))
		return fail_usage(arguments->command,
		                  "--timeout is a time with a unit, such as 10s, not \"%s\"",
		                  *arguments->own);
	return wait_until_settled(fabric_name(arguments), timeout_ns, &error)
	               ? EXIT_SUCCESS
	               : fail(EXIT_FAILURE, &error);
}

const struct command wait_command = {
	.name = "wait",
	.operands = "",
	.summary = "Wait until the manager has made links Active and routed around faults",
	.example = "wait --timeout 10s",
	.own_options =
		(const struct option_spec[]){
			{ "timeout", "TIME", "fail after so long (default: 1m)" }, {} },
	.run = run_wait,
};

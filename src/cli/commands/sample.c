/* The server cannot wait while a sample takes the fabric's time, so this command polls it. */
#include <unistd.h>

#include "base/units.h"
#include "cli/call.h"
#include "cli/print/print.h"

#define POLL_US 5000

static void print_sample(const json_t *sample)
{
	const json_t *counters = json_object_get(sample, "counters");
	double interval_s = json_real_value(json_object_get(sample, "interval_s"));
	double tick_s = json_real_value(json_object_get(sample, "tick_ns")) / NS_PER_S;
	const char *name;
	json_t *value;

	fputs("# ", stdout);
	print_value(stdout, json_object_get(sample, "port"));
	printf(", for %.6g s\n", interval_s);
	json_object_foreach((json_t *)counters, name, value) {
		double per_s = interval_s > 0 ? json_number_value(value) / interval_s : 0;

		printf("%-13s %14" JSON_INTEGER_FORMAT "  ", name, json_integer_value(value));
		if (strstr(name, "Wait"))
			printf("%.1f%% of the time\n", 100 * per_s * tick_s);
		else
			puts(strstr(name, "Data") ? format_quantity(per_s * 32, "b/s").text
			                          : format_quantity(per_s, "/s").text);
	}
}

static int await_result(const struct arguments *arguments, json_t *sample)
{
	for (bool has_told = false;; usleep(POLL_US)) {
		json_t *result;
		int status = operation_ask(arguments, &sample_result_operation, &result);
		bool is_paused, is_ours;

		if (status)
			return status;
		is_paused = json_is_true(json_object_get(result, "paused"));
		is_ours =
			json_equal(json_object_get(result, "tag"), json_object_get(sample, "tag"));
		json_object_set(sample, "counters", json_object_get(result, "counters"));
		json_decref(result);
		if (json_object_get(sample, "counters"))
			return is_ours ? 0
			               : fail(EXIT_FAILURE,
			                      &(struct error){
						      "another sample has replaced the result" });
		if (is_paused && !has_told)
			say("the clock is paused; waiting for it to be advanced or resumed");
		has_told |= is_paused;
	}
}

static int sample(const struct arguments *arguments)
{
	json_t *started;
	int status = operation_ask(arguments, &sample_start_operation, &started);

	if (status)
		return status;
	status = await_result(arguments, started);
	if (!status && arguments->options[OPTION_JSON])
		print_json(stdout, started);
	else if (!status)
		print_sample(started);
	json_decref(started);
	return status;
}

const struct command sample_command = {
	.name = "sample",
	.summary = "Have a port's agent count over an interval, and print the result",
	.example = "sample leaf1:3 --interval 1s",
	.options = BIT(OPTION_JSON),
	.operation = &sample_start_operation,
	.run = sample,
};

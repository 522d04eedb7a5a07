/* Reading and changing a port's counters. */
#include <limits.h>

#include "base/text.h"
#include "model/counters/counter.h"
#include "ops/operation.h"

static struct counter_name nearest_counter(const char *name)
{
	struct counter_name nearest = { "" };
	unsigned least = UINT_MAX;

	for (unsigned i = 0; i < 2 * CTR_COUNT; i++) {
		struct counter_name candidate = counter_name(i / 2);

		if (i % 2 && counter_info[i / 2].file)
			snprintf(candidate.text, sizeof(candidate.text), "%s",
			         counter_info[i / 2].file);
		if (text_distance(name, candidate.text) < least) {
			least = text_distance(name, candidate.text);
			nearest = candidate;
		}
	}
	return nearest;
}

static int argument_counter(struct invocation *invocation)
{
	const char *name = argument(invocation, "counter");
	int counter = counter_by_name(name);

	if (counter < 0)
		error_set(invocation->error, "no counter is called \"%s\"; the nearest is %s", name,
		          nearest_counter(name).text);
	return counter;
}

json_t *counters_json(const uint64_t values[CTR_COUNT])
{
	json_t *result = json_object();

	for (unsigned i = 0; i < CTR_COUNT; i++)
		if (i < CTR_FIRST_OPTIONAL || values[i])
			json_object_set_new(result, counter_name(i).text, json_count(values[i]));
	return result;
}

static json_t *run_get(struct invocation *invocation)
{
	const struct port *port = argument_port(invocation, "port");
	const char *name = argument(invocation, "counter");
	int counter = port && name ? argument_counter(invocation) : 0;
	uint64_t values[CTR_COUNT];

	if (!port || counter < 0)
		return NULL;
	port_read_counters(invocation->fabric, port, NULL, values);
	if (name)
		return json_pack("{s:o}", name, json_count(values[counter]));
	return counters_json(values);
}

static void print_counters(FILE *out, const json_t *result)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)result, name, value) {
		if (json_object_size(result) > 1)
			fprintf(out, "%-30s ", name);
		print_value(out, value);
		fputc('\n', out);
	}
}

const struct operation counter_get_operation = {
	.name = "counter get",
	.summary = "Print one of a port's counters, or the main ones and all that are not 0",
	.example = "counter get leaf1:3 LinkDownedCounter",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "counter", PARAMETER_OPTIONAL } },
	.only_looks = true,
	.run = run_get,
	.print = print_counters,
};

static json_t *change(struct invocation *invocation, bool adding)
{
	uint64_t value;
	struct port *port = argument_number(invocation, "value", &value)
	                            ? argument_port(invocation, "port")
	                            : NULL;
	int counter = port ? argument_counter(invocation) : -1;

	if (!may_act(invocation, counter >= 0))
		return NULL;
	if (adding)
		port_count(invocation->fabric, port, counter, value);
	else
		port_set_counters(invocation->fabric, port, NULL, &(uint16_t){ counter }, 1, value);
	return run_get(invocation);
}

static json_t *run_set(struct invocation *invocation)
{
	return change(invocation, false);
}

static json_t *run_add(struct invocation *invocation)
{
	return change(invocation, true);
}

const struct operation counter_set_operation = {
	.name = "counter set",
	.summary = "Set a counter",
	.example = "counter set host2 PortXmitData 4294967000",
	.parameters = { { "port", PARAMETER_REQUIRED },
	                { "counter", PARAMETER_REQUIRED },
	                { "value", PARAMETER_REQUIRED } },
	.run = run_set,
};

const struct operation counter_add_operation = {
	.name = "counter add",
	.summary = "Add to a counter",
	.example = "counter add leaf1:3 symbol_error 100",
	.parameters = { { "port", PARAMETER_REQUIRED },
	                { "counter", PARAMETER_REQUIRED },
	                { "value", PARAMETER_REQUIRED } },
	.run = run_add,
};

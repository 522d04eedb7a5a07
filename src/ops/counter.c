#include <limits.h>

#include "base/text.h"
#include "model/counters/counter.h"
#include "ops/operation.h"

struct values {
	const struct port *port;
	int counter;
	uint64_t value;
};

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

static bool parse_counter(struct invocation *invocation, const char *name, void *counter)
{
	return (*(int *)counter = counter_by_name(name)) >= 0 ||
	       error_set(invocation->error, "no counter is called \"%s\"; the nearest is %s", name,
	                 nearest_counter(name).text);
}

json_t *counters_json(const uint64_t values[CTR_COUNT])
{
	json_t *result = json_object();

	for (unsigned i = 0; i < CTR_COUNT; i++)
		if (i < CTR_FIRST_OPTIONAL || values[i])
			json_object_set_new(result, counter_name(i).text, json_count(values[i]));
	return result;
}

static json_t *run_get(struct invocation *invocation, const struct values *given)
{
	const char *name = argument(invocation, "counter");
	uint64_t values[CTR_COUNT];

	port_read_counters(invocation->fabric, given->port, nullptr, values);
	return name ? json_pack("{s:o}", name, json_count(values[given->counter]))
	            : counters_json(values);
}

const struct operation counter_get_operation = {
	.name = "counter get",
	.summary = "Print one of a port's counters, or the main ones and all that are not 0",
	.example = "counter get leaf1:3 LinkDownedCounter",
	.parameters = {
		{ "port", AS(PORT, port) },
		{ "counter", AS(OWN, counter), .is_optional = true, .parse = parse_counter },
	},
	.moment = AT_ANY_YIELD,
	.run = run_get,
};

static json_t *run_set(struct invocation *invocation, const struct values *given)
{
	port_set_counters(invocation->fabric, given->port, nullptr, &(uint16_t){ given->counter },
	                  1, given->value);
	return run_get(invocation, given);
}

static json_t *run_add(struct invocation *invocation, const struct values *given)
{
	port_count(invocation->fabric, given->port, given->counter, given->value);
	return run_get(invocation, given);
}

const struct operation counter_set_operation = {
	.name = "counter set",
	.summary = "Set a counter",
	.example = "counter set host2 PortXmitData 4294967000",
	.parameters = {
		{ "port", AS(PORT, port) },
		{ "counter", AS(OWN, counter), .parse = parse_counter },
		{ "value", AS(NUMBER, value) },
	},
	.run = run_set,
};

const struct operation counter_add_operation = {
	.name = "counter add",
	.summary = "Add to a counter",
	.example = "counter add leaf1:3 symbol_error 100",
	.parameters = {
		{ "port", AS(PORT, port) },
		{ "counter", AS(OWN, counter), .parse = parse_counter },
		{ "value", AS(NUMBER, value) },
	},
	.run = run_add,
};

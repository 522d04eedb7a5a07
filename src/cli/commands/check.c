/* The check works on a copy, so it changes nothing and the server goes on meanwhile. */
#include <pthread.h>

#include "base/text.h"
#include "check/each.h"
#include "check/trial.h"
#include "check/verdict.h"
#include "cli/command.h"
#include "cli/print/print.h"
#include "cli/progress.h"
#include "cli/snapshot.h"
#include "model/query/lookup.h"

enum {
	OWN_WITHOUT,
	OWN_EACH,
	OWN_SL
};

struct check {
	struct each each;
	struct snapshot snapshot;
	struct fabric fabric;
	ARRAY(struct outage) outages; /* They point into that fabric. */
	struct error error;
};

static void add_outage(struct check *check, const struct node *node, const struct port *port)
{
	*array_push(&check->outages) = (struct outage){ node, port };
}

/* A host's name stands for all its adapters. */
static bool find_outage(struct check *check, const char *name)
{
	const struct fabric *fabric = &check->fabric;
	const struct host *host = lookup_whole_host(fabric, name);
	const struct port *port;

	if (host) {
		for_each_adapter_of(node, fabric, host)
			add_outage(check, node, nullptr);
		return true;
	}
	if (lookup_is_node(fabric, name)) {
		const struct node *node = lookup_node(fabric, name, &check->error);

		add_outage(check, node, nullptr);
		return node;
	}
	port = lookup_port(fabric, name, &check->error);
	add_outage(check, nullptr, port);
	return port && (port->peer != NONE ||
	                error_set(&check->error, "%s has no cable", port_label(fabric, port).text));
}

static void apply_outages(const struct check *check, struct fabric *fabric)
{
	array_for_each(outage, &check->outages)
		outage_apply(fabric,
		             outage->node
		                     ? (struct outage){ &fabric->nodes[node_index(&check->fabric,
		                                                                  outage->node)] }
		                     : (struct outage){ .port = &fabric->ports[port_index(
								&check->fabric, outage->port)] });
}

/* The manager takes over first, so that it adopts the tables of the whole fabric. */
static void lose_and_reroute(const struct check *check, struct fabric *fabric)
{
	struct trial trial;

	trial_begin(&trial, fabric);
	apply_outages(check, fabric);
	trial_reroute(&trial);
	trial_end(&trial);
}

static int open_rerouted(struct each *each, struct fabric *fabric)
{
	const struct check *check = container_of(each, struct check, each);
	int failure = snapshot_open(&check->snapshot, fabric);

	if (!failure)
		partitions_ignore(fabric);
	if (!failure && check->outages.count)
		lose_and_reroute(check, fabric);
	return failure;
}

static void show_progress(size_t done, size_t all)
{
	progress_say("%zu of %zu failures tried", done, all);
}

static bool add_failures(struct check *check, json_t *result)
{
	json_t *failures = each_json(&check->each, &check->fabric, &check->error);

	return failures && !json_object_set_new(result, "failures", failures);
}

static void *judge_as_it_is(void *context)
{
	const struct check *check = context;

	return verdict_json(&check->fabric, check->each.sl);
}

/* The verdicts before and after rerouting are worked out at the same time. */
static json_t *judge(struct check *check)
{
	json_t *result = nullptr;
	void *before = nullptr;
	struct fabric after;
	pthread_t thread;
	int failure;

	apply_outages(check, &check->fabric);
	if (!check->outages.count)
		return judge_as_it_is(check);
	failure = -pthread_create(&thread, nullptr, judge_as_it_is, check);
	if (!failure) {
		failure = open_rerouted(&check->each, &after);
		if (!failure) {
			result = verdict_json(&after, check->each.sl);
			fabric_close(&after);
		}
		pthread_join(thread, &before);
	}
	if (failure)
		error_set(&check->error, "cannot copy the fabric: %s", strerror(-failure));
	json_object_set_new(result, "before_rerouting", before);
	return result;
}

static json_t *examine(struct check *check, const struct arguments *arguments)
{
	const struct link_layer *layer = fabric_layer(&check->fabric);
	json_t *result;

	if (check->each.sl >= layer->sl_count) {
		error_set(&check->error, "%s has SLs 0 to %d", layer->name, layer->sl_count - 1);
		return nullptr;
	}
	array_for_each(name, &arguments->repeated)
		if (!find_outage(check, *name))
			return nullptr;
	partitions_ignore(&check->fabric);
	result = judge(check);
	if (!result || !arguments->own[OWN_EACH] || add_failures(check, result))
		return result;
	json_decref(result);
	return nullptr;
}

static int run_check(const struct arguments *arguments)
{
	const char *each = arguments->own[OWN_EACH], *sl_text = arguments->own[OWN_SL] ?: "0";
	struct check check = { { .open = open_rerouted, .show_progress = show_progress } };
	json_t *result;
	uint64_t sl;
	int status;

	if (each && strcmp(each, "switch") != 0 && strcmp(each, "link") != 0)
		return fail_usage(arguments->command, "--each is switch or link, not \"%s\"", each);
	if (!parse_number(sl_text, 0, UINT8_MAX, &sl))
		return fail_usage(arguments->command, "--sl is a service level, not \"%s\"",
		                  sl_text);
	check.each.of_switches = each && !strcmp(each, "switch");
	check.each.sl = sl;
	if (!snapshot_take(&check.snapshot, fabric_name(arguments), &check.error) ||
	    !snapshot_open_first(&check.snapshot, &check.fabric, &check.error))
		return fail(EXIT_FAILURE, &check.error);
	progress_begin("following all routes");
	result = examine(&check, arguments);
	progress_end();
	status = result ? json_is_true(json_object_get(result, "has_fault"))
	                : fail(EXIT_FAILURE, &check.error);
	if (result)
		(arguments->options[OPTION_JSON] ? print_json : print_check)(stdout, result);
	json_decref(result);
	free(check.outages.items);
	fabric_close(&check.fabric);
	snapshot_close(&check.snapshot);
	return status;
}

const struct command check_command = {
	.name = "check",
	.operands = "",
	.summary = "Judge the routes as they are, or as they would be after a loss",
	.example = "check --without spine3",
	.options = BIT(OPTION_JSON),
	.own_options =
		(const struct option_spec[]){
			[OWN_WITHOUT] = { "without", "NAME",
	                                  "take out a node, or a port's link; repeat it for more",
	                                  .repeats = true },
			[OWN_EACH] = { "each", "KIND",
	                               "rank the loss of each switch, or each link" },
			[OWN_SL] = { "sl", "N", "the service level of the traffic (default: 0)" },
			{} },
	.run = run_check,
};

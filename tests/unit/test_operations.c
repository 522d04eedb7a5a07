/* The dispatcher types every operation's arguments, and a rehearsal changes nothing. */
#include "unit/rig.h"

#include <cmocka.h>

#include "model/extras.h"
#include "ops/table.h"
#include "topo/topo.h"

static struct fabric fabric;
static struct emulator emulator;

static int start(void **state)
{
	static const struct activity activity;
	struct topo_options options = { .profile = PROFILE_MLX5 };

	assert_true(topo_load(&fabric, "fattree:16,radix=8", &options, &(struct error){ "" }));
	emulator =
		(struct emulator){ .management.options.kind = &no_manager, .activity = &activity };
	sim_init(&emulator.sim, &fabric);
	traffic_init(&emulator.traffic, &emulator.sim.timeline);
	return 0;
}

static int stop(void **state)
{
	traffic_free(&emulator.traffic);
	sim_free(&emulator.sim);
	fabric_close(&fabric);
	return 0;
}

static enum operation_outcome ask(const char *name, json_t *arguments, bool rehearse)
{
	json_t *result, *request = json_pack("{s:s, s:o, s:b}", "operation", name, "arguments",
	                                     arguments, "rehearse", rehearse);
	enum operation_outcome outcome = operation_run(&emulator, request, &result);

	json_decref(request);
	json_decref(result);
	return outcome;
}

static void each_value_has_the_room_of_its_type(void **state)
{
	for (const struct operation *const *operation = operations; *operation; operation++) {
		assert_null((*operation)->parameters[OPERATION_MAX_PARAMETERS - 1].name);
		for (const struct parameter *it = (*operation)->parameters; it->name; it++) {
			assert_true(it->offset + it->size <= VALUES_MAX_SIZE);
			if (it->type == TYPE_NUMBER)
				assert_true((it->max ?: UINT64_MAX) <= bits_max(8 * it->size));
			else if (it->type == TYPE_FLAG ||
			         (it->type >= TYPE_WIDTH && it->type <= TYPE_CHOICE))
				assert_true(it->size <= 4);
			else if (it->type != TYPE_OWN)
				assert_int_equal(it->size, 8);
		}
	}
}

static void json_values_count_as_typed_ones(void **state)
{
	const struct port_faults *here, *there;

	assert_int_equal(
		ask("link lossy",
	            json_pack("{s:s, s:f, s:b}", "port", "host1", "percent", 12.5, "one-way", true),
	            false),
		OPERATION_DONE);
	here = port_faults(&fabric, fabric.ports);
	there = port_faults(&fabric, port_peer(&fabric, fabric.ports));
	assert_true(here->loss == 0.125 && there->loss == 0);
	assert_int_equal(
		ask("link lossy",
	            json_pack("{s:s, s:i, s:b}", "port", "host1", "percent", 50, "one-way", false),
	            false),
		OPERATION_DONE);
	assert_true(here->loss == 0.5 && there->loss == 0.5);
	assert_int_equal(ask("events", json_pack("{s:i}", "count", -1), false), OPERATION_MISUSED);
	assert_int_equal(ask("events", json_pack("{s:i}", "cuont", 1), false), OPERATION_FAILED);
	assert_int_equal(ask("link down", json_object(), false), OPERATION_FAILED);
}

/* Each example is a valid command, whose words are taken as the command line would. */
static json_t *example_arguments(const struct operation *operation)
{
	char *words = format("%s", operation->example + strlen(operation->name));
	const struct parameter *operand = operation->parameters;
	json_t *arguments = json_object();

	for (char *word = strtok(words, " "); word && strcmp(word, "--json") != 0;
	     word = strtok(nullptr, " ")) {
		const char *name = *word == '-' ? word + 2 : operand++->name;

		json_object_set_new(arguments, name,
		                    json_string(*word == '-' ? strtok(nullptr, " ") : word));
	}
	free(words);
	return arguments;
}

static void a_rehearsal_never_writes(void **state)
{
	uint32_t begun = fabric_read_begin(&fabric);
	unsigned passed = 0;

	for (const struct operation *const *operation = operations; *operation; operation++)
		if ((*operation)->example)
			passed += ask((*operation)->name, example_arguments(*operation), true) ==
			          OPERATION_DONE;
	/* The others name what this fabric lacks. */
	assert_true(passed >= 20);
	assert_true(fabric_read_valid(&fabric, begun));
	assert_int_equal(emulator.traffic.flows.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_value_has_the_room_of_its_type),
		cmocka_unit_test_setup_teardown(json_values_count_as_typed_ones, start, stop),
		cmocka_unit_test_setup_teardown(a_rehearsal_never_writes, start, stop),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/*
 * The solver against measured hardware: Zhu et al., "Congestion Control for Large-Scale RDMA
 * Deployments", SIGCOMM 2015. Their switches chose each flow's path by a hash, so this gives the
 * solver random paths of its own in place of the tables'. See docs/traffic.md.
 */
#include "unit/rig.h"

#include <cmocka.h>
#include <stdio.h>

#include "traffic/build.h"
#include "traffic/solve.h"

#define TRIALS 1001

/*
 * Racks T1 and T2 are under leaves L1 and L2, T3 and T4 under L3 and L4; all leaves meet two
 * spines.
 */
static struct rig *start_test_bed(void)
{
	char *text = nullptr;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct rig *rig;

	for (unsigned rack = 1; rack <= 4; rack++) {
		for (unsigned host = 1; host <= 5; host++)
			fprintf(out, "Ca 1 \"H%u%u\"\n[1] \"T%u\"[%u] # 4xFDR10\n", rack, host,
			        rack, host);
		fprintf(out, "Switch 7 \"T%u\"\n", rack);
		for (unsigned up = 0; up < 2; up++)
			fprintf(out, "[%u] \"L%u\"[%u] # 4xFDR10\n", 6 + up,
			        (rack - 1) / 2 * 2 + 1 + up, (rack - 1) % 2 + 1);
		fprintf(out,
		        "Switch 4 \"L%u\"\n[3] \"S1\"[%u] # 4xFDR10\n[4] \"S2\"[%u] # 4xFDR10\n",
		        rack, rack, rack);
	}
	fputs("Switch 4 \"S1\"\nSwitch 4 \"S2\"\n", out);
	fclose(out);
	rig = rig_start(text, nullptr);
	free(text);
	return rig;
}

struct talker {
	const char *host;
	unsigned to_rack, to_port;
};

static void add_random_path(struct rig *rig, struct flow *flow, struct talker sender,
                            struct random *random)
{
	struct network *network = &rig->traffic.network;
	struct port *port = rig_port(rig, sender.host);
	unsigned from = sender.host[1] - '1', to = sender.to_rack - 1;
	unsigned exits[6], count = 0;
	uint32_t last = NONE;

	if (from != to)
		exits[count++] = 6 + random_below(random, 2);
	if (from / 2 != to / 2) {
		exits[count++] = 3 + random_below(random, 2);
		exits[count++] = to / 2 * 2 + 1 + random_below(random, 2);
	}
	if (from != to)
		exits[count++] = to % 2 + 1;
	exits[count++] = sender.to_port;

	network_open_stream(network, flow)->demand = rate_bytes_per_s(port->rate);
	for (unsigned hop = 0; hop <= count; hop++) {
		uint32_t queue = network_queue(network, port, 0);

		network_leg(network, last, queue, 1);
		last = queue;
		if (hop < count)
			port = node_port(&rig->fabric, &rig->fabric.nodes[port->peer_node],
			                 exits[hop]);
	}
}

static int compare_rates(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Each sender's Gb/s in every trial, sorted. */
static double gbps[8][TRIALS];

static void run_trials(const struct talker *senders, unsigned count)
{
	struct rig *rig = start_test_bed();
	struct network *network = &rig->traffic.network;
	struct random random = { 1 };
	struct flow flows[ARRAY_SIZE(gbps)] = {};

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		network_clear(network);
		for (unsigned i = 0; i < count; i++)
			add_random_path(rig, &flows[i], senders[i], &random);
		solve(network);
		for (unsigned i = 0; i < count; i++)
			gbps[i][trial] = network->streams.items[i].rate * 8 / 1e9;
	}
	for (unsigned i = 0; i < count; i++)
		qsort(gbps[i], TRIALS, sizeof(double), compare_rates);
	rig_stop(rig);
}

/* On hardware the fourth sender gets up to 20 Gb/s, and at its least more than any other. */
static void case_a_the_nearest_sender_wins(void **state)
{
	run_trials(
		(const struct talker[]){
			{ "H11", 4, 5 }, { "H21", 4, 5 }, { "H31", 4, 5 }, { "H41", 4, 5 } },
		4);
	assert_float_equal(gbps[3][TRIALS - 1], 20, 0.01);
	assert_float_equal(gbps[3][0], 13.33, 0.01);
	for (unsigned other = 0; other < 3; other++)
		assert_true(gbps[other][TRIALS - 1] <= gbps[3][0] + 0.01);
}

static const struct talker case_b[] = {
	{ "H15", 2, 1 }, { "H11", 4, 5 }, { "H12", 4, 5 }, { "H13", 4, 5 },
	{ "H14", 4, 5 }, { "H31", 4, 5 }, { "H32", 4, 5 },
};

/* On hardware the victim's median is 10 Gb/s. */
static void case_b1_a_victim_shares_no_bottleneck(void **state)
{
	run_trials(case_b, 5);
	assert_float_equal(gbps[0][TRIALS / 2], 10, 0.01);
}

/* On hardware it falls to 4.5 Gb/s. The model has the trend and not the figure. */
static void case_b2_far_senders_make_it_worse(void **state)
{
	run_trials(case_b, 7);
	assert_float_equal(gbps[0][TRIALS / 2], 6.67, 0.01);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(case_a_the_nearest_sender_wins),
		cmocka_unit_test(case_b1_a_victim_shares_no_bottleneck),
		cmocka_unit_test(case_b2_far_senders_make_it_worse),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

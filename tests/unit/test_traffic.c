/* Invariants of the traffic engine, on random flows. */
#include "traffic/rounds.h"
#include "traffic/solve.h"
#include "unit/rig.h"

#include <cmocka.h>
#include <math.h>

#include "model/counters/sample.h"
#include "model/link.h"

#define HOSTS      36
#define TRAP_WORDS 1000 /* Traps that are sent again may fall into a second that is measured. */

static const char *const shapes[] = { "fattree:36,radix=6", "fattree:36,radix=12,oversub=3",
	                              "torus:3x4,hosts=3", "dragonfly:6x3,hosts=2" };

static void start_random_flow(struct rig *rig, struct random *random)
{
	unsigned from = random_below(random, HOSTS),
		 to = (from + 1 + random_below(random, HOSTS - 1)) % HOSTS;
	struct flow flow = {
		.from = from,
		.to = random_below(random, 3) || !from ? to : 0,
		.senders = 1,
	};

	flow.settings.bytes_per_s = random_below(random, 3) ? 0 : random_fraction(random) * 25e9;
	flow.settings.bytes = random_below(random, 4) ? 0 : random_next(random) % 5000000000;
	flow.settings.sl = random_below(random, 4) * 3;
	flow.settings.mtu = random_below(random, 2) ? 0 : MTU_256 + random_below(random, 5);
	traffic_start(&rig->traffic, &flow, 1, &(struct error){ "" });
}

static struct rig *start_random(uint64_t seed)
{
	struct rig *rig = rig_start_active(shapes[seed % ARRAY_SIZE(shapes)], nullptr);
	struct random random = { seed };

	for (unsigned count = 1 + random_below(&random, 80); count; count--)
		start_random_flow(rig, &random);
	return rig;
}

static uint64_t sum_of(const uint64_t *values, unsigned first)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < 16; i++)
		sum += values[first + i];
	return sum;
}

static void check_link(const struct fabric *fabric, const struct port *port)
{
	uint64_t here[CTR_COUNT], there[CTR_COUNT];

	port_read_counters(fabric, port, nullptr, here);
	port_read_counters(fabric, port_peer(fabric, port), nullptr, there);
	assert_int_equal(here[CTR_XMIT_WORDS], there[CTR_RCV_WORDS]);
	assert_int_equal(here[CTR_XMIT_PACKETS], there[CTR_RCV_PACKETS]);
	assert_int_equal(sum_of(here, CTR_SL_XMIT_WORDS), here[CTR_XMIT_WORDS]);
	assert_int_equal(sum_of(here, CTR_VL_RCV_WORDS), here[CTR_RCV_WORDS]);
	assert_int_equal(sum_of(here, CTR_VL_RCV_PACKETS), here[CTR_RCV_PACKETS]);
	assert_int_equal(sum_of(here, CTR_VL_XMIT_WAIT), here[CTR_XMIT_WAIT]);
	assert_int_equal(here[CTR_XMIT_DISCARDS] + here[CTR_RCV_RELAY_ERRORS], 0);
	/*
	 * In one second it can send, or wait, for one second. A flow's last packet is rounded up.
	 */
	assert_true((4.0 * here[CTR_XMIT_WORDS] + 2.0 * here[CTR_XMIT_PACKETS]) /
	                            rate_bytes_per_s(port->rate) +
	                    here[CTR_XMIT_WAIT] * port_tick_ns(fabric, port) / NS_PER_S <
	            1 + 1e-6);
}

static void links_and_switches_lose_nothing(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct rig *rig = start_random(seed);

		rig_advance(rig, NS_PER_S);
		for_each_port(port, &rig->fabric)
			if (port->peer != NONE)
				check_link(&rig->fabric, port);
		for_each_switch(node, &rig->fabric) {
			int64_t kept = 0;

			for_each_port_of(port, &rig->fabric, node)
				kept += (int64_t)(port_counter(&rig->fabric, port, CTR_RCV_WORDS) -
				                  port_counter(&rig->fabric, port, CTR_XMIT_WORDS));
			assert_true(llabs(kept) <=
			            4 * node->port_count); /* each lane's fraction of a word */
		}
		array_for_each(flow, &rig->traffic.flows) {
			assert_true(flow->is_done || flow->bytes_per_s > 0);
			assert_true(!flow->settings.bytes_per_s ||
			            flow->bytes_per_s <= flow->settings.bytes_per_s * (1 + 1e-12));
			if (flow->is_done)
				assert_int_equal(meter_read(&flow->delivered, NS_PER_S),
				                 flow->settings.bytes);
		}
		rig_stop(rig);
	}
}

/* A flow that wants more is held by a link that is full: its own, or one ahead of another flow. */
static void nothing_is_held_back_without_cause(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct rig *rig = start_random(seed);
		const struct network *network = &rig->traffic.network;

		rig_advance(rig, 0);
		array_for_each(stream, &network->streams) {
			const struct egress_queue *first =
				leg_queue(network, &network->legs.items[stream->first_leg]);

			assert_true(stream->rate > 0.99 * stream->demand || first->is_backlogged);
		}
		rig_stop(rig);
	}
}

static void start_flows(struct rig *rig, struct random *random, unsigned hosts, unsigned count,
                        uint64_t most_bytes)
{
	for (; count; count--) {
		struct flow flow = { .from = random_below(random, hosts), .senders = 1 };

		flow.to = (flow.from + 1 + random_below(random, hosts - 1)) % hosts;
		flow.settings.bytes = most_bytes ? 1 + random_next(random) % most_bytes : 0;
		traffic_start(&rig->traffic, &flow, 1, &(struct error){ "" });
	}
}

static void check_rest(const struct network *network)
{
	array_for_each(stream, &network->streams)
		assert_true(!stream->flow || fabs(stream_bound(network, stream, stream->demand) -
		                                  stream->rate) < 0.02 * stream->rate);
}

static void rates_come_to_rest_on_the_long_paths_of_a_torus(void **state)
{
	for (uint64_t seed = 0; seed < 2; seed++) {
		struct rig *rig = rig_start_active("torus:8x8x8", nullptr);

		start_flows(rig, &(struct random){ seed }, 512, 512, 0);
		rig_advance(rig, 0);
		check_rest(&rig->traffic.network);
		rig_stop(rig);
	}
}

/* These are the seconds for which a port has sent, and has waited. */
static struct port_load time_spent(const struct fabric *fabric, const struct port *port)
{
	double bytes = 4.0 * port_counter(fabric, port, CTR_XMIT_WORDS) +
	               2.0 * port_counter(fabric, port, CTR_XMIT_PACKETS);

	return (struct port_load){
		.busy = bytes / rate_bytes_per_s(port->rate),
		.waiting = port_counter(fabric, port, CTR_XMIT_WAIT) * port_tick_ns(fabric, port) /
		           NS_PER_S,
	};
}

static void check_counters_follow_loads(struct rig *rig)
{
	struct port_load *before = NEW(struct port_load, rig->fabric.size.ports);

	for_each_port(port, &rig->fabric)
		before[port_index(&rig->fabric, port)] = time_spent(&rig->fabric, port);
	rig_advance(rig, NS_PER_S);
	for_each_port(port, &rig->fabric) {
		struct port_load then = before[port_index(&rig->fabric, port)];
		struct port_load now = time_spent(&rig->fabric, port);
		struct port_load load = port_load(&rig->traffic.network, port);

		if (port->peer == NONE)
			continue;
		assert_true(fabs(now.busy - then.busy - load.busy) < 1e-6);
		assert_true(fabs(now.waiting - then.waiting - load.waiting) < 1e-6);
	}
	free(before);
}

static double total_rate(const struct rig *rig)
{
	double total = 0;

	array_for_each(flow, &rig->traffic.flows)
		total += flow->bytes_per_s;
	return total;
}

static void solve_anew(struct rig *rig)
{
	rig->traffic.must_rebuild = true;
	traffic_note_change(&rig->traffic);
	rig_advance(rig, 0);
}

static void a_large_region_goes_on_from_its_last_solution(void **state)
{
	for (uint64_t seed = 0; seed < 2; seed++) {
		bool is_torus = seed % 2;
		struct rig *rig = rig_start_active(
			is_torus ? "torus:8x8x4,hosts=4" : "fattree:1024,radix=16", nullptr);
		struct random random = { seed };
		double total;

		start_flows(rig, &random, 1024, is_torus ? 700 : 1500, 0);
		start_flows(rig, &random, 1024, 40, 100000000);
		rig_advance(rig, NS_PER_MS);
		traffic_stop(&rig->traffic, 100, 199);
		start_flows(rig, &random, 1024, 100, 0);
		rig_advance(rig, 100 * NS_PER_S);
		assert_true(rig->traffic.network.dead_legs > 500);
		check_rest(&rig->traffic.network);
		check_counters_follow_loads(rig);

		total = total_rate(rig);
		solve_anew(rig);
		assert_true(fabs(total_rate(rig) - total) < 0.01 * total);
		rig_stop(rig);
	}
}

static void change_at_random(struct rig *rig, struct random *random)
{
	struct fabric *fabric = &rig->fabric;
	struct port *port = port_at(fabric, random_below(random, fabric->size.ports));
	uint32_t id = 1 + random_below(random, rig->traffic.last_id);

	switch (port->peer == NONE ? 0 : random_below(random, 7)) {
	case 0:
		start_flows(rig, random, 1024, 3, 0);
		break;
	case 1:
		traffic_stop(&rig->traffic, id, id + 2);
		break;
	case 2:
		link_set_plugged(fabric, port, false);
		break;
	case 3:
		link_set_limits(fabric, port, ~BIT(WIDTH_1X), 0);
		break;
	case 4:
		link_set_loss(fabric, port, 0.1, 0.2);
		break;
	case 5:
		start_random_flow(rig, random);
		break;
	default:
		for_each_port_of(each, fabric, port_node(fabric, port))
			if (each->peer != NONE)
				link_mend(fabric, each);
	}
	rig_advance(rig, 10 * NS_PER_S);
}

/* Each port's counters grow by so much in the next second. */
static uint64_t (*growth_of(struct rig *rig)) [CTR_COUNT] {
	uint64_t (*growth)[CTR_COUNT] = zalloc(rig->fabric.size.ports, sizeof(*growth));
	uint64_t after[CTR_COUNT];

	for_each_port(port, &rig->fabric)
		port_read_counters(&rig->fabric, port, nullptr,
		                   growth[port_index(&rig->fabric, port)]);
	rig_advance(rig, NS_PER_S);
	for (uint32_t port = 0; port < rig->fabric.size.ports; port++) {
		port_read_counters(&rig->fabric, port_at(&rig->fabric, port), nullptr, after);
		for (unsigned i = 0; i < CTR_COUNT; i++)
			growth[port][i] = after[i] - growth[port][i];
	}
	return growth;
}

static void solving_what_has_changed_is_as_good_as_solving_all(void **state)
{
	for (uint64_t seed = 0; seed < 8; seed++) {
		struct rig *rig =
			rig_start_active("fattree:1024,radix=16", seed % 4 ? nullptr : "hfi1");
		struct random random = { seed };

		start_flows(rig, &random, 1024, 400, 0);
		rig_advance(rig, 0);
		for (unsigned i = 0; i < 40; i++)
			change_at_random(rig, &random);
		rig_advance(rig, 1000 * NS_PER_S);

		auto kept = growth_of(rig);
		solve_anew(rig);
		auto anew = growth_of(rig);

		for (uint32_t port = 0; port < rig->fabric.size.ports; port++)
			for (unsigned i = 0; i < CTR_COUNT; i++)
				assert_float_equal(kept[port][i], anew[port][i],
				                   TRAP_WORDS + 1e-6 * anew[port][i]);
		free(kept);
		free(anew);
		rig_stop(rig);
	}
}

static uint64_t digest(const struct fabric *fabric, uint64_t *last)
{
	uint64_t values[CTR_COUNT], sum = 0;

	for_each_port(port, fabric) {
		port_read_counters(fabric, port, nullptr, values);
		for (unsigned i = 0; i < CTR_COUNT; i++)
			sum = random_mix(sum + values[i]);
		assert_true(values[CTR_XMIT_WORDS] >= last[port_index(fabric, port)]);
		last[port_index(fabric, port)] = values[CTR_XMIT_WORDS];
	}
	return sum;
}

static uint64_t digest_after_a_second(uint64_t seed, unsigned reads)
{
	struct rig *rig = start_random(seed);
	uint64_t *last = NEW(uint64_t, rig->fabric.size.ports), sum = 0;

	for (unsigned i = 0; i < reads; i++) {
		rig_advance(rig, NS_PER_S / reads);
		sum = digest(&rig->fabric, last);
	}
	free(last);
	rig_stop(rig);
	return sum;
}

static void counters_only_rise_and_do_not_depend_on_their_reading(void **state)
{
	for (uint64_t seed = 0; seed < 8; seed++)
		assert_int_equal(digest_after_a_second(seed, 1), digest_after_a_second(seed, 40));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(links_and_switches_lose_nothing),
		cmocka_unit_test(nothing_is_held_back_without_cause),
		cmocka_unit_test(rates_come_to_rest_on_the_long_paths_of_a_torus),
		cmocka_unit_test(a_large_region_goes_on_from_its_last_solution),
		cmocka_unit_test(solving_what_has_changed_is_as_good_as_solving_all),
		cmocka_unit_test(counters_only_rise_and_do_not_depend_on_their_reading),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* A pattern takes shortcuts, and must still count what its plain flows would, on every kind of
 * fabric. */
#include "unit/rig.h"

#include <cmocka.h>
#include <math.h>

#include "model/link.h"
#include "traffic/pattern.h"

#define HOSTS            36
#define PAIR_BYTES_PER_S 4096e3

static const char *const shapes[] = { "fattree:36,radix=6", "fattree:36,radix=12,oversub=3",
	                              "torus:3x4,hosts=3", "dragonfly:6x3,hosts=2" };
static const char *const devices[] = { "mlx5", "qib", "hfi1", "hns" };

struct pattern_case {
	const char *name;
	bool (*sends)(unsigned from, unsigned to);
	unsigned receivers; /* of each sender */
};

static bool to_all(unsigned from, unsigned to)
{
	return from != to;
}

static bool to_next(unsigned from, unsigned to)
{
	return to == (from + 1) % HOSTS;
}

static bool to_first(unsigned from, unsigned to)
{
	return from && !to;
}

/* Even seeds leave the fabric sound. Odd ones pull a host's cable and a trunk, and spoil another.
 */
static struct rig *start(const char *device, uint64_t seed)
{
	struct rig *rig = rig_start_active(shapes[seed / 2 % ARRAY_SIZE(shapes)], device);
	struct fabric *fabric = &rig->fabric;
	struct random random = { seed };
	struct port *trunk;

	if (seed % 2 == 0)
		return rig;
	do
		trunk = port_at(fabric, random_below(&random, fabric->size.ports));
	while (trunk->peer == NONE || !port_is_external(fabric, trunk) ||
	       !port_is_external(fabric, port_peer(fabric, trunk)));
	link_set_plugged(fabric, trunk, false);
	link_set_plugged(fabric, port_at(fabric, 1 + random_below(&random, HOSTS - 1)), false);
	link_set_loss(fabric, port_at(fabric, random_below(&random, HOSTS)), 0.5, 0.25);
	rig_advance(rig, NS_PER_S);
	return rig;
}

static void start_plain_flows(struct rig *rig, const struct pattern_case *pattern,
                              enum transport transport)
{
	struct flow flow = { .senders = 1,
		             .settings = { .bytes_per_s = PAIR_BYTES_PER_S,
		                           .transport = transport } };

	for (unsigned pair = 0; pair < HOSTS * HOSTS; pair++) {
		flow.from = pair / HOSTS;
		flow.to = pair % HOSTS;
		if (pattern->sends(pair / HOSTS, pair % HOSTS))
			traffic_start(&rig->traffic, &flow, 1, &(struct error){ "" });
	}
}

static void start_pattern(struct rig *rig, const struct pattern_case *pattern,
                          enum transport transport)
{
	struct flow_settings settings = { .bytes_per_s = PAIR_BYTES_PER_S * pattern->receivers,
		                          .transport = transport };
	const struct host *hosts[HOSTS];

	for (unsigned i = 0; i < HOSTS; i++)
		hosts[i] = &rig->fabric.hosts[i];
	assert_true(pattern_start(&rig->traffic, pattern_by_name(pattern->name), hosts, HOSTS,
	                          nullptr, settings, &(struct error){ "" }));
}

/* Every counter of every port, after a second. The caller frees them. */
static uint64_t *count(struct rig *rig, size_t *size)
{
	uint64_t *values = NEW(uint64_t, *size = (size_t)rig->fabric.size.ports * CTR_COUNT);

	rig_advance(rig, NS_PER_S);
	for_each_port(port, &rig->fabric)
		port_read_counters(&rig->fabric, port, nullptr,
		                   values + (size_t)port_index(&rig->fabric, port) * CTR_COUNT);
	rig_stop(rig);
	return values;
}

static void compare(const struct pattern_case *pattern, const char *device, uint64_t seed)
{
	struct rig *rig = start(device, seed);
	/* A reliable pattern sends again for all its pairs at once, and so is meant to differ. */
	enum transport transport = seed < 2 * ARRAY_SIZE(shapes) ? TRANSPORT_UD : TRANSPORT_UC;
	uint64_t *as_one, *as_flows, sent = 0;
	size_t size;

	start_pattern(rig, pattern, transport);
	as_one = count(rig, &size);
	rig = start(device, seed);
	start_plain_flows(rig, pattern, transport);
	as_flows = count(rig, &size);
	for (size_t i = 0; i < size; i++) {
		sent += i % CTR_COUNT == CTR_XMIT_PACKETS ? as_one[i] : 0;
		if (fabs((double)as_one[i] - (double)as_flows[i]) > 1)
			fail_msg("%s, seed %d: %s of port %zu is %.0f, not %.0f", device, (int)seed,
			         counter_name(i % CTR_COUNT).text, i / CTR_COUNT, (double)as_one[i],
			         (double)as_flows[i]);
	}
	assert_true(sent > HOSTS);
	free(as_one);
	free(as_flows);
}

static void a_pattern_is_the_sum_of_its_flows(void **pattern)
{
	for (unsigned i = 0; i < ARRAY_SIZE(devices); i++)
		for (uint64_t seed = 0; seed < 4 * ARRAY_SIZE(shapes); seed++)
			compare(*pattern, devices[i], seed);
}

int main(void)
{
	static struct pattern_case patterns[] = { { "all-to-all", to_all, HOSTS - 1 },
		                                  { "ring", to_next, 1 },
		                                  { "incast", to_first, 1 } };
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_prestate(a_pattern_is_the_sum_of_its_flows, &patterns[0]),
		cmocka_unit_test_prestate(a_pattern_is_the_sum_of_its_flows, &patterns[1]),
		cmocka_unit_test_prestate(a_pattern_is_the_sum_of_its_flows, &patterns[2]),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

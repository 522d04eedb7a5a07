/* Bits, timers and rings against plain models of them. */
#include "unit/rig.h"

#include <cmocka.h>

#include "base/spin.h"
#include "base/units.h"

static void bits_match_a_loop_over_single_bits(void **state)
{
	struct random random = { 1 };

	for (unsigned round = 0; round < 100000; round++) {
		unsigned at = random_below(&random, 64);
		unsigned width = 1 + random_below(&random, 64 - at % 8);
		uint64_t value = random_next(&random);
		uint8_t bytes[16], model[16];

		random_fill(&random, bytes, sizeof(bytes));
		memcpy(model, bytes, sizeof(model));
		for (unsigned i = 0, bit = at + width - 1; i < width; i++, bit--)
			model[bit / 8] = (model[bit / 8] & ~(0x80 >> bit % 8)) |
			                 (value >> i & 1) << (7 - bit % 8);
		bits_put(bytes, at, width, value);
		assert_memory_equal(bytes, model, sizeof(bytes));
		assert_int_equal(bits_get(bytes, at, width), value & bits_max(width));
	}
}

static uint64_t last_fired_ns;
static unsigned fired;

static void fire(struct timer *timer)
{
	assert_true(timer->deadline_ns >= last_fired_ns);
	last_fired_ns = timer->deadline_ns;
	fired++;
}

static void timers_fire_in_order(void **state)
{
	struct timer timers[500] = {};
	struct timer_queue queue = {};
	struct random random = { 2 };
	unsigned due = 0;

	for (unsigned round = 0; round < 5000; round++) {
		struct timer *timer = &timers[random_below(&random, ARRAY_SIZE(timers))];

		timer->expired = fire;
		if (random_below(&random, 3))
			timer_start(&queue, timer, random_below(&random, 1000));
		else
			timer_stop(&queue, timer);
	}
	for (unsigned i = 0; i < ARRAY_SIZE(timers); i++)
		due += timer_is_running(&timers[i]) && timers[i].deadline_ns <= 600;
	timer_queue_run(&queue, 600);
	assert_int_equal(fired, due);
	assert_true(timer_queue_next_ns(&queue) > 600);
	timer_queue_free(&queue);
}

static void a_ring_keeps_records_whole_and_in_order(void **state)
{
	static struct ring_storage storage;
	struct ring ring = { .head = UINT32_MAX - 4095, .tail = UINT32_MAX - 4095 };
	struct random chance = { 3 }, writer = { 4 }, reader = { 4 };
	uint8_t expected[RING_RECORD_MAX];
	unsigned refused = 0;

	for (unsigned round = 0; round < 5000; round++) {
		uint32_t size = random_below(&chance, RING_RECORD_MAX + 1);
		struct ring_record *record;

		if (random_below(&chance, 5) < 3) {
			bool was_empty = ring_is_empty(&ring);

			ring_rewind(&ring, &ring);
			record = ring_reserve(&ring, &storage, size);
			if (was_empty)
				assert_ptr_equal(record, storage.bytes);
			refused += !record;
			if (record) {
				random_fill(&writer, record->data, size);
				ring_commit(&ring, record, size);
			}
		} else if ((record = ring_peek(&ring, &storage, &size))) {
			random_fill(&reader, expected, size);
			assert_memory_equal(record->data, expected, size);
			ring_pop(&ring, size);
		}
	}
	assert_in_range(refused, 1, 1500);
}

static void quantities_as_people_type_them(void **state)
{
	static const char *const rates[] = { "40Gb/s", "40 Gbps",   "40gbit/s", "40G",
		                             "5GB/s",  "40000Mb/s", "4e10b/s",  "0.04Tb/s" };
	static const char *const not_rates[] = { "40",      "",         "Gb/s",
		                                 "-1Gb/s",  "40Gb/h",   "0x28Gb/s",
		                                 "infGb/s", "1e99Gb/s", "4,5Gb/s" };
	uint64_t value;
	double rate;

	for (unsigned i = 0; i < ARRAY_SIZE(rates); i++)
		assert_true(parse_bits_per_s(rates[i], &rate) && rate == 40e9);
	for (unsigned i = 0; i < ARRAY_SIZE(not_rates); i++)
		assert_false(parse_bits_per_s(not_rates[i], &rate));
	assert_true(parse_bytes("1.5KiB", &value) && value == 1536);
	assert_true(parse_bytes("1 GB", &value) && value == 1000000000);
	assert_true(parse_bytes("1EB", &value) && !parse_bytes("10EB", &value));
	assert_true(parse_duration("1h30m", &value) && value == 5400 * NS_PER_S);
	assert_true(parse_duration("0.1ms", &value) && value == 100000);
	assert_false(parse_duration("10", &value) || parse_duration("1s2", &value));
	assert_string_equal(format_quantity(198.74e9, "b/s").text, "198.7 Gb/s");
}

/* It counts the spins in 10,000 waits, of which the first `misses` would be in vain. */
static unsigned count_spins(unsigned misses)
{
	struct spinner spinner = {};
	unsigned spins = 0;

	for (unsigned wait = 0; wait < 10000; wait++) {
		if (spinner_agrees(&spinner)) {
			spinner_note(&spinner, wait >= misses);
			spins++;
		}
	}
	return spins;
}

static void a_spinner_gives_up_and_recovers(void **state)
{
	assert_int_equal(count_spins(0), 10000);
	assert_in_range(count_spins(10000), 1, 20);
	assert_in_range(count_spins(5000), 3900, 5020);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bits_match_a_loop_over_single_bits),
		cmocka_unit_test(quantities_as_people_type_them),
		cmocka_unit_test(a_spinner_gives_up_and_recovers),
		cmocka_unit_test(timers_fire_in_order),
		cmocka_unit_test(a_ring_keeps_records_whole_and_in_order),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/*
 * The performance and congestion agents of a qib adapter, where no stock tool reaches. host2 has
 * LID 2.
 */
#include "unit/rig.h"

#include <cmocka.h>

#include "model/counters/sample.h"
#include "wire/congestion.h"
#include "wire/pma.h"

#define TICKS_PER_MS 250000

static struct rig *rig;
static uint8_t mad[MAD_IB_SIZE];
static uint8_t *const data = mad + PMA_DATA_OFFSET;

static int start(void **state)
{
	rig = rig_start_active("star:4", "qib");
	return 0;
}

static int stop(void **state)
{
	rig_stop(rig);
	return 0;
}

static void prepare(uint8_t class, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	mad_init(mad, class, class == CLASS_CONGESTION ? CC_CLASS_VERSION : PMA_CLASS_VERSION,
	         method, attribute, modifier);
}

static int ask(uint8_t method, uint16_t attribute, uint32_t modifier, unsigned port,
               uint16_t select)
{
	prepare(CLASS_PERFORMANCE, method, attribute, modifier);
	data[1] = port;
	bits_put(data, 16, 16, select);
	return rig_ask(rig, 2, mad);
}

/* host2 gets half of the link into host4, and waits for the other half of the time. */
static void congest(void)
{
	rig_send(rig, "host2", "host4", (struct flow_settings){});
	rig_send(rig, "host3", "host4", (struct flow_settings){});
}

static void class_port_info_has_its_capabilities(void **state)
{
	assert_int_equal(ask(METHOD_GET, ATTR_CLASS_PORT_INFO, 0, 0, 0), MAD_OK);
	assert_int_equal(bits_get(data, 16, 16), BIT(9));
	assert_int_equal(bits_get(data, 32, 32), BIT(31) | 18);
}

static void counters_stick_and_share_their_baseline(void **state)
{
	port_count(&rig->fabric, rig_port(rig, "host2"), CTR_LINK_DOWNED, 300);
	congest();
	rig_advance(rig, 10 * NS_PER_S);
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_COUNTERS, 0, 1, 0), MAD_OK);
	assert_int_equal(bits_get(data, 56, 8), UINT8_MAX);
	assert_int_equal(bits_get(data, 192, 32), UINT32_MAX);
	assert_int_equal(bits_get(data, 320, 32), 0); /* it has no PortXmitWait */
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_COUNTERS_EXTENDED, 0, 1, 0), MAD_OK);
	assert_true(bits_get(data, 64, 64) > UINT32_MAX);
	assert_int_equal(bits_get(data, 320, 64), bits_get(data, 192, 64));

	ask(METHOD_SET, PMA_ATTR_COUNTERS, 0, 1, BIT(12));
	ask(METHOD_GET, PMA_ATTR_COUNTERS_EXTENDED, 0, 1, 0);
	assert_int_equal(bits_get(data, 64, 64), 72);
	ask(METHOD_SET, PMA_ATTR_COUNTERS_EXTENDED, 0, 1, BIT(2));
	ask(METHOD_GET, PMA_ATTR_COUNTERS, 0, 1, 0);
	assert_int_equal(bits_get(data, 256, 32), 1);
	assert_int_equal(bits_get(data, 56, 8), UINT8_MAX);
}

static void a_wrong_port_or_a_modifier_is_a_bad_field(void **state)
{
	static const uint16_t attributes[] = { PMA_ATTR_COUNTERS, PMA_ATTR_COUNTERS_EXTENDED,
		                               PMA_ATTR_SAMPLES_CONTROL };

	for (unsigned i = 0; i < 2 * ARRAY_SIZE(attributes); i++) {
		assert_int_equal(ask(METHOD_GET + i % 2, attributes[i / 2], 1, 1, 0),
		                 MAD_INVALID_FIELD);
		assert_int_equal(ask(METHOD_GET + i % 2, attributes[i / 2], 0, 0xff, 0),
		                 MAD_INVALID_FIELD);
	}
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_QIB_COUNTERS, 2, 0, 0), MAD_INVALID_FIELD);
}

static uint64_t vendor_counter(uint8_t method, uint8_t select, unsigned at)
{
	assert_int_equal(ask(method, PMA_ATTR_QIB_COUNTERS, (uint32_t)select << 24 | 1, 0, 0),
	                 MAD_OK);
	return bits_get(mad + MAD_HEADER_SIZE, at, 64);
}

enum {
	XMIT_DATA = 192,
	XMIT_WAIT = 448
};

static void the_vendor_attribute_answers_a_set_with_what_was(void **state)
{
	congest();
	rig_advance(rig, 100 * NS_PER_S);
	assert_in_range(vendor_counter(METHOD_SET, 4, XMIT_WAIT), 12499999990, 12500000010);
	assert_int_equal(bits_get(mad + MAD_HEADER_SIZE, 16, 16), 7 << 13 | 4000);
	assert_int_equal(vendor_counter(METHOD_GET, 0, XMIT_WAIT), 0);
	assert_true(vendor_counter(METHOD_SET, 2, XMIT_DATA) > UINT32_MAX);
	assert_int_equal(vendor_counter(METHOD_GET, 0, XMIT_DATA), 72);
}

static struct samples_control start_sample(uint16_t tag, uint32_t interval_ticks)
{
	struct samples_control control = {
		.port_number = 1,
		.tag = tag,
		.delay_ticks = TICKS_PER_MS,
		.interval_ticks = interval_ticks,
		.selectors = { SAMPLE_XMIT_WORDS, SAMPLE_XMIT_WAIT, 0x77, SAMPLE_XMIT_PACKETS, 0,
		               SAMPLE_XMIT_WORDS },
	};

	prepare(CLASS_PERFORMANCE, METHOD_SET, PMA_ATTR_SAMPLES_CONTROL, 0);
	ib_samples_control.encode(&control, data);
	assert_int_equal(rig_ask(rig, 2, mad), MAD_OK);
	ib_samples_control.decode(data, &control);
	return control;
}

static struct samples_result result_of(bool extended)
{
	struct samples_result result = {};

	assert_int_equal(ask(METHOD_GET,
	                     extended ? PMA_ATTR_SAMPLES_RESULT_EXTENDED : PMA_ATTR_SAMPLES_RESULT,
	                     0, 0, 0),
	                 MAD_OK);
	(extended ? &ib_samples_result_extended : &ib_samples_result)->decode(data, &result);
	return result;
}

static void a_sample_waits_runs_and_then_stays(void **state)
{
	struct samples_control control = start_sample(7, 10 * TICKS_PER_MS);

	assert_int_equal(control.status, SAMPLE_WAITING);
	assert_int_equal(control.tick, 3);
	assert_int_equal(control.counter_width, 4);
	assert_int_equal(control.first_slot_masks, 01111100000);
	congest();
	rig_advance(rig, 2 * NS_PER_MS);
	assert_int_equal(start_sample(8, 1).tag, 7);
	assert_int_equal(result_of(false).status, SAMPLE_RUNNING);

	for (unsigned round = 0; round < 4; round++) {
		struct samples_result result = (rig_advance(rig, NS_PER_S), result_of(round % 2));

		assert_int_equal(result.status, SAMPLE_DONE);
		assert_int_equal(result.tag, 7);
		assert_in_range(result.counters[0], 4997000,
		                4998000); /* 16 Gb/s, but for the VCRC */
		assert_in_range(result.counters[1], 5 * TICKS_PER_MS - 1, 5 * TICKS_PER_MS + 1);
		assert_int_equal(result.counters[2] + result.counters[5], 0);
	}
}

/* Other adapters take port 0 to mean their own. */
static void a_sample_of_port_0_counts_the_port_that_was_asked(void **state)
{
	struct samples_control control = { .interval_ticks = UINT32_MAX,
		                           .selectors = { SAMPLE_XMIT_PACKETS } };

	rig_stop(rig);
	rig = rig_start_active("star:4", "mlx5");
	congest();
	prepare(CLASS_PERFORMANCE, METHOD_SET, PMA_ATTR_SAMPLES_CONTROL, 0);
	ib_samples_control.encode(&control, data);
	assert_int_equal(rig_ask(rig, 2, mad), MAD_OK);
	rig_advance(rig, 1000 * NS_PER_S);
	assert_true(result_of(false).counters[0] > 1000000);
}

static void waiting_adds_up_across_samples(void **state)
{
	congest();
	for (uint16_t tag = 1; tag <= 3; tag++) {
		assert_int_equal(start_sample(tag, UINT32_MAX).tag, tag);
		rig_advance(rig, 20 * NS_PER_S);
	}
	assert_in_range(vendor_counter(METHOD_GET, 0, XMIT_WAIT), 7499999990, 7500000010);
	assert_int_equal(result_of(false).counters[0], UINT32_MAX);
	assert_true(result_of(true).counters[0] > UINT32_MAX);
}

static int ask_control(uint8_t method, uint16_t attribute, uint32_t modifier, uint64_t start)
{
	prepare(CLASS_CONGESTION, method, attribute, modifier);
	bits_put(data, 0, 64, start);
	return rig_ask(rig, 2, mad);
}

static void congestion_control_has_a_table_but_no_key_or_log(void **state)
{
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_INFO, 0, 0), MAD_OK);
	assert_int_equal(data[2], 31);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_KEY, 0, 0), MAD_UNSUPPORTED);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_LOG, 0, 0), MAD_UNSUPPORTED);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_TIMESTAMP, 0, 0), MAD_UNSUPPORTED);
}

static void without_it_the_class_is_left_to_programs(void **state)
{
	struct probe program;

	probe_open(&program, rig, rig_port(rig, "switch1:0"));
	mad_file_register(&program.file,
	                  &(struct ib_user_mad_reg_req2){ .qpn = QP_GSI,
	                                                  .mgmt_class = CLASS_CONGESTION,
	                                                  .mgmt_class_version = CC_CLASS_VERSION,
	                                                  .method_mask = { BIT(METHOD_GET) } });
	prepare(CLASS_CONGESTION, METHOD_GET, CC_ATTR_INFO, 0);
	assert_int_equal(rig_ask(rig, 5, mad), NO_REPLY);
	assert_int_equal(program.count, 1);
	mad_file_close(&program.file);
}

static void a_setting_shows_once_the_table_has_come(void **state)
{
	assert_int_equal(ask_control(METHOD_SET, CC_ATTR_ADAPTER_SETTING, 0, 0x0000000100960100),
	                 MAD_OK);
	ask_control(METHOD_GET, CC_ATTR_ADAPTER_SETTING, 0, 0);
	assert_int_equal(bits_get(data, 0, 64), 0);
	ask_control(METHOD_SET, CC_ATTR_TABLE, 0, UINT64_C(1) << 48);
	ask_control(METHOD_GET, CC_ATTR_ADAPTER_SETTING, 0, 0);
	assert_int_equal(bits_get(data, 0, 64), 0x0001000100960100);
}

static void the_table_comes_in_blocks(void **state)
{
	assert_int_equal(ask_control(METHOD_SET, CC_ATTR_TABLE, 0, UINT64_C(63) << 48), MAD_OK);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_TABLE, 1, 0), NO_REPLY);
	assert_int_equal(
		ask_control(METHOD_SET, CC_ATTR_TABLE, 1, UINT64_C(127) << 48 | 0x12345678),
		MAD_OK);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_TABLE, 1, 0), MAD_OK);
	assert_int_equal(bits_get(data, 0, 64), UINT64_C(127) << 48 | 0x12345678);
	ask_control(METHOD_GET, CC_ATTR_TABLE, 0, 0);
	assert_int_equal(bits_get(data, 0, 16), 63);
	assert_int_equal(ask_control(METHOD_SET, CC_ATTR_TABLE, 31, 0), NO_REPLY);

	ask_control(METHOD_SET, CC_ATTR_TABLE, 0, UINT64_C(9) << 48);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_TABLE, 1, 0), NO_REPLY);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)

static void three_counters_are_left_at_0(void **state)
{
	static const uint16_t raised[] = { CTR_RCV_RELAY_ERRORS, CTR_XMIT_DISCARDS,
		                           CTR_XMIT_CONSTRAINT, CTR_RCV_CONSTRAINT };

	port_set_counters(&rig->fabric, rig_port(rig, "host2"), nullptr, raised, ARRAY_SIZE(raised),
	                  7);
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_COUNTERS, 0, 1, 0), MAD_OK);
	assert_int_equal(bits_get(data, 96, 48), 7 << 16);
}

static void a_wrong_port_is_reported_after_the_work(void **state)
{
	const struct port *port = rig_port(rig, "host2");

	port_count(&rig->fabric, port, CTR_SYMBOL_ERRORS, 9);
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_COUNTERS, 0, 2, 0), MAD_INVALID_FIELD);
	assert_int_equal(bits_get(data, 32, 16), 9);
	assert_int_equal(ask(METHOD_SET, PMA_ATTR_COUNTERS, 0, 2, 1), MAD_INVALID_FIELD);
	assert_int_equal(port_counter(&rig->fabric, port, CTR_SYMBOL_ERRORS), 0);

	assert_int_equal(ask(METHOD_SET, PMA_ATTR_COUNTERS_EXTENDED, 0, 2, BIT(3)),
	                 MAD_INVALID_FIELD);
	assert_int_equal(bits_get(data, 64, 64), 0);
	assert_int_equal(port_counter(&rig->fabric, port, CTR_RCV_PACKETS), 0);

	port_count(&rig->fabric, port, CTR_SYMBOL_ERRORS, 5);
	assert_int_equal(ask(METHOD_SET, PMA_ATTR_QIB_COUNTERS, BIT(24) | 2, 0, 0),
	                 MAD_INVALID_FIELD);
	assert_int_equal(bits_get(mad + MAD_HEADER_SIZE, 32, 16), 5);
	assert_int_equal(port_counter(&rig->fabric, port, CTR_SYMBOL_ERRORS), 0);
}

static unsigned sampler_status(void)
{
	assert_int_equal(ask(METHOD_GET, PMA_ATTR_SAMPLES_CONTROL, 0, 1, 0), MAD_OK);
	return bits_get(data, 94, 2);
}

static void the_driver_runs_the_sampler_between_samples(void **state)
{
	assert_int_equal(sampler_status(), SAMPLE_RUNNING);
	for (unsigned is_read = 0; is_read < 2; is_read++) {
		start_sample(1, 1);
		rig_advance(rig, 2 * NS_PER_MS);
		assert_int_equal(sampler_status(), SAMPLE_DONE);
		if (is_read)
			assert_int_equal(result_of(true).extended_width, 2);
		else
			rig_advance(rig, NS_PER_S);
		assert_int_equal(sampler_status(), SAMPLE_RUNNING);
		assert_int_equal(result_of(true).status + result_of(true).extended_width,
		                 SAMPLE_DONE);
	}
}

static void the_last_results_show_during_a_new_sample(void **state)
{
	uint64_t words;

	congest();
	start_sample(1, TICKS_PER_MS);
	rig_advance(rig, 3 * NS_PER_MS);
	words = result_of(false).counters[0];
	assert_int_not_equal(words, 0);
	start_sample(2, UINT32_MAX);
	rig_advance(rig, 3 * NS_PER_MS);
	assert_int_equal(result_of(false).status, SAMPLE_RUNNING);
	assert_int_equal(result_of(false).counters[0], words);
}

static void the_congestion_class_names_version_1(void **state)
{
	assert_int_equal(ask_control(METHOD_GET, ATTR_CLASS_PORT_INFO, 1, 0), MAD_OK);
	assert_int_equal(bits_get(data, 0, 16), 0x0101);
}

static void a_block_ends_at_the_limit(void **state)
{
	assert_int_equal(ask_control(METHOD_SET, CC_ATTR_TABLE, 0, 0x12345678), MAD_OK);
	assert_int_equal(ask_control(METHOD_GET, CC_ATTR_TABLE, 0, 0), MAD_OK);
	assert_int_equal(bits_get(data, 32, 32), 0x12340000);
}

static void odd_methods_are_unsupported(void **state)
{
	assert_int_equal(ask(METHOD_REPORT, PMA_ATTR_COUNTERS, 0, 1, 0), MAD_UNSUPPORTED_METHOD);
	assert_int_equal(ask(METHOD_TRAP, PMA_ATTR_COUNTERS, 0, 1, 0), NO_REPLY);
	assert_int_equal(ask_control(METHOD_TRAP, CC_ATTR_INFO, 0, 0), MAD_UNSUPPORTED_METHOD);
}

/* SL 0 has a least index of 1, at which each packet would be followed by a gap of nine. */
static void congestion_settings_slow_nothing(void **state)
{
	const struct flow *flow = rig_send(rig, "host2", "host4", (struct flow_settings){});
	double before = flow->bytes_per_s;

	prepare(CLASS_CONGESTION, METHOD_SET, CC_ATTR_ADAPTER_SETTING, 0);
	data[8] = 1;
	assert_int_equal(rig_ask(rig, 2, mad), MAD_OK);
	assert_int_equal(ask_control(METHOD_SET, CC_ATTR_TABLE, 0, UINT64_C(1) << 48 | 9), MAD_OK);
	rig_advance(rig, NS_PER_S);
	assert_true(before > 0 && flow->bytes_per_s == before);
}

static void node_info_has_both_revisions(void **state)
{
	uint8_t info[SMP_DATA_SIZE] = {};

	assert_int_equal(rig_smp(rig, "\1\2", METHOD_GET, SM_ATTR_NODE_INFO, 0, info), MAD_OK);
	assert_int_equal(bits_get(info, 256, 32), 0x00060002);
}

static void its_link_falls_before_it_can_answer(void **state)
{
	uint8_t info[SMP_DATA_SIZE] = {};

	assert_int_equal(rig_smp(rig, "\1\2", METHOD_GET, SM_ATTR_PORT_INFO, 0, info), MAD_OK);
	bits_put(info, 260, 8, PORT_DOWN << 4);
	assert_int_equal(rig_smp(rig, "\1\2", METHOD_SET, SM_ATTR_PORT_INFO, 0, info), NO_REPLY);
	assert_int_equal(port_counter(&rig->fabric, rig_port(rig, "host2"), CTR_LINK_DOWNED), 1);
}

static void only_a_missing_vl_is_a_discard(void **state)
{
	const struct port *port = rig_port(rig, "host2");

	drop_count_packet(&rig->fabric, (struct drop){ DROP_NOT_ACTIVE, port }, nullptr);
	assert_int_equal(port_counter(&rig->fabric, port, CTR_XMIT_DISCARDS), 0);
	drop_count_packet(&rig->fabric, (struct drop){ DROP_NO_VL, port }, nullptr);
	assert_int_equal(port_counter(&rig->fabric, port, CTR_XMIT_DISCARDS), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(class_port_info_has_its_capabilities),
		TEST(counters_stick_and_share_their_baseline),
		TEST(a_wrong_port_or_a_modifier_is_a_bad_field),
		TEST(the_vendor_attribute_answers_a_set_with_what_was),
		TEST(a_sample_waits_runs_and_then_stays),
		TEST(a_sample_of_port_0_counts_the_port_that_was_asked),
		TEST(waiting_adds_up_across_samples),
		TEST(congestion_control_has_a_table_but_no_key_or_log),
		TEST(without_it_the_class_is_left_to_programs),
		TEST(a_setting_shows_once_the_table_has_come),
		TEST(the_table_comes_in_blocks),
		TEST(three_counters_are_left_at_0),
		TEST(a_wrong_port_is_reported_after_the_work),
		TEST(the_driver_runs_the_sampler_between_samples),
		TEST(the_last_results_show_during_a_new_sample),
		TEST(the_congestion_class_names_version_1),
		TEST(a_block_ends_at_the_limit),
		TEST(odd_methods_are_unsupported),
		TEST(congestion_settings_slow_nothing),
		TEST(node_info_has_both_revisions),
		TEST(its_link_falls_before_it_can_answer),
		TEST(only_a_missing_vl_is_a_discard),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

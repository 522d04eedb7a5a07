/* What no stock tool provokes in an hfi1 adapter's performance agent. */
#include "unit/hfi1.h"

static void counters_are_of_its_own_port(void **state)
{
	uint32_t lid = lid_of(host2);

	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 0, 0x80ff), MAD_OK);
	assert_int_equal(rig->probe.length, MAD_HEADER_SIZE + 216 + 9 * 112);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 2, 0), MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0x100), MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_DATA_COUNTERS, 3, 0), MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_SET, PMA_ATTR_CLEAR_PORT_STATUS, 3, UINT32_MAX),
	                 MAD_INVALID_FIELD);
	assert_true(count(host2, CTR_VL_RCV_PACKETS) > 2);
	assert_int_equal(pma(lid, METHOD_SET, PMA_ATTR_CLEAR_PORT_STATUS, 2, BIT(28)), MAD_OK);
	assert_int_equal(count(host2, CTR_RCV_PACKETS) + count(host2, CTR_VL_RCV_PACKETS), 0);
}

static void the_summary_has_a_resolution(void **state)
{
	const uint8_t *record = mad + MAD_HEADER_SIZE + 40;

	port_count(&rig->fabric, host2, CTR_LINK_INTEGRITY_ERRORS, 5 << 9);
	port_count(&rig->fabric, host2, CTR_LINK_ERROR_RECOVERY, UINT64_C(1) << 33);
	mad_init(mad, CLASS_PERFORMANCE, MAD_OPA_VERSION, METHOD_GET, PMA_ATTR_DATA_COUNTERS, ONE);
	bits_put(mad + MAD_HEADER_SIZE, 192, 64, 2);
	mad[MAD_HEADER_SIZE + 39] = 0x1f;
	assert_int_equal(rig_ask(rig, lid_of(host2), mad), MAD_OK);
	assert_int_equal(bytes_get(record + 128, 8), 5 + (1 << (33 - 17)));
	assert_int_equal(pma(lid_of(host2), METHOD_GET, PMA_ATTR_ERROR_COUNTERS, 2, 0), MAD_OK);
	assert_int_equal(bytes_get(record + 80, 4), UINT32_MAX);
}

static void management_needs_its_key(void **state)
{
	const uint8_t *latch = mad + MAD_HEADER_SIZE + 40 + 48;
	uint32_t lid = lid_of(host2);

	rig->pkey_index = APPLICATIONS;
	assert_int_equal(sma(SELF, METHOD_GET, SM_ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0), NO_REPLY);
	rig->pkey_index = LIMITED;
	assert_int_equal(sma(SELF, METHOD_GET, SM_ATTR_NODE_INFO, 0), MAD_OK);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0), NO_REPLY);
	assert_int_equal(count(host2, CTR_RCV_CONSTRAINT), 1);

	rig->pkey_index = FULL;
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_ERROR_INFO, 2, 0), MAD_OK);
	assert_int_equal(bytes_get(latch, 4), 0x80000000 | PKEY_LIMITED_MANAGER);
	assert_int_equal(pma(lid, METHOD_SET, PMA_ATTR_ERROR_INFO, 2, UINT32_MAX), MAD_OK);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_ERROR_INFO, 2, 0), MAD_OK);
	assert_int_equal(*latch & 0x80, 0);
}

static void masks_are_read_loosely(void **state)
{
	uint32_t lid = lid_of(host2);

	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_DATA_COUNTERS, 6, 0), MAD_OK);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_DATA_COUNTERS, 2, BIT(9)),
	                 MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_ERROR_COUNTERS, 6, 0), MAD_INVALID_FIELD);
	port_count(&rig->fabric, host2, CTR_VL_XMIT_DISCARDS + 15, 4);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_ERROR_COUNTERS, 2, 0x80008200), MAD_OK);
	assert_int_equal(rig->probe.length, MAD_HEADER_SIZE + 40 + 96 + 3 * 8);
	for (unsigned i = 0; i < 3; i++)
		assert_int_equal(bytes_get(mad + MAD_HEADER_SIZE + 136 + 8 * i, 8), i == 1 ? 4 : 0);
}

static void clearing_errors_gives_an_empty_record(void **state)
{
	mad_init(mad, CLASS_PERFORMANCE, MAD_OPA_VERSION, METHOD_SET, PMA_ATTR_ERROR_INFO, ONE);
	bits_put(mad + MAD_HEADER_SIZE, 192, 64, 2);
	mad[MAD_HEADER_SIZE + 40] = 1;
	assert_int_equal(rig_ask(rig, lid_of(host2), mad), MAD_OK);
	assert_int_equal(rig->probe.length, 136);
	assert_int_equal(mad[MAD_HEADER_SIZE + 40], 0);
}

static void a_report_is_an_unsupported_method(void **state)
{
	assert_int_equal(pma(lid_of(host2), METHOD_REPORT, PMA_ATTR_PORT_STATUS, 1, 0),
	                 MAD_UNSUPPORTED_METHOD);
	assert_int_equal(pma(lid_of(host2), METHOD_TRAP, PMA_ATTR_PORT_STATUS, 1, 0), NO_REPLY);
}

static const uint8_t *in_ib_format(uint16_t attribute)
{
	mad_init(mad, CLASS_PERFORMANCE, PMA_CLASS_VERSION, METHOD_GET, attribute, 0);
	mad[PMA_DATA_OFFSET + 1] = attribute != ATTR_CLASS_PORT_INFO;
	assert_int_equal(rig_ask(rig, lid_of(host2), mad), MAD_OK);
	return mad + PMA_DATA_OFFSET;
}

static void infinibands_format_has_only_what_sysfs_needs(void **state)
{
	port_count(&rig->fabric, host2, CTR_RCV_RELAY_ERRORS, 3);
	port_count(&rig->fabric, host2, CTR_XMIT_DISCARDS, 5);
	assert_int_equal(bits_get(in_ib_format(ATTR_CLASS_PORT_INFO), 0, 64),
	                 (uint64_t)PMA_EXTENDED_WIDTH << 32);
	assert_int_equal(bits_get(in_ib_format(PMA_ATTR_COUNTERS), 96, 32), 5);
	assert_int_equal(bits_get(in_ib_format(PMA_ATTR_COUNTERS), 224, 64), 0);
	assert_int_not_equal(bits_get(in_ib_format(PMA_ATTR_COUNTERS_EXTENDED), 128, 64), 0);
}

enum {
	OF_PORT = 56,
	OF_FIRST_VL = 216 + 32,
	OF_SECOND_VL = OF_FIRST_VL + 112
};

static uint64_t waited(uint32_t vls, unsigned at)
{
	assert_int_equal(pma(lid_of(host2), METHOD_GET, PMA_ATTR_PORT_STATUS, 1, vls), MAD_OK);
	return bytes_get(mad + MAD_HEADER_SIZE + at, 8);
}

static void wait_on_two_vls(void)
{
	port_count(&rig->fabric, host2, CTR_VL_WAIT_CYCLES, 100);
	port_count(&rig->fabric, host2, CTR_VL_WAIT_CYCLES + 1, 100);
}

/* A cycle is two flit times on four lanes, and four on two. */
static void only_the_first_reading_has_the_old_width(void **state)
{
	wait_on_two_vls();
	assert_int_equal(waited(3, OF_SECOND_VL), 200);
	wait_on_two_vls();
	link_lose_lanes(&rig->fabric, host2, WIDTH_2X);
	assert_int_equal(waited(3, OF_FIRST_VL), 200 + 200);
	assert_int_equal(waited(3, OF_SECOND_VL), 200 + 400);
	assert_int_equal(waited(3, OF_PORT), 400 + 800);
	wait_on_two_vls();
	assert_int_equal(waited(3, OF_FIRST_VL), 400 + 400);
	assert_int_equal(count(host2, CTR_WAIT_CYCLES), 600);

	assert_int_equal(pma(lid_of(host2), METHOD_SET, PMA_ATTR_CLEAR_PORT_STATUS, 2, BIT(25)),
	                 MAD_OK);
	wait_on_two_vls();
	assert_int_equal(waited(3, OF_PORT) + waited(3, OF_FIRST_VL), 800 + 400);
}

static void a_vl_that_was_not_asked_for_stays_unread(void **state)
{
	wait_on_two_vls();
	assert_int_equal(waited(1, OF_PORT), 400);
	link_lose_lanes(&rig->fabric, host2, WIDTH_2X);
	assert_int_equal(waited(3, OF_PORT), 400);
	assert_int_equal(waited(3, OF_SECOND_VL), 400);
}

#define FLITS_PER_S 1.5625e9

/* host1 gets half of the link into host3, and has 1,283 flits in each packet. */
static void bubbles_come_with_each_packet_on_a_link_with_time_to_spare(void **state)
{
	const struct port *in = rig_port(rig, "switch1:2"), *out = rig_port(rig, "switch1:3");
	uint64_t bubbles;

	rig_send(rig, "host2", "host3", (struct flow_settings){ .sl = 1 });
	rig_send(rig, "host1", "host3", (struct flow_settings){ .sl = 1 });
	rig_advance(rig, NS_PER_S);
	bubbles = count(in, CTR_BUBBLES);
	assert_float_equal(bubbles, 8.0 * count(in, CTR_RCV_PACKETS), 0.001 * bubbles);
	assert_int_equal(count(in, CTR_VL_BUBBLES + 1), bubbles);
	assert_float_equal(count(host2, CTR_VL_WASTED_TIME + 1), bubbles / 2.0, 0.01 * bubbles);
	assert_in_range(count(host2, CTR_WASTED_TIME) + count(host2, CTR_WAITING_WITH_DATA),
	                bubbles - 2, bubbles + 2);
	assert_int_equal(count(out, CTR_WASTED_TIME) + count(out, CTR_WAITING_WITH_DATA), 0);

	/* The chip has counted them, but the driver does not report them. */
	assert_int_equal(waited(2, 8 + 11 * 8) + waited(2, 8 + 12 * 8) + waited(2, 216 + 9 * 8), 0);
}

static void a_slower_link_draws_packets_out(void **state)
{
	const struct port *host3 = rig_port(rig, "host3");

	link_lose_lanes(&rig->fabric, host2, WIDTH_1X);
	rig_send(rig, "host2", "host3", (struct flow_settings){});
	rig_advance(rig, NS_PER_S);
	assert_float_equal(count(host3, CTR_BUBBLES), 0.75 * FLITS_PER_S, 0.01 * FLITS_PER_S);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ACTIVE(counters_are_of_its_own_port),
		ACTIVE(the_summary_has_a_resolution),
		ACTIVE(management_needs_its_key),
		ACTIVE(masks_are_read_loosely),
		ACTIVE(clearing_errors_gives_an_empty_record),
		ACTIVE(a_report_is_an_unsupported_method),
		ACTIVE(infinibands_format_has_only_what_sysfs_needs),
		ACTIVE(only_the_first_reading_has_the_old_width),
		ACTIVE(a_vl_that_was_not_asked_for_stays_unread),
		ACTIVE(bubbles_come_with_each_packet_on_a_link_with_time_to_spare),
		ACTIVE(a_slower_link_draws_packets_out),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

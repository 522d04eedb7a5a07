/*
 * What no stock tool provokes in an hfi1 adapter, through crafted packets. The probe is host1, on
 * port 1 of a switch.
 */
#include "unit/rig.h"

#include <cmocka.h>

#include "model/link.h"
#include "model/opa.h"
#include "model/tables.h"
#include "wire/congestion.h"
#include "wire/pma.h"
#include "wire/port_info.h"

#define SELF   ""
#define SWITCH "\1"
#define HOST2  "\1\2"

#define ONE        BIT(24) /* port or block, in a modifier */
#define CONFIGURES BIT(9)

enum slot {
	APPLICATIONS,
	LIMITED,
	FULL
};

static struct rig *rig;
static struct port *host2;
static uint8_t mad[MAD_MAX_SIZE], data[MAD_MAX_SIZE - OPA_DIRECTED_DATA_OFFSET];

static int sma(const char *path, uint8_t method, uint16_t attribute, uint32_t modifier)
{
	return rig_smp(rig, path, method, attribute, modifier, data);
}

static struct port_info get(const char *path, uint32_t modifier)
{
	struct port_info info = {};

	assert_int_equal(sma(path, METHOD_GET, SM_ATTR_PORT_INFO, ONE | modifier), MAD_OK);
	opa_port_info.decode(data, &info);
	return info;
}

/* Changes some fields, as a manager does, and gives the status. */
#define CHANGE(path, modifier, ...)                                                                \
	({                                                                                         \
		struct port_info want = get(path, (modifier) & 0xff);                              \
		want.state = want.phys_state = 0;                                                  \
		__VA_ARGS__;                                                                       \
		opa_port_info.encode(&want, data);                                                 \
		sma(path, METHOD_SET, SM_ATTR_PORT_INFO, ONE | (modifier));                        \
	})

static int set_state(const char *path, uint32_t modifier, unsigned state, unsigned phys_state)
{
	opa_port_state_info.encode(&(struct port_info){ .state = state, .phys_state = phys_state },
	                           data);
	return sma(path, METHOD_SET, SM_ATTR_PORT_STATE, ONE | modifier);
}

/* A request to a port's own counters. */
static int pma(uint32_t lid, uint8_t method, uint16_t attribute, uint64_t ports, uint32_t select)
{
	mad_init(mad, CLASS_PERFORMANCE, MAD_OPA_VERSION, method, attribute, ONE);
	if (attribute == PMA_ATTR_PORT_STATUS) {
		mad[MAD_HEADER_SIZE] = ports;
		bits_put(mad + MAD_HEADER_SIZE, 32, 32, select);
	} else {
		bits_put(mad + MAD_HEADER_SIZE, 192, 64, ports);
		bits_put(mad + MAD_HEADER_SIZE, 256, 32, select);
	}
	return rig_ask(rig, lid, mad);
}

static uint32_t lid_of(const struct port *port)
{
	return port_end(&rig->fabric, port)->lid;
}

static uint64_t count(const struct port *port, enum counter counter)
{
	uint64_t values[CTR_COUNT];

	port_read_counters(&rig->fabric, port, nullptr, values);
	return values[counter];
}

static int start(void **is_active)
{
	rig = (*is_active ? rig_start_active : rig_start)("star:3", "hfi1");
	host2 = rig_port(rig, "host2");
	memset(data, 0, sizeof(data));
	return 0;
}

static int stop(void **state)
{
	rig_stop(rig);
	return 0;
}

static void port_info_is_for_one_port(void **state)
{
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_PORT_INFO, 0), MAD_INVALID_FIELD);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_PORT_INFO, 2 * ONE), MAD_INVALID_FIELD);
	assert_int_equal(get(HOST2, 7).local_port, 1);
	assert_false(get(HOST2, 0).opa.is_configured);
	assert_true(get(HOST2, CONFIGURES).opa.is_configured);
	assert_int_equal(set_state(SWITCH, 2, 0, PHYS_POLLING), MAD_OK);
	rig_advance(rig, NS_PER_S);
	assert_false(get(HOST2, 0).opa.is_configured);
}

static void the_m_key_is_hidden(void **state)
{
	rig->m_key = 77;
	assert_int_equal(CHANGE(HOST2, 0, want.m_key = 77, want.m_key_protection = 1), MAD_OK);
	assert_int_equal(get(HOST2, 0).m_key, 77);
	rig->m_key = 1;
	assert_int_equal(get(HOST2, 0).m_key, 0);
	assert_int_equal(CHANGE(HOST2, 0, want.lmc = 0), NO_REPLY);
	rig->m_key = 77;
	assert_int_equal(get(HOST2, 0).m_key_violations, 1);
	assert_int_equal(CHANGE(HOST2, 0, want.m_key_violations = 0), MAD_OK);
	assert_int_equal(get(HOST2, 0).m_key_violations, 0);
}

static void answers_have_the_drivers_marks(void **state)
{
	assert_int_equal(CHANGE(SELF, 0, want.client_reregister = true), MAD_OK);
	assert_true(bits_get(data, 376, 1));
	assert_false(get(SELF, 0).client_reregister);
	assert_int_equal(rig->probe.header.pkey_index, LIMITED);
}

static void bad_lids_are_refused(void **state)
{
	uint32_t lid = lid_of(host2);

	assert_int_equal(CHANGE(HOST2, 0, want.lid = BIT(24)), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 0, want.lid = 0xf00001), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 0, want.lid = 0, want.opa.high_limit = 9),
	                 MAD_INVALID_FIELD);
	assert_int_equal(get(HOST2, 0).lid, lid);
	assert_int_equal(get(HOST2, 0).opa.high_limit, 9);
}

static void widths_and_speeds(void **state)
{
	assert_int_equal(CHANGE(HOST2, 0, want.width_enabled = 2), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 0, want.width_enabled = 0), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 0, want.width_enabled = 0x10), MAD_INVALID_FIELD);
	assert_int_equal(get(HOST2, 0).width_enabled, 2);
	assert_int_equal(CHANGE(HOST2, 0, want.width_enabled = 0x0fff), MAD_OK);
	assert_int_equal(get(HOST2, 0).width_enabled, 0xf);

	assert_int_equal(CHANGE(HOST2, 0, want.opa.downgrade_enabled = 0), MAD_OK);
	assert_int_equal(get(HOST2, 0).opa.downgrade_enabled, 0);
	assert_int_equal(CHANGE(HOST2, 0, want.opa.downgrade_enabled = 0xffff), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 0, want.opa.downgrade_enabled = 1), MAD_OK);
	assert_int_equal(count(host2, CTR_LINK_DOWNED), 1);
	rig_advance(rig, NS_PER_S);

	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = 0), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = 1), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = want.speed_supported = 3), MAD_OK);
	assert_int_equal(get(HOST2, 0).speed_enabled, 3);
}

static void states_move_one_step_at_a_time(void **state)
{
	assert_int_equal(set_state(HOST2, 0, PORT_ARMED, 0), MAD_INVALID_FIELD);
	assert_int_equal(set_state(HOST2, CONFIGURES, PORT_ACTIVE, 0), MAD_INVALID_FIELD);
	assert_int_equal(set_state(HOST2, 0, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(set_state(HOST2, 0, PORT_ACTIVE, 0), MAD_INVALID_FIELD);
	assert_int_equal(set_state(SWITCH, CONFIGURES | 2, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(set_state(HOST2, 0, PORT_ACTIVE, 0), MAD_OK);
	assert_int_equal(set_state(HOST2, 0, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(set_state(HOST2, 0, PORT_INIT, 0), MAD_INVALID_FIELD);
	assert_int_equal(set_state(HOST2, 0, PORT_DOWN, 0), MAD_INVALID_FIELD);
	assert_int_equal(set_state(HOST2, 0, 0, PHYS_TRAINING), MAD_INVALID_FIELD);
	assert_int_equal(host2->state, PORT_ACTIVE);
}

static void the_reason_for_going_down_is_kept(void **state)
{
	assert_int_equal(set_state(HOST2, 0, 0, PHYS_POLLING), MAD_OK);
	rig_advance(rig, NS_PER_S);
	assert_int_equal(get(HOST2, 0).opa.down_reason, DOWN_FM_BOUNCE);
	assert_int_equal(get(SWITCH, 2).opa.neighbor_down_reason, DOWN_FM_BOUNCE);
	assert_int_equal(CHANGE(HOST2, 0, want.opa.down_reason = 0), MAD_OK);
	assert_int_equal(get(HOST2, 0).opa.down_reason, 0);

	assert_int_equal(set_state(HOST2, 0, 0, PHYS_DISABLED), NO_REPLY);
	assert_int_equal(opa_port(&rig->fabric, host2)->down_reason, DOWN_SMA_DISABLED);
	assert_int_equal(set_state(SELF, 0, 0, PHYS_DISABLED), MAD_OK);
}

static void pkeys_must_keep_the_limited_one(void **state)
{
	bytes_put(data, 6, 0x80010000ffff);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, ONE), MAD_INVALID_FIELD);
	assert_int_equal(bytes_get(data, 6), 0x00007fffffff);
	bytes_put(data, 6, 0x80010000ffff);
	assert_int_equal(sma(SWITCH, METHOD_SET, SM_ATTR_PKEY_TABLE, ONE), MAD_OK);
}

static void lanes_are_mapped_only_in_init(void **is_active)
{
	int expected = *is_active ? MAD_INVALID_FIELD : MAD_OK;

	for (int id = SM_ATTR_SC_TO_VL; id <= SM_ATTR_SC_TO_NEIGHBOR_VL; id++) {
		data[3] = 5;
		assert_int_equal(sma(HOST2, METHOD_SET, id, ONE), expected);
		assert_int_equal(data[3], *is_active ? 3 : 5);
		assert_int_equal(sma(HOST2, METHOD_GET, id, 2 * ONE), MAD_INVALID_FIELD);
	}
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_SC_TO_VL, ONE | BIT(12)),
	                 MAD_INVALID_FIELD);
}

static void buffers_and_arbitration(void **state)
{
	bytes_put(data, 8, 0x0000010000200100);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_OK);
	bytes_put(data, 8, 0x0000080008000100);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_INVALID_FIELD);
	assert_int_equal(bytes_get(data, 8), 0x0000010000200100);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_BUFFER_CONTROL, 0), MAD_INVALID_FIELD);

	for (uint32_t section = 0; section < 5; section++) {
		uint32_t modifier = ONE | section << 16;

		assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_VL_ARBITRATION_TABLE, modifier),
		                 section < 4 ? MAD_OK : MAD_INVALID_FIELD);
		assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_VL_ARBITRATION_TABLE, modifier),
		                 section < 2   ? MAD_OK
		                 : section < 4 ? MAD_UNSUPPORTED
		                               : MAD_INVALID_FIELD);
	}
}

static void the_congestion_table_holds_its_limit(void **state)
{
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_CONGESTION_TABLE, 0), MAD_INVALID_FIELD);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_CONGESTION_TABLE, 2 * ONE | 30),
	                 MAD_INVALID_FIELD);
	bytes_put(data, 4, 0x00400007);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_CONGESTION_TABLE, ONE), MAD_INVALID_FIELD);
	bytes_put(data, 4, 0x00400007);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_CONGESTION_TABLE, 2 * ONE), MAD_OK);
	assert_int_equal(bytes_get(data, 4), 0x00400007);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_ADAPTER_CONGESTION, 0), MAD_OK);
	assert_int_equal(bits_get(data, 32, 16), 1);
}

static void the_congestion_log_counts_until_it_is_read(void **state)
{
	port_count(&rig->fabric, host2, CTR_CONGESTION_EVENTS, 3);
	for (int expected = 3; expected >= 0; expected -= 3) {
		struct cc_log log;

		assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_ADAPTER_CONGESTION_LOG, 0), MAD_OK);
		opa_cc_adapter_log.decode(data, &log);
		assert_int_equal(log.count, expected);
	}
}

static void an_aggregate_ends_at_its_first_failure(void **state)
{
	static const uint64_t segments[] = { 0x0087000101000000, 0, 0x0087000100000000, 0,
		                             0x0087000101000000, 0 };

	for (unsigned on_switch = 0; on_switch < 2; on_switch++) {
		for (unsigned i = 0; i < ARRAY_SIZE(segments); i++)
			bytes_put(data + 8 * i, 8, segments[i]);
		assert_int_equal(sma(on_switch ? SWITCH : HOST2, METHOD_GET, SM_ATTR_AGGREGATE, 3),
		                 MAD_INVALID_FIELD);
		assert_int_equal(bits_get(data + 8, 28, 4), PORT_INIT);
		assert_int_equal(bits_get(data + 16, 16, 1), on_switch);
		assert_int_equal(rig->probe.length, OPA_DIRECTED_DATA_OFFSET + 32);
	}
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_AGGREGATE, 118), MAD_INVALID_FIELD);
}

static void counters_are_of_its_own_port(void **state)
{
	uint32_t lid = lid_of(host2);

	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 0, 0x80ff), MAD_OK);
	assert_int_equal(rig->probe.length, MAD_HEADER_SIZE + 216 + 9 * 112);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 2, 0), MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0x100), MAD_INVALID_FIELD);
	assert_int_equal(pma(lid, METHOD_GET, PMA_ATTR_DATA_COUNTERS, 6, 0), MAD_INVALID_FIELD);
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

static void waiting_goes_by_the_width_at_the_last_reading(void **state)
{
	const uint8_t *wait = mad + MAD_HEADER_SIZE + 56;

	link_lose_lanes(&rig->fabric, host2, WIDTH_2X);
	for (unsigned reading = 0; reading < 2; reading++) {
		port_count(&rig->fabric, host2, CTR_WAIT_CYCLES, 100);
		assert_int_equal(pma(lid_of(host2), METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0),
		                 MAD_OK);
		assert_int_equal(bytes_get(wait, 8), reading ? 200 + 400 : 200);
	}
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

/* Why a port refuses this packet, or DROP_REASON_COUNT. */
static enum drop_reason refusal(uint8_t class, uint8_t method, unsigned sc, struct packet packet)
{
	static struct walk walk;

	mad_init(mad, class, MAD_OPA_VERSION, method, 0, 0);
	packet.payload = mad;
	packet.source_qp = packet.destination_qp = !class_is_smp(class);
	packet.pkey = packet.pkey ?: PKEY_FULL_MANAGER;
	walk_start(&walk, &rig->fabric, host2);
	walk.looped = false;
	walk.tag = sc;
	return omni_path_layer.admits(&walk, &packet) ? DROP_REASON_COUNT : walk.drop.reason;
}

static void datagrams_are_screened(void **state)
{
#define REFUSES(reason, class, method, sc, ...)                                                    \
	assert_int_equal(refusal(CLASS_##class, METHOD_##method, sc,                               \
	                         (struct packet){ .layer = LINK_OMNI_PATH, __VA_ARGS__ }),         \
	                 DROP_##reason)
	REFUSES(REASON_COUNT, SA, GET, 0, .length = MAD_MAX_SIZE);
	REFUSES(MALFORMED, SA, GET, 0, .length = MAD_MAX_SIZE + 8);
	REFUSES(WRONG_SC, SA, GET, SC_MANAGEMENT);
	REFUSES(UNKNOWN_PKEY, SA, GET, 0, .pkey = 0x8002);
	REFUSES(PERMISSIVE, SM, GET, SC_MANAGEMENT, .slid = LID_PERMISSIVE);
	REFUSES(REASON_COUNT, SM_DIRECTED, GET, SC_MANAGEMENT, .slid = LID_PERMISSIVE);
	REFUSES(WRONG_QP, SM, TRAP, SC_MANAGEMENT);
	REFUSES(NOT_MANAGER, SM, TRAP_REPRESS, SC_MANAGEMENT, .pkey = PKEY_LIMITED_MANAGER);
	REFUSES(REASON_COUNT, SM, GET_RESPONSE, SC_MANAGEMENT, .pkey = PKEY_LIMITED_MANAGER);
}

static void the_permissive_lid_loops_back(void **state)
{
	uint64_t before = count(rig->probe.file.port, CTR_XMIT_PACKETS);

	assert_int_equal(pma(LID_PERMISSIVE, METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0), MAD_OK);
	assert_int_equal(pma(lid_of(rig->probe.file.port), METHOD_GET, PMA_ATTR_PORT_STATUS, 1, 0),
	                 MAD_OK);
	assert_int_equal(count(rig->probe.file.port, CTR_XMIT_PACKETS), before);
}

static void traps_reach_a_long_lid_until_repressed(void **state)
{
	const struct port *host1 = rig->probe.file.port;
	struct probe *probe = &rig->probe;
	unsigned before;

	rig->manager = manager_start(&rig->sim, 0x10000, &(struct error){ "" });
	mad_file_register(&probe->file,
	                  &(struct ib_user_mad_reg_req2){ .mgmt_class = CLASS_SM,
	                                                  .mgmt_class_version = MAD_OPA_VERSION,
	                                                  .method_mask = { BIT(METHOD_TRAP) } });
	port_end(&rig->fabric, host1)->capabilities |= CAP_IS_SM;
	assert_int_equal(CHANGE(HOST2, 0, want.sm_lid = lid_of(host1), want.subnet_timeout = 16),
	                 MAD_OK);
	before = probe->count;
	fabric_emit(&rig->fabric, host2, EVENT_CAPABILITY_CHANGE);
	rig_advance(rig, 300 * NS_PER_MS);
	assert_int_equal(probe->count, before + 2);
	assert_int_equal(probe->header.pkey_index, LIMITED);
	assert_int_equal(gid_get(probe->header.gid).guid, GID_HOLDS_LID | lid_of(host2));

	memcpy(mad, probe->mad, sizeof(mad));
	mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	rig_tell(rig, lid_of(host2), mad, 0);
	rig_advance(rig, NS_PER_S);
	assert_int_equal(probe->count, before + 2);
}

#define IN_INIT(test) cmocka_unit_test_setup_teardown(test, start, stop)
#define ACTIVE(test)  cmocka_unit_test_prestate_setup_teardown(test, start, stop, &rig)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_INIT(port_info_is_for_one_port),
		ACTIVE(the_m_key_is_hidden),
		ACTIVE(answers_have_the_drivers_marks),
		ACTIVE(bad_lids_are_refused),
		IN_INIT(widths_and_speeds),
		IN_INIT(states_move_one_step_at_a_time),
		IN_INIT(the_reason_for_going_down_is_kept),
		IN_INIT(pkeys_must_keep_the_limited_one),
		IN_INIT(lanes_are_mapped_only_in_init),
		ACTIVE(lanes_are_mapped_only_in_init),
		IN_INIT(buffers_and_arbitration),
		IN_INIT(the_congestion_table_holds_its_limit),
		IN_INIT(the_congestion_log_counts_until_it_is_read),
		IN_INIT(an_aggregate_ends_at_its_first_failure),
		ACTIVE(counters_are_of_its_own_port),
		ACTIVE(the_summary_has_a_resolution),
		ACTIVE(waiting_goes_by_the_width_at_the_last_reading),
		ACTIVE(management_needs_its_key),
		ACTIVE(datagrams_are_screened),
		ACTIVE(the_permissive_lid_loops_back),
		IN_INIT(traps_reach_a_long_lid_until_repressed),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

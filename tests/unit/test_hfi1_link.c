/* What hfi1 needs before its link carries data, and what it keeps when the link restarts. */
#include "unit/hfi1.h"

#include "model/extras.h"

static void the_credits_must_match_the_mtus_before_arming(void **state)
{
	assert_int_equal(set_state(HOST2, CONFIGURES, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(host2->state, PORT_INIT);
	assert_int_equal(get(HOST2, 0).operational_vls, 0);
	assert_int_equal(get(HOST2, 0).subnet_timeout, 0);

	give_credits(2);
	assert_int_equal(get(HOST2, 0).operational_vls, 2);
	assert_int_equal(set_state(HOST2, 0, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(host2->state, PORT_INIT);

	assert_int_equal(CHANGE(HOST2, 0, bytes_put(want.opa.mtus, 4, 0x35000000)), MAD_OK);
	assert_int_equal(set_state(HOST2, 0, PORT_ARMED, 0), MAD_OK);
	assert_int_equal(host2->state, PORT_ARMED);
	assert_int_equal(host2->neighbor_mtu, MTU_4096);
}

static void the_built_in_manager_gives_credits_after_each_bounce(void **state)
{
	bounce();
	assert_int_equal(host2->state, PORT_ACTIVE);
	assert_int_equal(get(HOST2, 0).operational_vls, OPA_DATA_VLS);
}

static void some_settings_end_with_the_link(void **state)
{
	static const uint8_t reasons[][2] = { { 2, 2 }, { 8, INIT_REASON_LINK_UP } };

	for (unsigned i = 0; i < ARRAY_SIZE(reasons); i++) {
		struct port_info info;

		give_credits(8);
		assert_int_equal(CHANGE(HOST2, 0, want.opa.trap_qp = 9, want.opa.sa_qp = 7,
		                        want.opa.downgrade_enabled = 8,
		                        want.opa.init_reason = reasons[i][0]),
		                 MAD_OK);
		bounce();
		info = get(HOST2, 0);
		assert_int_equal(info.opa.trap_qp, 0);
		assert_int_equal(info.opa.sa_qp, 1);
		assert_int_equal(info.opa.downgrade_enabled, 0xf);
		assert_int_equal(info.opa.init_reason, reasons[i][1]);
		assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_OK);
		assert_int_equal(bytes_get(data, 8), 0);
		assert_int_equal(bytes_get(data + 4 * (1 + 15), 2), info.opa.vl15_credits);
	}
}

static void a_pulled_cable_takes_the_full_key_but_not_the_speed(void **state)
{
	struct port *own = rig_port(rig, "host1");
	struct port_info info;

	link_set_plugged(&rig->fabric, own, false);
	assert_int_equal(pkey_table(&rig->fabric, own)[FULL], 0);
	rig->pkey_index = LIMITED;
	info = get(SELF, 0);
	assert_int_equal(info.opa.down_reason, DOWN_NEIGHBOR_UNKNOWN);
	assert_int_equal(info.opa.neighbor_down_reason, 0);
	assert_int_equal(info.speed_active, 2);
	assert_int_equal(info.width_active, 0);
	assert_int_equal(set_state(SELF, 0, 0, PHYS_DISABLED), MAD_OK);
	assert_int_equal(get(SELF, 0).opa.offline_reason, 2);

	link_set_plugged(&rig->fabric, own, true);
	assert_int_equal(set_state(SELF, 0, 0, PHYS_POLLING), MAD_OK);
	rig_advance(rig, NS_PER_S);
	assert_int_equal(pkey_table(&rig->fabric, own)[FULL], PKEY_FULL_MANAGER);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_INIT(the_credits_must_match_the_mtus_before_arming),
		ACTIVE(the_built_in_manager_gives_credits_after_each_bounce),
		IN_INIT(some_settings_end_with_the_link),
		IN_INIT(a_pulled_cable_takes_the_full_key_but_not_the_speed),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

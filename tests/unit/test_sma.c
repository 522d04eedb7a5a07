/* The subnet management agent, through packets. The probe is host1, on port 1 of a switch. */
#include "unit/rig.h"

#include <cmocka.h>

#include "model/link.h"
#include "wire/node_info.h"
#include "wire/notice.h"
#include "wire/port_info.h"

#define SELF   ""
#define SWITCH "\1"
#define HOST2  "\1\2"

static struct rig *rig;
static uint8_t data[SMP_DATA_SIZE];

static struct port_info get(const char *path, unsigned port)
{
	struct port_info info = {};

	assert_int_equal(rig_smp(rig, path, METHOD_GET, SM_ATTR_PORT_INFO, port, data), MAD_OK);
	ib_port_info.decode(data, &info);
	return info;
}

static int set(const char *path, unsigned port, const struct port_info *info)
{
	memset(data, 0, sizeof(data));
	ib_port_info.encode(info, data);
	return rig_smp(rig, path, METHOD_SET, SM_ATTR_PORT_INFO, port, data);
}

/* Changes some fields, as a manager does, and gives the status. */
#define CHANGE(path, port, ...)                                                                    \
	({                                                                                         \
		struct port_info want = get(path, port);                                           \
		want.state = want.phys_state = 0;                                                  \
		__VA_ARGS__;                                                                       \
		set(path, port, &want);                                                            \
	})

static void activate(const char *path, unsigned port)
{
	assert_int_equal(CHANGE(path, port, want.state = PORT_ARMED), MAD_OK);
	assert_int_equal(CHANGE(path, port, want.state = PORT_ACTIVE), MAD_OK);
}

/* host1 has LID 1 and is the manager; host2 has LID 2 and the switch LID 3. Ports stay in Init. */
static int start(void **device)
{
	rig = rig_start("star:3", *device);
	assert_int_equal(CHANGE(SELF, 1, want.lid = want.sm_lid = 1), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 1, want.lid = 2, want.sm_lid = 1), MAD_OK);
	assert_int_equal(CHANGE(SWITCH, 0, want.lid = 3, want.sm_lid = 1), MAD_OK);
	memcpy(memset(data, 0xff, sizeof(data)), (uint8_t[]){ 0xff, 1, 2, 0 }, 4);
	assert_int_equal(rig_smp(rig, SWITCH, METHOD_SET, SM_ATTR_LINEAR_TABLE, 0, data), MAD_OK);
	ib_switch_info.encode(&(struct switch_info){ .linear_top = 3 }, data);
	return rig_smp(rig, SWITCH, METHOD_SET, SM_ATTR_SWITCH_INFO, 0, data);
}

static int stop(void **state)
{
	rig_stop(rig);
	return 0;
}

static void valid_fields_apply_beside_a_bad_one(void **state)
{
	assert_int_equal(CHANGE(HOST2, 1, want.lid = 0, want.vl_high_limit = 9), MAD_INVALID_FIELD);
	assert_int_equal(get(HOST2, 1).lid, 2);
	assert_int_equal(get(HOST2, 1).vl_high_limit, 9);

	assert_int_equal(CHANGE(HOST2, 1, want.sm_lid = 0xc000), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 1, want.neighbor_mtu = 6), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 1, want.operational_vls = VL_0_TO_14), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 1, want.link_down_default = 3), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 1, want.width_enabled = 8), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 1, want.state = PORT_INIT), MAD_INVALID_FIELD);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_PORT_INFO, 2, data),
	                 MAD_INVALID_FIELD);
}

static void thresholds_are_stored(void **state)
{
	CHANGE(HOST2, 0, want.overrun_threshold = 3, want.phy_error_threshold = 12);
	assert_int_equal(get(HOST2, 0).overrun_threshold, 3);
	assert_int_equal(get(HOST2, 0).phy_error_threshold, 12);
}

static void states_come_in_order(void **device)
{
	assert_int_equal(CHANGE(HOST2, 1, want.state = PORT_ACTIVE),
	                 *device ? MAD_OK : MAD_INVALID_FIELD);
	assert_int_equal(get(HOST2, 1).state, PORT_INIT);
	activate(HOST2, 1);
	assert_int_equal(get(HOST2, 1).state, PORT_ACTIVE);
}

static void a_link_trains_to_what_is_enabled(void **state)
{
	CHANGE(SWITCH, 2, want.width_enabled = 1, want.state = PORT_DOWN);
	assert_int_equal(get(SWITCH, 2).phys_state, PHYS_POLLING);
	rig_advance(rig, 10 * NS_PER_MS);
	assert_int_equal(get(SWITCH, 2).phys_state, PHYS_TRAINING);
	rig_advance(rig, 10 * NS_PER_MS);
	assert_int_equal(get(HOST2, 1).state, PORT_INIT);
	assert_int_equal(get(HOST2, 1).width_active, 1);

	CHANGE(SWITCH, 2, want.width_enabled = 0);
	assert_int_equal(get(SWITCH, 2).width_enabled, 1);
	CHANGE(SWITCH, 2, want.width_enabled = 0xff);
	assert_int_equal(get(SWITCH, 2).width_enabled, get(SWITCH, 2).width_supported);
}

static void ends_with_nothing_in_common_keep_polling(void **state)
{
	CHANGE(HOST2, 1, want.width_enabled = 2);
	CHANGE(SWITCH, 2, want.width_enabled = 1, want.state = PORT_DOWN);
	rig_advance(rig, NS_PER_S);
	assert_int_equal(get(SWITCH, 2).phys_state, PHYS_POLLING);
}

static void only_a_local_disable_is_answered(void **state)
{
	assert_int_equal(CHANGE(HOST2, 1, want.phys_state = PHYS_DISABLED), NO_REPLY);
	assert_int_equal(CHANGE(SELF, 1, want.phys_state = PHYS_DISABLED), MAD_OK);
	assert_int_equal(get(SELF, 1).phys_state, PHYS_DISABLED);
}

static void an_m_key_guards_until_its_lease_ends(void **state)
{
	CHANGE(HOST2, 1, want.m_key = 7, want.m_key_protection = 2, want.m_key_lease_s = 10);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_NODE_INFO, 0, data), NO_REPLY);
	rig_advance(rig, 9 * NS_PER_S);
	rig->m_key = 7;
	assert_int_equal(get(HOST2, 1).m_key_violations, 1);
	rig_advance(rig, 9 * NS_PER_S);
	rig->m_key = 0;
	assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_NODE_INFO, 0, data), NO_REPLY);
	rig_advance(rig, 10 * NS_PER_S);
	assert_int_equal(get(HOST2, 1).m_key_protection, 0);
	assert_int_equal(CHANGE(HOST2, 1, want.sm_sl = 1), NO_REPLY);

	rig->m_key = 7;
	CHANGE(HOST2, 1, want.m_key_violations = 0);
	assert_int_equal(get(HOST2, 1).m_key_violations, 0);
}

static void the_first_guid_cannot_be_changed(void **state)
{
	memset(data, 0x11, sizeof(data));
	assert_int_equal(rig_smp(rig, HOST2, METHOD_SET, SM_ATTR_GUID_INFO, 0, data), MAD_OK);
	assert_int_equal(bits_get(data, 0, 64),
	                 port_end(&rig->fabric, rig_port(rig, "host2"))->guid);
	assert_int_equal(bits_get(data, 64, 64), 0x1111111111111111);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_GUID_INFO, 1, data),
	                 MAD_INVALID_FIELD);
}

static void qib_holds_one_membership_of_a_key(void **state)
{
	bits_put(data, 0, 64, 0xffff800100018001);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, 0, data), MAD_OK);
	assert_int_equal(bits_get(data, 0, 64), 0xffff800100008001);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_PKEY_TABLE, 1, data),
	                 MAD_INVALID_FIELD);
}

struct event_count {
	struct observer observer;
	unsigned count;
};

static void count_events(struct observer *observer, const struct port *, enum port_event event)
{
	container_of(observer, struct event_count, observer)->count +=
		event == EVENT_GID_CHANGE || event == EVENT_PKEY_CHANGE;
}

static void qib_tells_of_no_gid_and_no_default_key(void **device)
{
	struct event_count events = { { count_events } };

	fabric_observe(&rig->fabric, &events.observer);
	assert_int_equal(CHANGE(HOST2, 1, want.gid_prefix = 5), MAD_OK);
	memset(data, 0x11, sizeof(data));
	assert_int_equal(rig_smp(rig, HOST2, METHOD_SET, SM_ATTR_GUID_INFO, 0, data), MAD_OK);
	bits_put(memset(data, 0, sizeof(data)), 0, 16, 0x7fff);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, 0, data), MAD_OK);
	assert_int_equal(events.count, *device ? 0 : 3);
	bits_put(data, 16, 16, 0x8001);
	assert_int_equal(rig_smp(rig, HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, 0, data), MAD_OK);
	assert_int_equal(events.count, *device ? 1 : 4);
	fabric_unobserve(&rig->fabric, &events.observer);
}

static void arbitration_has_a_low_and_a_high_block(void **state)
{
	for (unsigned block = 0; block <= 4; block++)
		assert_int_equal(rig_smp(rig, HOST2, METHOD_GET, SM_ATTR_VL_ARBITRATION_TABLE,
		                         block << 16, data),
		                 block % 2 ? MAD_OK : MAD_INVALID_FIELD);
}

static void qib_stores_its_packet_gap_in_silence(void **state)
{
	uint8_t smp[MAD_IB_SIZE];

	mad_init(smp, CLASS_SM, SMP_CLASS_VERSION, METHOD_SEND, SM_ATTR_QIB_PACKET_GAP, 0);
	mad_set_status(smp, SMP_RETURNING);
	smp[SMP_DATA_OFFSET] = 17;
	assert_int_equal(rig_ask(rig, 2, smp), NO_REPLY);
	assert_int_equal(port_end(&rig->fabric, rig_port(rig, "host2"))->switch_port_number, 17);
}

static void listen_for_traps(struct probe *manager)
{
	probe_open(manager, rig, rig->probe.file.port);
	assert_true(mad_file_register(&manager->file,
	                              &(struct ib_user_mad_reg_req2){
					      .mgmt_class = CLASS_SM,
					      .mgmt_class_version = 1,
					      .method_mask = { BIT(METHOD_TRAP) } }) > 0);
}

static unsigned trap_number(const struct probe *manager)
{
	struct notice notice = {};

	ib_notice.decode(manager->mad + SMP_DATA_OFFSET, &notice);
	return notice.trap;
}

static void a_switch_repeats_a_trap_until_it_is_repressed(void **state)
{
	struct umad_write repress = { .header.lid = htobe16(3), .length = MAD_IB_SIZE };
	struct probe manager;

	listen_for_traps(&manager);
	link_set_plugged(&rig->fabric, rig_port(rig, "host3"), false);
	rig_advance(rig, 3 * NS_PER_S);
	assert_int_equal(manager.count, 3);
	assert_int_equal(trap_number(&manager), TRAP_LINK_STATE);

	manager.mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	repress.mad = manager.mad;
	assert_int_equal(mad_file_write(&manager.file, &repress), 0);
	rig_advance(rig, 60 * NS_PER_S);
	assert_int_equal(manager.count, 3);
	mad_file_close(&manager.file);
}

static void an_active_adapter_sends_one_trap_in_a_subnet_timeout(void **state)
{
	struct node *node = port_node(&rig->fabric, rig_port(rig, "host2"));
	struct probe manager;

	listen_for_traps(&manager);
	node_set_description(&rig->fabric, node, "a", 1);
	activate(HOST2, 1);
	assert_int_equal(manager.count, 0);
	for (unsigned i = 0; i < 15; i++) {
		node_set_description(&rig->fabric, node, "b", 1);
		rig_advance(rig, NS_PER_S / 10);
	}
	assert_int_equal(manager.count, 2);
	assert_int_equal(trap_number(&manager), TRAP_LOCAL_CHANGE);
	mad_file_close(&manager.file);
}

#define TEST(name, device) cmocka_unit_test_prestate_setup_teardown(name, start, stop, device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(valid_fields_apply_beside_a_bad_one, nullptr),
		TEST(valid_fields_apply_beside_a_bad_one, "qib"),
		TEST(thresholds_are_stored, "qib"),
		TEST(states_come_in_order, nullptr),
		TEST(states_come_in_order, "qib"),
		TEST(a_link_trains_to_what_is_enabled, nullptr),
		TEST(ends_with_nothing_in_common_keep_polling, nullptr),
		TEST(only_a_local_disable_is_answered, "qib"),
		TEST(an_m_key_guards_until_its_lease_ends, nullptr),
		TEST(the_first_guid_cannot_be_changed, "qib"),
		TEST(qib_holds_one_membership_of_a_key, "qib"),
		TEST(qib_tells_of_no_gid_and_no_default_key, "qib"),
		TEST(qib_tells_of_no_gid_and_no_default_key, nullptr),
		TEST(arbitration_has_a_low_and_a_high_block, "qib"),
		TEST(qib_stores_its_packet_gap_in_silence, "qib"),
		TEST(a_switch_repeats_a_trap_until_it_is_repressed, nullptr),
		TEST(an_active_adapter_sends_one_trap_in_a_subnet_timeout, nullptr),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

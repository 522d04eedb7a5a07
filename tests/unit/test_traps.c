/* What adapters' traps say, and when they go. host1 is the manager, and hears host2. */
#include "unit/rig.h"

#include <cmocka.h>

#include "host/mad/transport.h"
#include "model/link.h"
#include "model/tables.h"
#include "wire/notice.h"

#define TIMEOUT_NS (UINT64_C(4096) << 18)

static struct rig *rig;
static struct port *host2;
static struct probe manager;
static bool is_opa;

static int start(void **device)
{
	rig = rig_start_active("Ca 1 \"host1\"\n[1] \"switch\"[1]\n"
	                       "Ca 2 \"host2\"\n[1] \"switch\"[2]\n[2] \"switch\"[3]\n"
	                       "Switch 8 \"switch\"\n",
	                       *device);
	host2 = rig_port(rig, "host2:1");
	is_opa = port_layer(host2)->dialect == DIALECT_OPA;
	probe_open(&manager, rig, rig->probe.file.port);
	port_end(&rig->fabric, manager.file.port)->capabilities |= CAP_IS_SM;
	/* A real hfi1 has one port, so its second gets no manager to report to. */
	port_set_manager(&rig->fabric, host2, port_end(&rig->fabric, manager.file.port)->lid, 0);
	port_set_manager(&rig->fabric, host2 + 1,
	                 is_opa ? 0 : port_end(&rig->fabric, manager.file.port)->lid, 0);
	return mad_file_register(&manager.file,
	                         &(struct ib_user_mad_reg_req2){
					 .mgmt_class = CLASS_SM,
					 .mgmt_class_version =
						 dialects[port_layer(host2)->dialect].smp_version,
					 .method_mask = { BIT(METHOD_TRAP) } }) < 0;
}

static int stop(void **state)
{
	mad_file_close(&manager.file);
	rig_stop(rig);
	return 0;
}

/* It reads a field of the last notice, which lies at one of these bits in each dialect. */
static uint64_t field(unsigned in_ib, unsigned in_opa, unsigned width)
{
	return bits_get(manager.mad + smp_data_offset(manager.mad), is_opa ? in_opa : in_ib, width);
}

static unsigned trap_number(void)
{
	return field(32, 32, 16);
}

static bool is_driver(void)
{
	return node_has(port_node(&rig->fabric, host2), TRAIT_HOST_AGENTS);
}

static void repress(void)
{
	manager.mad[MAD_METHOD] = METHOD_TRAP_REPRESS;
	mad_set_key(manager.mad, port_end(&rig->fabric, host2)->m_key.key);
	assert_true(rig_tell(rig, port_end(&rig->fabric, host2)->lid, manager.mad, 0));
}

static void try_key(const char *path, uint64_t key, uint32_t modifier)
{
	uint8_t data[MAD_MAX_SIZE] = {};

	port_end(&rig->fabric, host2)->m_key.key = 1000;
	rig->m_key = key;
	assert_int_equal(rig_smp(rig, path, METHOD_SET, SM_ATTR_PORT_INFO, modifier, data),
	                 NO_REPLY);
}

static void describe(void)
{
	node_set_description(&rig->fabric, port_node(&rig->fabric, host2), "new", 3);
	rig_advance(rig, 0);
}

static void a_driver_names_itself_for_a_bad_m_key(void **state)
{
	try_key("\1\2", 7, 0);
	assert_int_equal(trap_number(), TRAP_BAD_M_KEY);
	assert_int_equal(field(96, 272, 16),
	                 is_driver() ? port_end(&rig->fabric, host2)->lid : 0xffff);
	assert_int_equal(field(264, 328, 8), 0x80 | 2);
	assert_int_equal(field(272, 448, 24), is_driver() ? 0x000100 : 0x000101);
}

static void a_return_path_of_30_hops_fits(void **state)
{
	uint8_t smp[MAD_MAX_SIZE] = {};

	for (unsigned hops = 30; hops <= 31; hops++) {
		mad_init(smp, CLASS_SM_DIRECTED, is_opa ? MAD_OPA_VERSION : 1, METHOD_SET, 0, 0);
		smp[7] = hops;
		mad_service_drop(&rig->sim.service, (struct drop){ DROP_BAD_M_KEY, host2 },
		                 &(struct packet){ .payload = smp });
		rig_advance(rig, 0);
		assert_int_equal(field(264, 328, 8), hops == 30 ? 0x80 | 30 : 0xc0 | 30);
		repress();
		rig_advance(rig, 2 * TIMEOUT_NS);
	}
}

static void a_driver_gives_no_mask_with_a_new_description(void **state)
{
	describe();
	assert_int_equal(trap_number(), TRAP_LOCAL_CHANGE);
	assert_int_equal(field(160, 352, 16), NOTICE_DESCRIPTION_CHANGED);
	assert_int_equal(!field(128, 288, 32) && !field(176, 336, 16), is_driver());
}

/* It sends host2 a datagram with a GRH, for its QP1 or for a program. */
static void send_datagram(uint32_t qp, uint16_t pkey, uint32_t qkey)
{
	const struct end_port *end = port_end(&rig->fabric, host2);
	uint8_t mad[MAD_IB_SIZE];

	mad_init(mad, CLASS_PERFORMANCE, 1, METHOD_GET, 0, 0);
	mad_service_send(&rig->sim.service, manager.file.port,
	                 &(struct packet){ mad, sizeof(mad), 1, end->lid, 9, qp, qkey, pkey,
	                                   .layer = host2->layer, .has_grh = true,
	                                   .grh = { { 1, 2 }, { end->gid_prefix, end->guid } } });
	rig_advance(rig, 0);
}

static void a_driver_gives_no_gids_with_a_bad_pkey(void **state)
{
	send_datagram(9, 0x8005, 0);
	assert_int_equal(trap_number(), TRAP_BAD_PKEY);
	assert_int_equal(field(128, 320, 32), 0x8005);
	assert_int_equal(field(288, 448, 64), is_driver() ? 0 : 2);
}

static void a_driver_ignores_a_bad_qkey(void **state)
{
	send_datagram(QP_GSI, PKEY_DEFAULT, 5);
	assert_int_equal(manager.count, !is_driver());
	assert_int_equal(port_counter(&rig->fabric, host2, CTR_QKEY_VIOLATIONS), !is_driver());
}

static void qib_counts_a_bad_key_at_both_ports(void **state)
{
	struct key_guard *other = &port_end(&rig->fabric, host2 + 1)->m_key;

	other->key = 2000;
	try_key("\1\2", 7, 2);
	assert_int_equal(other->violations, is_driver());
	assert_int_equal(manager.count, 1 + is_driver());
	try_key("\1\2", 2000, 2);
	assert_int_equal(other->violations, is_driver());
	assert_int_equal(port_end(&rig->fabric, host2)->m_key.violations, 2);
}

static void each_port_tells_of_a_new_description(void **state)
{
	describe();
	assert_int_equal(manager.count, 2);
}

static void a_driver_has_no_trap_for_link_errors(void **state)
{
	fabric_emit(&rig->fabric, host2, EVENT_INTEGRITY_THRESHOLD);
	rig_advance(rig, 0);
	assert_int_equal(manager.count, !is_driver());
}

static void hfi1_sends_one_from_its_queues_in_each_timeout(void **state)
{
	describe();
	for (uint64_t key = 1; key <= 3; key++)
		try_key("\1\2", key, 0);
	assert_int_equal(manager.count, 1);

	/* Security comes first, and each is repeated until it is repressed. */
	for (uint64_t key = 1; key <= 3; key++) {
		uint64_t tid;

		rig_advance(rig, TIMEOUT_NS);
		tid = mad_tid(manager.mad);
		rig_advance(rig, TIMEOUT_NS);
		assert_int_equal(field(0, 384, 64), key);
		assert_int_equal(mad_tid(manager.mad), tid);
		repress();
	}
	rig_advance(rig, TIMEOUT_NS);
	assert_int_equal(trap_number(), TRAP_LOCAL_CHANGE);
	repress();
	rig_advance(rig, 10 * TIMEOUT_NS);
	assert_int_equal(manager.count, 8);
}

static void a_queue_holds_100(void **state)
{
	for (unsigned i = 0; i < 120; i++)
		describe();
	for (unsigned i = 0; i < 120; i++) {
		repress();
		rig_advance(rig, TIMEOUT_NS);
	}
	assert_int_equal(manager.count, 100);
}

static void the_queues_are_emptied_while_the_port_is_down(void **state)
{
	describe();
	link_set_plugged(&rig->fabric, host2, false);
	rig_advance(rig, TIMEOUT_NS);
	link_set_plugged(&rig->fabric, host2, true);
	rig_advance(rig, NS_PER_S / 2);
	port_set_manager(&rig->fabric, host2, port_end(&rig->fabric, manager.file.port)->lid, 0);
	rig_advance(rig, 10 * TIMEOUT_NS);
	assert_int_equal(host2->state, PORT_ACTIVE);
	assert_int_equal(manager.count, 1);
}

static uint32_t passed_to;

static void note_queue_pair(struct mad_service *, const struct walk *, const struct packet *packet)
{
	passed_to = packet->destination_qp;
}

static void a_trap_goes_to_the_queue_pair_in_port_info(void **state)
{
	rig->sim.service.pass_on = note_queue_pair;
	opa_port_edit(&rig->fabric, host2)->trap_qp = 77;
	describe();
	assert_int_equal(passed_to, 77);
	assert_int_equal(manager.count, 0);
}

#define TEST(name, device) cmocka_unit_test_prestate_setup_teardown(name, start, stop, device)
#define ON_EACH(name)      TEST(name, "mlx5"), TEST(name, "qib"), TEST(name, "hfi1")

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_EACH(a_driver_names_itself_for_a_bad_m_key),
		TEST(a_return_path_of_30_hops_fits, "qib"),
		TEST(a_return_path_of_30_hops_fits, "hfi1"),
		ON_EACH(a_driver_gives_no_mask_with_a_new_description),
		ON_EACH(a_driver_gives_no_gids_with_a_bad_pkey),
		ON_EACH(a_driver_ignores_a_bad_qkey),
		TEST(qib_counts_a_bad_key_at_both_ports, "qib"),
		TEST(qib_counts_a_bad_key_at_both_ports, "mlx5"),
		TEST(hfi1_sends_one_from_its_queues_in_each_timeout, "hfi1"),
		TEST(each_port_tells_of_a_new_description, "qib"),
		ON_EACH(a_driver_has_no_trap_for_link_errors),
		TEST(a_queue_holds_100, "hfi1"),
		TEST(the_queues_are_emptied_while_the_port_is_down, "hfi1"),
		TEST(a_trap_goes_to_the_queue_pair_in_port_info, "hfi1"),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

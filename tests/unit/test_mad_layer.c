/* The kernel's rules on which agent gets a MAD. host1 asks, and a program on host2 answers. */
#include "unit/rig.h"

#include <cmocka.h>
#include <errno.h>

#include "model/link.h"
#include "model/tables.h"
#include "net/address.h"
#include "wire/rmpp.h"

#define OUI 0x123456

static struct rig *rig;
static struct probe server;
static uint8_t mad[MAD_MAX_SIZE];

static int start(void **device)
{
	rig = rig_start_active("Ca 1 \"host1\"\n[1] \"switch\"[1] # lid 4 lmc 1\n"
	                       "Ca 1 \"host2\"\n[1] \"switch\"[2] # lid 8\n"
	                       "Switch 8 \"switch\"\n",
	                       *device);
	probe_open(&server, rig, rig_port(rig, "host2"));
	return 0;
}

static int stop(void **state)
{
	mad_file_close(&server.file);
	rig_stop(rig);
	return 0;
}

static int claim(uint8_t class, uint32_t oui, uint64_t methods, bool has_rmpp)
{
	return mad_file_register(&server.file,
	                         &(struct ib_user_mad_reg_req2){ .qpn = !class_is_smp(class),
	                                                         .mgmt_class = class,
	                                                         .mgmt_class_version = 1,
	                                                         .method_mask = { methods },
	                                                         .oui = oui,
	                                                         .rmpp_version = has_rmpp });
}

static int send_from(struct probe *probe, struct ib_user_mad_hdr header, const uint8_t *bytes)
{
	int failure = mad_file_write(
		&probe->file,
		&(struct umad_write){ .header = header, .mad = bytes, .length = MAD_IB_SIZE });

	mad_service_flush(&rig->sim.service);
	return failure;
}

/* It returns the server's way back. */
static struct ib_user_mad_hdr request(struct ib_user_mad_hdr header)
{
	header.id = 1;
	header.qpn = htobe32(QP_GSI);
	header.lid = htobe16(8);
	header.timeout_ms = 1000;
	mad_init(mad, CLASS_OUI_FIRST, 1, METHOD_GET, 0, 0);
	mad_set_oui(mad, OUI);
	assert_true(claim(CLASS_OUI_FIRST, OUI, BIT(METHOD_GET), false) > 0);
	assert_int_equal(send_from(&rig->probe, header, mad), 0);
	assert_int_equal(server.count, 1);
	return server.header;
}

static bool is_taken(struct ib_user_mad_hdr way_back)
{
	server.mad[MAD_METHOD] = METHOD_GET_RESPONSE;
	assert_int_equal(send_from(&server, way_back, server.mad), 0);
	return rig->probe.count;
}

static void a_response_must_come_to_the_same_lid(void **state)
{
	struct ib_user_mad_hdr back = request((struct ib_user_mad_hdr){ .path_bits = 1 }),
			       astray = back;

	astray.lid = htobe16(4);
	assert_false(is_taken(astray));
	assert_true(is_taken(back));
}

static void a_response_must_come_to_the_same_gid(void **state)
{
	const struct port *own = rig->probe.file.port;
	struct ib_user_mad_hdr there = { .grh_present = true, .gid_index = 1 }, back, astray;

	guid_table_set(&rig->fabric, port_end(&rig->fabric, own), 1, 77);
	gid_put(there.gid, port_gid(&rig->fabric, server.file.port, 0));
	astray = back = request(there);
	gid_put(astray.gid, port_gid(&rig->fabric, own, 0));
	assert_false(is_taken(astray));
	assert_true(is_taken(back));
}

static void send_segment(uint32_t qp, uint8_t method, unsigned number)
{
	mad_init(mad, CLASS_OUI_FIRST, 1, method, 0, 0);
	mad_set_oui(mad, OUI);
	mad[RMPP_VERSION] = RMPP_VERSION_1;
	rmpp_set_header(mad, RMPP_DATA, number == 1 ? RMPP_FIRST : RMPP_LAST, number, 0);
	mad_service_send(
		&rig->sim.service, rig->probe.file.port,
		&(struct packet){ mad, MAD_IB_SIZE, 4, 8, qp, QP_GSI, QKEY_GSI, PKEY_DEFAULT });
	mad_service_flush(&rig->sim.service);
}

static void segments_must_have_one_method_and_queue_pair(void **state)
{
	assert_true(claim(CLASS_OUI_FIRST, OUI, BIT(METHOD_SEND) | BIT(METHOD_SET), true) > 0);
	send_segment(5, METHOD_SEND, 1);
	send_segment(6, METHOD_SEND, 2);
	send_segment(5, METHOD_SET, 2);
	assert_int_equal(server.count, 0);
	send_segment(5, METHOD_SEND, 2);
	assert_int_equal(server.count, 1);
}

static void finished_messages_do_not_pile_up(void **state)
{
	size_t held_bytes[2];
	uint32_t qp = 5;

	assert_true(claim(CLASS_OUI_FIRST, OUI, BIT(METHOD_SEND), true) > 0);
	for (unsigned round = 0; round < ARRAY_SIZE(held_bytes); round++) {
		for (unsigned i = 0; i < 20000; i++, qp++) {
			send_segment(qp, METHOD_SEND, 1);
			send_segment(qp, METHOD_SEND, 2);
		}
		held_bytes[round] = server.file.held_bytes;
	}
	assert_int_equal(server.count, 40000);
	assert_int_equal(held_bytes[0], held_bytes[1]);
}

static void a_vendor_class_has_room_for_eight_ouis(void **state)
{
	int first = claim(CLASS_OUI_FIRST, 1, 0, false);

	for (uint32_t oui = 2; oui <= 8; oui++)
		assert_true(claim(CLASS_OUI_FIRST, oui, BIT(METHOD_GET), false) > 0);
	assert_true(claim(CLASS_OUI_FIRST, 8, BIT(METHOD_SET), false) > 0);
	assert_int_equal(claim(CLASS_OUI_FIRST, 9, BIT(METHOD_GET), false), -ENOMEM);
	assert_true(claim(CLASS_OUI_FIRST + 1, 9, BIT(METHOD_GET), false) > 0);
	mad_file_unregister(&server.file, first);
	assert_true(claim(CLASS_OUI_FIRST, 9, BIT(METHOD_GET), false) > 0);
}

/* mlx5's agent is firmware, so its host never sees such a MAD. */
static void what_a_driver_refuses_is_offered_to_programs(void **device)
{
	struct key_guard *guard = &port_end(&rig->fabric, server.file.port)->m_key;

	guard->key = 7;
	for (unsigned is_claimed = 0; is_claimed < 2; is_claimed++) {
		mad_init(mad, CLASS_SM, 1, METHOD_SET, SM_ATTR_PORT_INFO, 0);
		assert_int_equal(rig_ask(rig, 8, mad), NO_REPLY);
		assert_int_equal(server.count, is_claimed && *device);
		claim(CLASS_SM, 0, BIT(METHOD_SET), false);
	}
	assert_int_equal(guard->violations, 2);
}

static void dr_slid_has_16_bits(void **state)
{
	for (uint32_t lid = 0xffff; lid <= 0x10000; lid++) {
		mad_init(mad, CLASS_SM_DIRECTED, MAD_OPA_VERSION, METHOD_GET, SM_ATTR_NODE_INFO, 0);
		bits_put(mad, 256, 64, (uint64_t)lid << 32 | LID_PERMISSIVE);
		assert_int_equal(rig_tell(rig, 8, mad, 0), lid == 0xffff);
	}
}

#define TEST(name, device) cmocka_unit_test_prestate_setup_teardown(name, start, stop, device)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_response_must_come_to_the_same_lid, nullptr),
		TEST(a_response_must_come_to_the_same_gid, nullptr),
		TEST(segments_must_have_one_method_and_queue_pair, nullptr),
		TEST(finished_messages_do_not_pile_up, nullptr),
		TEST(a_vendor_class_has_room_for_eight_ouis, nullptr),
		TEST(what_a_driver_refuses_is_offered_to_programs, "qib"),
		TEST(what_a_driver_refuses_is_offered_to_programs, nullptr),
		TEST(dr_slid_has_16_bits, "hfi1"),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

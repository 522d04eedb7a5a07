/* What no stock tool provokes in an hfi1 adapter's subnet management agent and its link. */
#include "unit/hfi1.h"

#include <errno.h>

#include "model/clock.h"
#include "model/congestion.h"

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
	assert_int_equal(CHANGE(HOST2, 0, want.opa.downgrade_enabled = 1), NO_REPLY);
	assert_int_equal(count(host2, CTR_LINK_DOWNED), 1);
	rig_advance(rig, NS_PER_S);

	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = 0), MAD_OK);
	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = 1), MAD_INVALID_FIELD);
	assert_int_equal(CHANGE(HOST2, 0, want.speed_enabled = want.speed_supported = 3), MAD_OK);
	assert_int_equal(get(HOST2, 0).speed_enabled, 2);
}

static void states_move_one_step_at_a_time(void **state)
{
	give_credits(8);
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
	bounce();
	assert_int_equal(get(HOST2, 0).opa.down_reason, DOWN_FM_BOUNCE);
	assert_int_equal(get(SWITCH, 2).opa.neighbor_down_reason, DOWN_FM_BOUNCE);
	assert_int_equal(CHANGE(HOST2, 0, want.opa.down_reason = 0), MAD_OK);
	assert_int_equal(get(HOST2, 0).opa.down_reason, 0);

	assert_int_equal(set_state(HOST2, 0, 0, PHYS_DISABLED), NO_REPLY);
	assert_int_equal(opa_port(&rig->fabric, host2)->down_reason, 0);
	assert_int_equal(set_state(SWITCH, 3, 0, PHYS_DISABLED), MAD_OK);
	assert_int_equal(get(SWITCH, 3).opa.down_reason, DOWN_SMA_DISABLED);
	assert_int_equal(set_state(SELF, 0, 0, PHYS_DISABLED), MAD_OK);
}

static void pkeys_must_keep_the_limited_one(void **state)
{
	bytes_put(data, 6, 0x80010000ffff);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, ONE), MAD_INVALID_FIELD);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_PKEY_TABLE, ONE), MAD_OK);
	assert_int_equal(bytes_get(data, 6), 0x00007fffffff);
	bytes_put(data, 6, 0x80010000ffff);
	assert_int_equal(sma(SWITCH, METHOD_SET, SM_ATTR_PKEY_TABLE, ONE), MAD_OK);
}

static void two_blocks_of_pkeys_change_nothing(void **state)
{
	bytes_put(data, 4, 0x80057fff);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_PKEY_TABLE, 2 * ONE), MAD_INVALID_FIELD);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_PKEY_TABLE, ONE | BIT(11)), MAD_OK);
	assert_int_equal(bytes_get(data, 6), 0x00007fffffff);
}

static void arbitration_keeps_whole_bytes_and_preempts_nothing(void **state)
{
	data[0] = 0x11;
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_VL_ARBITRATION_TABLE, ONE), MAD_OK);
	assert_int_equal(data[0], 0x11);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_VL_ARBITRATION_TABLE, ONE | 2 << 16),
	                 MAD_OK);
	assert_int_equal(bytes_get(data + 2 * 31, 4), 0x0f000000);
}

static void lanes_are_mapped_only_in_init(void **is_active)
{
	int expected = *is_active ? MAD_INVALID_FIELD : MAD_OK;

	for (int id = SM_ATTR_SC_TO_VL; id <= SM_ATTR_SC_TO_NEIGHBOR_VL; id++) {
		data[3] = 5;
		assert_int_equal(sma(HOST2, METHOD_SET, id, ONE), expected);
		assert_int_equal(sma(HOST2, METHOD_GET, id, ONE), MAD_OK);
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
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_OK);
	assert_int_equal(bytes_get(data, 8), 0x0000080008000100);
	assert_int_equal(sma(SWITCH, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE | 2),
	                 MAD_INVALID_FIELD);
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

static void an_aggregate_has_the_drivers_habits(void **state)
{
	/* 16 bytes of the cable's memory need two flits. */
	bytes_put(data, 8, UINT64_C(0x00320002) << 32 | 15 << 13);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_AGGREGATE, 1), MAD_OK);
	assert_int_equal(data[8], 0x11);

	/* What is refused comes back as it was sent. */
	bytes_put(data, 8, UINT64_C(0x00160008) << 32 | 2 * ONE);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_AGGREGATE, 1), MAD_INVALID_FIELD);
	assert_int_equal(data[8], 0x11);

	/* The LED lights, although the segment before it disables the port. */
	bytes_put(data, 8, UINT64_C(0x00870001) << 32 | ONE);
	opa_port_state_info.encode(&(struct port_info){ .phys_state = PHYS_DISABLED },
	                           memset(data + 8, 0, 8));
	bytes_put(data + 16, 8, UINT64_C(0x00310001) << 32 | ONE);
	data[24] = 0x80;
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_AGGREGATE, 2), NO_REPLY);
	assert_true(opa_port(&rig->fabric, host2)->is_beaconing);
}

static void a_remote_smp_has_sl_15_and_no_other_mad_may(void **state)
{
	struct ib_user_mad_hdr header = { .id = 1, .sl = 15 };
	struct umad_write write = { .header = header, .mad = mad, .length = MAD_IB_SIZE };

	assert_int_equal(CHANGE(SELF, 0, want.lmc = 2), MAD_OK);
	get(HOST2, 0);
	assert_int_equal(rig->probe.header.sl, 15);
	assert_int_equal(rig->probe.header.path_bits, 3);
	mad_init(mad, CLASS_PERFORMANCE, MAD_OPA_VERSION, METHOD_GET, ATTR_CLASS_PORT_INFO, 0);
	assert_int_equal(umad_check(&rig->fabric, host2, rig->probe.file.senders, &write), -EINVAL);
	write.header.sl = 14;
	assert_int_equal(umad_check(&rig->fabric, host2, rig->probe.file.senders, &write), 0);
}

static void a_refused_smp_is_noted_with_16_bits_of_its_lid(void **state)
{
	rig->pkey_index = LIMITED;
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_NODE_INFO, 0), NO_REPLY);
	assert_int_equal(opa_port(&rig->fabric, host2)->latches[LATCH_RCV_CONSTRAINT].slid, 0xffff);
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
	REFUSES(OVERSIZED, SA, GET, 0, .length = MAD_MAX_SIZE + 8);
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

#define BAD_DLID BIT(5)
#define BAD_TAIL BIT(17)
#define OVERRUN  BIT(31)

static unsigned bounces_after(uint32_t actions, enum counter counter)
{
	uint64_t before = count(host2, CTR_LINK_DOWNED);

	assert_int_equal(CHANGE(HOST2, 0, want.opa.error_actions = actions,
	                        want.opa.down_reason = want.opa.neighbor_down_reason = 0),
	                 MAD_OK);
	port_count(&rig->fabric, host2, counter, 1);
	rig_advance(rig, NS_PER_S);
	return count(host2, CTR_LINK_DOWNED) - before;
}

static void a_chosen_error_bounces_the_link(void **state)
{
	static const struct {
		uint32_t action;
		uint16_t counter;
		uint8_t reason;
	} errors[] = { { BAD_DLID, CTR_RCV_ERRORS, 6 },
		       { BAD_TAIL, CTR_CONFIGURATION_ERRORS, 18 },
		       { OVERRUN, CTR_BUFFER_OVERRUNS, 32 } };

	assert_int_equal(bounces_after(UINT32_MAX, CTR_UNCORRECTABLE_ERRORS), 0);
	assert_int_equal(bounces_after(BAD_DLID, CTR_PHYSICAL_ERRORS), 0);
	for (unsigned i = 0; i < ARRAY_SIZE(errors); i++) {
		assert_int_equal(bounces_after((BAD_DLID | BAD_TAIL | OVERRUN) & ~errors[i].action,
		                               errors[i].counter),
		                 0);
		assert_int_equal(bounces_after(errors[i].action, errors[i].counter), 1);
		assert_int_equal(host2->state, PORT_ACTIVE);
		assert_int_equal(get(HOST2, 0).opa.down_reason, errors[i].reason);
		assert_int_equal(get(HOST2, 0).opa.error_actions, 0);
	}
}

static void a_rate_of_errors_bounces_it_at_the_first(void **state)
{
	for (unsigned is_mended = 0; is_mended < 2; is_mended++) {
		assert_int_equal(CHANGE(HOST2, 0, want.opa.error_actions = UINT32_MAX), MAD_OK);
		port_set_error_rate(&rig->fabric, host2, 0.1);
		rig_advance(rig, 8 * NS_PER_S);
		assert_int_equal(count(host2, CTR_LINK_DOWNED), is_mended);
		if (is_mended)
			port_set_error_rate(&rig->fabric, host2, 0);
		rig_advance(rig, 3 * NS_PER_S);
		assert_int_equal(count(host2, CTR_LINK_DOWNED), 1);
	}
}

static void the_crc_mode_is_settled_in_training(void **state)
{
	assert_int_equal(get(HOST2, 0).opa.crc_supported, CRC_14_BITS | CRC_16_BITS | CRC_48_BITS);
	assert_int_equal(CHANGE(HOST2, 0, want.opa.crc_modes = CRC_48_BITS), MAD_OK);
	assert_int_equal(get(HOST2, 0).opa.crc_modes, get(HOST2, 0).opa.crc_supported);
	assert_int_equal(get(HOST2, 0).opa.crc_active, CRC_14_BITS);
	bounce();
	assert_int_equal(get(HOST2, 0).opa.crc_modes, CRC_16_BITS | CRC_48_BITS);
	assert_int_equal(get(HOST2, 0).opa.crc_active, CRC_16_BITS);
	assert_int_equal(get(SWITCH, 2).opa.crc_active, CRC_16_BITS);
}

static void maps_keep_what_the_driver_keeps(void **state)
{
	static const struct {
		uint16_t id;
		uint32_t modifier;
		uint8_t given, shown;
	} entries[] = { { SM_ATTR_SL_TO_VL_TABLE, 0, 0xe1, 0xe1 },
		        { SM_ATTR_SC_TO_SL, 0, 0xe1, 0xe1 },
		        { SM_ATTR_SC_TO_VL, ONE, 12, 15 },
		        { SM_ATTR_SC_TO_VL, ONE, 15, 15 },
		        { SM_ATTR_SC_TO_NEIGHBOR_VL, ONE, 0x12, 2 } };

	assert_int_equal(set_state(HOST2, 0, 0, PHYS_POLLING), NO_REPLY);
	link_train_fully(&rig->fabric, host2);
	for (unsigned i = 0; i < ARRAY_SIZE(entries); i++) {
		data[3] = entries[i].given;
		assert_int_equal(sma(HOST2, METHOD_SET, entries[i].id, entries[i].modifier),
		                 MAD_OK);
		assert_int_equal(data[3], entries[i].shown);
	}
	assert_int_equal(port_tag_for(&rig->fabric, host2, 3), 1);
}

static double rate_with_buffers(uint64_t shared_and_vl0)
{
	const struct flow *flow = rig->traffic.flows.items;

	bytes_put(data, 8, shared_and_vl0);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_BUFFER_CONTROL, ONE), MAD_OK);
	rig_advance(rig, NS_PER_S);
	return flow->bytes_per_s;
}

static void a_vl_without_buffers_sends_nothing(void **state)
{
	const struct flow *flow = rig_send(rig, "host2", "host3", (struct flow_settings){});

	assert_true(rate_with_buffers(0x0000010000000100) > 0);
	assert_true(rate_with_buffers(0x0000000000000100) == 0);
	assert_int_equal(flow->drop_reason, DROP_NO_CREDITS);
	assert_true(rate_with_buffers(0x0000000001000000) > 0);
}

static void a_refusal_is_a_header_alone(void **state)
{
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_NODE_DESCRIPTION, 1), MAD_INVALID_FIELD);
	assert_int_equal(rig->probe.length, OPA_DIRECTED_DATA_OFFSET);
	assert_int_equal(sma(HOST2, METHOD_SET, SM_ATTR_SC_TO_VL, ONE), MAD_INVALID_FIELD);
	assert_int_equal(rig->probe.length, OPA_DIRECTED_DATA_OFFSET);
	/* PortInfo takes its valid fields, and shows the outcome. */
	assert_int_equal(CHANGE(HOST2, 0, want.lid = 0), MAD_INVALID_FIELD);
	assert_int_equal(rig->probe.length, OPA_DIRECTED_DATA_OFFSET + 248);
	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_CABLE_INFO, ONE | 15 << 13), MAD_OK);
	assert_int_equal(rig->probe.length, OPA_DIRECTED_DATA_OFFSET + 16);
}

static int ask_by_lid(uint8_t version, uint8_t method, uint16_t attribute)
{
	mad_init(mad, CLASS_SM, version, method, attribute, 0);
	return rig_ask(rig, lid_of(host2), mad);
}

static void only_a_get_is_answered_in_infinibands_format(void **state)
{
	assert_int_equal(ask_by_lid(SMP_CLASS_VERSION, METHOD_GET, SM_ATTR_NODE_INFO), MAD_OK);
	assert_int_equal(ask_by_lid(SMP_CLASS_VERSION, METHOD_GET, SM_ATTR_PORT_INFO),
	                 MAD_UNSUPPORTED);
	assert_int_equal(ask_by_lid(SMP_CLASS_VERSION, METHOD_SET, SM_ATTR_PORT_INFO), NO_REPLY);
}

/* The answer to a TrapRepress would have no agent to go to, so the wire must tell. */
static void no_trap_repress_is_answered(void **state)
{
	uint64_t before = count(host2, CTR_XMIT_PACKETS);

	assert_int_equal(ask_by_lid(MAD_OPA_VERSION, METHOD_TRAP_REPRESS, SM_ATTR_PORT_INFO),
	                 NO_REPLY);
	assert_int_equal(count(host2, CTR_XMIT_PACKETS), before);
}

static struct cc_event logged(unsigned slot)
{
	struct cc_event event = {};

	assert_int_equal(sma(HOST2, METHOD_GET, SM_ATTR_ADAPTER_CONGESTION_LOG, 0), MAD_OK);
	opa_cc_adapter_event.decode(data + 12 + 16 * slot, &event);
	return event;
}

static void the_congestion_log_is_a_ring_of_single_events(void **state)
{
	struct congestion_log *log = &congestion_edit(&rig->fabric, host2)->log;
	struct congestion_event event = {
		.slid = 2, .dlid = 3, .qp = 7, .remote_qp = 9, .transport = TRANSPORT_UC
	};

	for (event.sl = 0; event.sl < 3; event.sl++)
		congestion_log_note(log, event, 0);
	assert_int_equal(logged(0).sl + 10 * logged(2).sl + logged(3).dlid, 20);
	assert_int_equal(logged(1).remote_qp, 9);
	assert_int_equal(logged(1).transport, TRANSPORT_UC);

	/* A flow's 95 events fill the ring, and go on over its first two. */
	event.per_s = 10;
	event.first_ns = fabric_time_ns(&rig->fabric);
	congestion_log_add(log, event, 0);
	rig_advance(rig, 9550 * NS_PER_MS);
	for (unsigned is_over = 0; is_over < 2; is_over++) {
		assert_int_equal(logged(1).sl + 10 * logged(2).sl + 100 * logged(95).sl, 323);
		assert_in_range(logged(1).time - logged(0).time, 97656, 97657);
		congestion_log_end(log, fabric_time_ns(&rig->fabric));
		rig_advance(rig, NS_PER_S);
	}
}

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
		IN_INIT(an_aggregate_has_the_drivers_habits),
		IN_INIT(two_blocks_of_pkeys_change_nothing),
		IN_INIT(arbitration_keeps_whole_bytes_and_preempts_nothing),
		IN_INIT(a_remote_smp_has_sl_15_and_no_other_mad_may),
		IN_INIT(a_refused_smp_is_noted_with_16_bits_of_its_lid),
		ACTIVE(datagrams_are_screened),
		ACTIVE(the_permissive_lid_loops_back),
		IN_INIT(traps_reach_a_long_lid_until_repressed),
		ACTIVE(a_chosen_error_bounces_the_link),
		ACTIVE(a_rate_of_errors_bounces_it_at_the_first),
		ACTIVE(the_crc_mode_is_settled_in_training),
		ACTIVE(maps_keep_what_the_driver_keeps),
		ACTIVE(a_vl_without_buffers_sends_nothing),
		ACTIVE(a_refusal_is_a_header_alone),
		ACTIVE(only_a_get_is_answered_in_infinibands_format),
		ACTIVE(no_trap_repress_is_answered),
		ACTIVE(the_congestion_log_is_a_ring_of_single_events),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

/* Omni-Path's layouts place each field where libopamgt's headers do. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h> /* Without it, libopamgt defines an offsetof that UBSan refuses. */

#include <iba/stl_mad_types.h>
#include <iba/stl_sm_types.h>

#include "wire/layout.h"

#include <cmocka.h>

/* Its structs are in the host's byte order, and each of these is swapped whole for the wire. */
struct unit {
	size_t offset, size;
};

static void check(const struct layout *layout, const char *name, uint8_t *theirs, size_t size,
                  struct unit unit, size_t base)
{
	const struct field *field = layout->fields;
	uint8_t ours[2048] = {};

	while (strcmp(field->name, name) != 0)
		assert_true(++field < layout->fields + layout->field_count);
	for (unsigned bit = field->at; bit < field->at + field->width; bit++)
		bits_put(ours, bit, 1, 1);
	if (unit.size) {
		uint64_t value = 0;

		memcpy(&value, theirs + unit.offset, unit.size);
		bytes_put(theirs + unit.offset, unit.size, value);
	}
	if (memcmp(ours + base, theirs, size) != 0)
		fail_msg("libopamgt has %s.%s elsewhere", layout->name, name);
}

/* These use the block's `layout`, its `base` in bytes, and its type `theirs`. */
#define JUDGE(name, offset, size, fill)                                                            \
	({                                                                                         \
		theirs value;                                                                      \
		memset(&value, 0, sizeof(value));                                                  \
		fill;                                                                              \
		check(layout, #name, (uint8_t *)&value, sizeof(value),                             \
		      (struct unit){ offset, size }, base);                                        \
	})
#define WHOLE(name, member)                                                                        \
	JUDGE(name, 0, 0,                                                                          \
	      memset((char *)&value + offsetof(theirs, member), 0xff, sizeof(value.member)))
#define PART(name, unit, member)                                                                   \
	JUDGE(name, offsetof(theirs, unit), sizeof(value.unit), value.unit.member--)
#define IN_A_BYTE(name, member) JUDGE(name, 0, 0, value.member--)

#define AGAINST(ours, type, at)                                                                    \
	extern const struct layout ours;                                                           \
	const struct layout *layout = &(ours);                                                     \
	const size_t base = at;                                                                    \
	typedef type theirs

#define NOTICE_DATA offsetof(STL_NOTICE, Data)

/* clang-format off */
static void node_info(void **state)
{
	AGAINST(opa_node_info, STL_NODE_INFO, 0);

	WHOLE(base_version, BaseVersion);
	WHOLE(class_version, ClassVersion);
	WHOLE(type, NodeType);
	WHOLE(port_count, NumPorts);
	WHOLE(system_guid, SystemImageGUID);
	WHOLE(node_guid, NodeGUID);
	WHOLE(port_guid, PortGUID);
	WHOLE(partition_cap, PartitionCap);
	WHOLE(device_id, DeviceID);
	WHOLE(revision, Revision);
	PART(local_port, u1, s.LocalPortNum);
	PART(vendor_id, u1, s.VendorID);
}

static void switch_info(void **state)
{
	AGAINST(opa_switch_info, STL_SWITCH_INFO, 0);

	WHOLE(linear_cap, LinearFDBCap);
	WHOLE(multicast_cap, MulticastFDBCap);
	WHOLE(linear_top, LinearFDBTop);
	WHOLE(multicast_top, MulticastFDBTop);
	IN_A_BYTE(life_time, u1.s.LifeTimeValue);
	IN_A_BYTE(port_state_change, u1.s.PortStateChange);
	WHOLE(enforcement_cap, PartitionEnforcementCap);
	WHOLE(routing_supported, RoutingMode.Supported);
	WHOLE(routing_enabled, RoutingMode.Enabled);
	IN_A_BYTE(enhanced_port0, u2.s.EnhancedPort0);
	IN_A_BYTE(collective_mask, MultiCollectMask.CollectiveMask);
	IN_A_BYTE(multicast_mask, MultiCollectMask.MulticastMask);
}

static void port_info(void **state)
{
	AGAINST(opa_port_info, STL_PORT_INFO, 0);

	WHOLE(lid, LID);
	WHOLE(opa.flow_control_mask, FlowControlMask);
	IN_A_BYTE(vl_cap, VL.s2.Cap);
	WHOLE(opa.high_limit, VL.HighLimit);
	WHOLE(opa.preempting_limit, VL.PreemptingLimit);
	WHOLE(vl_arbitration_high_cap, VL.ArbitrationHighCap);
	WHOLE(vl_arbitration_low_cap, VL.ArbitrationLowCap);
	PART(opa.is_beaconing, PortStates, s.LEDEnabled);
	PART(opa.is_configured, PortStates, s.IsSMConfigurationStarted);
	PART(opa.neighbor_is_normal, PortStates, s.NeighborNormal);
	PART(opa.offline_reason, PortStates, s.OfflineDisabledReason);
	PART(phys_state, PortStates, s.PortPhysicalState);
	PART(state, PortStates, s.PortState);
	IN_A_BYTE(opa.port_type, PortPhysConfig.s.PortType);
	IN_A_BYTE(opa.collective_mask, MultiCollectMask.CollectiveMask);
	IN_A_BYTE(opa.multicast_mask, MultiCollectMask.MulticastMask);
	IN_A_BYTE(m_key_protection, s1.M_KeyProtectBits);
	IN_A_BYTE(lmc, s1.LMC);
	IN_A_BYTE(sm_sl, s2.MasterSMSL);
	IN_A_BYTE(opa.init_reason, s3.LinkInitReason);
	IN_A_BYTE(enforce_inbound, s3.PartitionEnforcementInbound);
	IN_A_BYTE(enforce_outbound, s3.PartitionEnforcementOutbound);
	IN_A_BYTE(operational_vls, s4.OperationalVL);
	WHOLE(opa.pkey_8b, P_Keys.P_Key_8B);
	WHOLE(opa.pkey_10b, P_Keys.P_Key_10B);
	WHOLE(m_key_violations, Violations.M_Key);
	WHOLE(pkey_violations, Violations.P_Key);
	WHOLE(qkey_violations, Violations.Q_Key);
	PART(opa.trap_qp, SM_TrapQP, s.QueuePair);
	PART(opa.sa_qp, SA_QP, s.QueuePair);
	WHOLE(opa.neighbor_port, NeighborPortNum);
	WHOLE(opa.down_reason, LinkDownReason);
	WHOLE(opa.neighbor_down_reason, NeighborLinkDownReason);
	IN_A_BYTE(client_reregister, Subnet.ClientReregister);
	IN_A_BYTE(multicast_trap_suppression, Subnet.MulticastPKeyTrapSuppressionEnabled);
	IN_A_BYTE(subnet_timeout, Subnet.Timeout);
	WHOLE(speed_supported, LinkSpeed.Supported);
	WHOLE(speed_enabled, LinkSpeed.Enabled);
	WHOLE(speed_active, LinkSpeed.Active);
	WHOLE(width_supported, LinkWidth.Supported);
	WHOLE(width_enabled, LinkWidth.Enabled);
	WHOLE(width_active, LinkWidth.Active);
	WHOLE(opa.downgrade_supported, LinkWidthDowngrade.Supported);
	WHOLE(opa.downgrade_enabled, LinkWidthDowngrade.Enabled);
	WHOLE(opa.downgrade_sending, LinkWidthDowngrade.TxActive);
	WHOLE(opa.downgrade_receiving, LinkWidthDowngrade.RxActive);
	WHOLE(opa.link_modes, PortLinkMode);
	PART(opa.crc_supported, PortLTPCRCMode, s.Supported);
	PART(opa.crc_modes, PortLTPCRCMode, s.Enabled);
	PART(opa.crc_active, PortLTPCRCMode, s.Active);
	WHOLE(opa.mode, PortMode);
	WHOLE(opa.formats_supported, PortPacketFormats.Supported);
	WHOLE(opa.formats, PortPacketFormats.Enabled);
	WHOLE(opa.interleave, FlitControl.Interleave);
	WHOLE(opa.preemption, FlitControl.Preemption);
	WHOLE(opa.error_actions, PortErrorAction);
	WHOLE(m_key_lease_s, M_KeyLeasePeriod);
	PART(opa.vl15_credits, BufferUnits, s.VL15Init);
	PART(opa.credit_rate, BufferUnits, s.VL15CreditRate);
	PART(opa.buffer_unit, BufferUnits, s.BufferAlloc);
	WHOLE(sm_lid, MasterSMLID);
	WHOLE(m_key, M_Key);
	WHOLE(gid_prefix, SubnetPrefix);
	WHOLE(opa.mtus, NeighborMTU);
	WHOLE(opa.queue_limits, XmitQ);
	WHOLE(opa.neighbor_guid, NeighborNodeGUID);
	WHOLE(capabilities, CapabilityMask);
	WHOLE(capabilities2, CapabilityMask3);
	WHOLE(opa.buffer_space, OverallBufferSpace);
	WHOLE(opa.replay_depth, ReplayDepth.BufferDepth);
	WHOLE(opa.wire_depth, ReplayDepth.WireDepth);
	IN_A_BYTE(opa.may_manage, PortNeighborMode.MgmtAllowed);
	IN_A_BYTE(opa.neighbor_is_switch, PortNeighborMode.NeighborNodeType);
	IN_A_BYTE(mtu_cap, MTU.Cap);
	IN_A_BYTE(response_time, Resp.TimeValue);
	WHOLE(local_port, LocalPortNum);
}

static void port_state_info(void **state)
{
	AGAINST(opa_port_state_info, STL_PORT_STATE_INFO, 0);

	PART(opa.is_configured, PortStates, s.IsSMConfigurationStarted);
	PART(opa.neighbor_is_normal, PortStates, s.NeighborNormal);
	PART(opa.offline_reason, PortStates, s.OfflineDisabledReason);
	PART(phys_state, PortStates, s.PortPhysicalState);
	PART(state, PortStates, s.PortState);
	WHOLE(opa.downgrade_sending, LinkWidthDowngradeTxActive);
	WHOLE(opa.downgrade_receiving, LinkWidthDowngradeRxActive);
}

static void sm_info(void **state)
{
	AGAINST(opa_sm_info, STL_SM_INFO, 0);

	WHOLE(guid, PortGUID);
	WHOLE(activity, ActCount);
	PART(priority, u, s.Priority);
	PART(state, u, s.SMStateCurrent);
}

static void congestion_info(void **state)
{
	AGAINST(opa_cc_info, STL_CONGESTION_INFO, 0);

	WHOLE(capabilities, CongestionInfo);
	WHOLE(table_blocks, ControlTableCap);
	WHOLE(log_length, CongestionLogLength);
}

static void sl_setting(void **state)
{
	AGAINST(opa_cc_sl_setting, STL_HFI_CONGESTION_SETTING_ENTRY, 0);

	WHOLE(increase, CCTI_Increase);
	WHOLE(timer, CCTI_Timer);
	WHOLE(trigger, TriggerThreshold);
	WHOLE(min, CCTI_Min);
}

static void switch_setting(void **state)
{
	AGAINST(ib_cc_switch_setting, STL_SWITCH_CONGESTION_SETTING, 0);

	WHOLE(control_map, Control_Map);
	WHOLE(victims, Victim_Mask);
	WHOLE(starved, Credit_Mask);
	IN_A_BYTE(threshold, Threshold);
	WHOLE(packet_size, Packet_Size);
	IN_A_BYTE(starvation_threshold, CS_Threshold);
	WHOLE(return_delay, CS_ReturnDelay);
	WHOLE(marking_rate, Marking_Rate);
}

static void adapter_log(void **state)
{
	AGAINST(opa_cc_adapter_log, STL_HFI_CONGESTION_LOG, 0);

	WHOLE(type, LogType);
	WHOLE(count, ThresholdEventCounter);
	WHOLE(now, CurrentTimeStamp);
	WHOLE(sl_map, ThresholdCongestionEventMap);
}

static void adapter_event(void **state)
{
	AGAINST(opa_cc_adapter_event, STL_HFI_CONGESTION_LOG_EVENT, 0);

	WHOLE(local_qp, Local_QP_CN_Entry);
	WHOLE(remote_qp, Remote_QP_Number_CN_Entry);
	IN_A_BYTE(sl, SL_CN_Entry);
	IN_A_BYTE(transport, Service_Type_CN_Entry);
	WHOLE(dlid, Remote_LID_CN_Entry);
	WHOLE(time, TimeStamp_CN_Entry);
}

static void switch_event(void **state)
{
	AGAINST(opa_cc_switch_event, STL_SWITCH_CONGESTION_LOG_EVENT, 0);

	WHOLE(slid, SLID);
	WHOLE(dlid, DLID);
	IN_A_BYTE(sl, SC);
	WHOLE(time, TimeStamp);
}

static void notice(void **state)
{
	AGAINST(opa_notice, STL_NOTICE, 0);

	PART(is_generic, Attributes.Generic.u, s.IsGeneric);
	PART(type, Attributes.Generic.u, s.Type);
	PART(producer, Attributes.Generic.u, s.ProducerType);
	WHOLE(trap, Attributes.Generic.TrapNumber);
	WHOLE(issuer_lid, IssuerLID);
}

static void trap_128(void **state)
{
	AGAINST(opa_notice_128, STL_TRAP_PORT_CHANGE_STATE_DATA, NOTICE_DATA);

	WHOLE(lid, Lid);
}

static void trap_144(void **state)
{
	AGAINST(opa_notice_144, STL_TRAP_CHANGE_CAPABILITY_DATA, NOTICE_DATA);

	WHOLE(lid, Lid);
	WHOLE(capabilities, CapabilityMask);
	WHOLE(capabilities2, CapabilityMask3);
	WHOLE(change_flags, u);
}

static void trap_145(void **state)
{
	AGAINST(opa_notice_145, STL_TRAP_SYSGUID_CHANGE_DATA, NOTICE_DATA);

	WHOLE(key, SystemImageGuid);
	WHOLE(lid, Lid);
}

static void trap_256(void **state)
{
	AGAINST(opa_notice_256, STL_TRAP_BAD_M_KEY_DATA, NOTICE_DATA);

	WHOLE(lid, Lid);
	WHOLE(other_lid, DRSLid);
	WHOLE(method, Method);
	IN_A_BYTE(is_directed, u.s.DRNotice);
	IN_A_BYTE(path_is_cut, u.s.DRPathTruncated);
	IN_A_BYTE(hop_count, u.s.DRHopCount);
	WHOLE(attribute, AttributeID);
	WHOLE(modifier, AttributeModifier);
	WHOLE(key, MKey);
	WHOLE(return_path, DRReturnPath);
}

static void trap_257(void **state)
{
	AGAINST(opa_notice_257, STL_TRAP_BAD_KEY_DATA, NOTICE_DATA);

	WHOLE(lid, Lid1);
	WHOLE(other_lid, Lid2);
	WHOLE(key, Key);
	IN_A_BYTE(sl, u.s.SL);
	PART(source_qp, qp1, s.qp);
	PART(destination_qp, qp2, s.qp);
}

static void trap_259(void **state)
{
	AGAINST(opa_notice_259, STL_TRAP_SWITCH_BAD_PKEY_DATA, NOTICE_DATA);

	WHOLE(valid_fields, u);
	WHOLE(key, PKey);
	WHOLE(lid, Lid1);
	WHOLE(other_lid, Lid2);
	IN_A_BYTE(sl, u2.s.SL);
	PART(source_qp, qp1, s.qp);
	PART(destination_qp, qp2, s.qp);
}

/* clang-format on */

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(node_info),    cmocka_unit_test(switch_info),
		cmocka_unit_test(port_info),    cmocka_unit_test(port_state_info),
		cmocka_unit_test(sm_info),      cmocka_unit_test(congestion_info),
		cmocka_unit_test(sl_setting),   cmocka_unit_test(switch_setting),
		cmocka_unit_test(adapter_log),  cmocka_unit_test(adapter_event),
		cmocka_unit_test(switch_event), cmocka_unit_test(notice),
		cmocka_unit_test(trap_128),     cmocka_unit_test(trap_144),
		cmocka_unit_test(trap_145),     cmocka_unit_test(trap_256),
		cmocka_unit_test(trap_257),     cmocka_unit_test(trap_259),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}

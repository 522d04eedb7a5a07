/* This file serves Omni-Path's PortInfo, except for the address and the states. */
#include "agent/opa/agents.h"
#include "model/link.h"

#define PORT_TYPE_QSFP 4
#define LINK_MODES_OPA 0x1084 /* The mode is supported, enabled and active. */
#define BUFFER_UNIT_64 3
#define REPLAY_DEPTH   0x80
#define WIRE_DEPTH     0x0d

#define LID_LIMIT BIT(24)

/* Both mean "all that are supported". */
#define WIDTHS_ALL     0xffff
#define WIDTHS_ALL_OLD 0x0fff

/* The codes of widths equal the model's sets, and those of speeds differ only by a shift. */
static unsigned speeds_encode(unsigned speeds)
{
	return speeds >> SPEED_12G5;
}

/* hfi1 `remembers` how its link last ran. */
static void report_rates(const struct port *port, const struct opa_port *opa, bool remembers,
                         struct port_info *info)
{
	info->width_supported = info->opa.downgrade_supported = port->widths_supported;
	info->width_enabled = port->widths_enabled;
	info->opa.downgrade_enabled = opa->downgrade_widths & port->widths_supported;
	info->speed_supported = speeds_encode(port->speeds_supported);
	info->speed_enabled = speeds_encode(port->speeds_enabled);
	if (port->state != PORT_DOWN)
		info->width_active = BIT(port->rate.width + opa->lanes_lost);
	else if (!remembers)
		return;
	info->speed_active = speeds_encode(BIT(port->rate.speed));
	info->opa.crc_active = opa->crc_active;
}

static void report_vls(const struct profile *profile, const struct port *port,
                       const struct opa_port *opa, struct port_info *info)
{
	info->vl_cap = OPA_DATA_VLS;
	info->operational_vls = profile->traits & TRAIT_HFI1
	                                ? __builtin_popcount(opa_vls_with_credits(opa))
	                                : opa->data_vls;
	info->vl_arbitration_high_cap = info->vl_arbitration_low_cap = profile->vl_arbitration_cap;
	info->mtu_cap = MTU_10240;
	info->opa.high_limit = port->vl_high_limit;
	for (unsigned vl = 0; vl < ARRAY_SIZE(opa->mtu); vl += 2)
		info->opa.mtus[vl / 2] = opa->mtu[vl] << 4 | opa->mtu[vl + 1];
	info->capabilities2 = profile->capabilities2;
	info->opa.buffer_space = OPA_BUFFER_SPACE;
	info->opa.buffer_unit = BUFFER_UNIT_64;
	info->opa.vl15_credits = OPA_VL15_CREDITS;
	info->opa.replay_depth = REPLAY_DEPTH;
	info->opa.wire_depth = WIRE_DEPTH;
}

static void report_neighbor(const struct fabric *fabric, const struct port *port,
                            struct opa_port_info *info)
{
	const struct port *peer = port_peer(fabric, port);

	if (!peer || port->state == PORT_DOWN)
		return;
	info->neighbor_guid = port_node(fabric, peer)->guid;
	info->neighbor_port = peer->number;
	info->neighbor_is_switch = port_is_external(fabric, peer);
	info->may_manage = opa_may_manage(fabric, port_is_external(fabric, port) ? peer : port);
}

static void report_settings(const struct opa_port *opa, struct opa_port_info *info)
{
	info->is_beaconing = opa->is_beaconing;
	info->init_reason = opa->init_reason;
	info->down_reason = opa->down_reason;
	info->neighbor_down_reason = opa->neighbor_down_reason;
	info->flow_control_mask = opa->flow_control_mask;
	info->trap_qp = opa->trap_qp;
	info->sa_qp = opa->sa_qp;
	info->error_actions = opa->error_actions;
	info->mode = opa->mode;
	info->formats = opa->formats;
	info->interleave = opa->interleave;
	info->preemption = opa->preemption;
	info->preempting_limit = opa->preempting_limit;
	info->pkey_8b = opa->pkey_8b;
	info->pkey_10b = opa->pkey_10b;
	info->credit_rate = opa->credit_rate;
	memcpy(info->queue_limits, opa->queue_limits, sizeof(info->queue_limits));
}

enum mad_status opa_port_info_get(struct request *request, void *value)
{
	const struct port *port = opa_request_port(request);
	const struct fabric *fabric = request->fabric;
	const struct opa_port *opa;
	struct port_info *info = value;

	opa_report_state(request, port, info);
	opa = opa_port(fabric, port);
	report_rates(port, opa, node_has(request->node, TRAIT_HFI1), info);
	report_vls(node_profile(request->node), port, opa, info);
	report_neighbor(fabric, port, &info->opa);
	report_settings(opa, &info->opa);
	if (port_is_external(fabric, port))
		info->lid = opa->attached_lid;
	else
		port_info_report_address(request, port, info);
	info->client_reregister = request->asked_to_reregister;
	info->local_port = request->walk->ingress->number;
	info->enforce_inbound = port->enforce_inbound || !node_is_switch(request->node);
	info->enforce_outbound = port->enforce_outbound;
	info->opa.port_type = port->number ? PORT_TYPE_QSFP : 0;
	info->opa.link_modes = LINK_MODES_OPA;
	info->opa.formats_supported = FORMATS_9B_AND_16B;
	info->opa.crc_supported = node_profile(request->node)->crc_modes;
	info->opa.crc_modes = opa->crc_enabled ?: info->opa.crc_supported;
	info->opa.multicast_mask = OPA_MULTICAST_MASK;
	info->opa.collective_mask = OPA_COLLECTIVE_MASK;
	return MAD_OK;
}

static bool set_widths(uint8_t *field, unsigned wanted, unsigned supported)
{
	if (wanted == WIDTHS_ALL || wanted == WIDTHS_ALL_OLD)
		wanted = supported;
	if (wanted & ~supported)
		return false;
	*field = wanted;
	return true;
}

static bool set_rates(struct port *port, struct opa_port *opa, const struct port_info *want)
{
	unsigned speeds = (want->speed_enabled & speeds_encode(BIT(SPEED_COUNT) - 1)) << SPEED_12G5;
	bool ok = !want->width_enabled ||
	          set_widths(&port->widths_enabled, want->width_enabled, port->widths_supported);

	ok &= set_widths(&opa->downgrade_widths, want->opa.downgrade_enabled,
	                 port->widths_supported);
	/* hfi1 goes by what the request says is supported. */
	if (!speeds || !(want->speed_enabled & want->speed_supported))
		return ok && !want->speed_enabled;
	port->speeds_enabled = speeds & port->speeds_supported;
	return ok;
}

static bool set_vls(struct port *port, struct opa_port *opa, const struct port_info *want)
{
	bool ok = want->operational_vls <= OPA_DATA_VLS;
	unsigned largest = MTU_256;

	if (ok && want->operational_vls)
		opa->data_vls = want->operational_vls;
	for (unsigned vl = 0; vl < OPA_DATA_VLS; vl++) {
		unsigned mtu = bits_get(want->opa.mtus, 4 * vl, 4);

		ok &= mtu <= MTU_10240;
		opa->mtu[vl] = MIN(mtu, MTU_10240);
		largest = MAX(largest, mtu);
	}
	opa->mtu[VL_MANAGEMENT] = bits_get(want->opa.mtus, 4 * VL_MANAGEMENT, 4);
	if (opa->mtu[VL_MANAGEMENT] < MTU_2048 || opa->mtu[VL_MANAGEMENT] > MTU_10240)
		opa->mtu[VL_MANAGEMENT] = MTU_2048;
	port->neighbor_mtu = MIN(largest, MTU_4096); /* Verbs sees this MTU. */
	port->vl_high_limit = (uint8_t)want->opa.high_limit;
	return ok;
}

static void keep_settings(struct opa_port *opa, const struct opa_port_info *want)
{
	opa->init_reason = want->init_reason ?: opa->init_reason;
	opa->down_reason = want->down_reason ? opa->down_reason : 0;
	opa->neighbor_down_reason = want->neighbor_down_reason ? opa->neighbor_down_reason : 0;
	opa->crc_wanted = want->crc_modes ?: opa->crc_wanted;
	opa->trap_qp = want->trap_qp;
	opa->sa_qp = want->sa_qp;
	opa->error_actions = want->error_actions;
	opa->mode = want->mode & MODE_FOLLOWS_NEIGHBOR;
}

static void keep_switch_settings(struct port *port, struct opa_port *opa,
                                 const struct port_info *want)
{
	port->enforce_inbound = want->enforce_inbound;
	port->enforce_outbound = want->enforce_outbound;
	opa->attached_lid = want->lid;
	opa->flow_control_mask = want->opa.flow_control_mask;
	opa->mode = want->opa.mode;
	opa->formats = want->opa.formats ?: opa->formats;
	opa->interleave = want->opa.interleave;
	opa->preemption = want->opa.preemption;
	opa->preempting_limit = want->opa.preempting_limit;
	opa->pkey_8b = want->opa.pkey_8b;
	opa->pkey_10b = want->opa.pkey_10b;
	opa->credit_rate = want->opa.credit_rate;
	memcpy(opa->queue_limits, want->opa.queue_limits, sizeof(opa->queue_limits));
}

enum mad_status opa_port_info_set(struct request *request, const void *value)
{
	struct fabric *fabric = request->writer;
	struct port *port = port_edit(fabric, opa_request_port(request));
	bool has_address = !port_is_external(fabric, port), ok = true;
	const struct port_info *want = value;
	struct opa_port *opa;
	unsigned downgrade_before;

	if (want->lid >= LID_LIMIT || (has_address && want->sm_lid >= LID_LIMIT))
		return MAD_INVALID_FIELD;
	opa = opa_port_edit(fabric, port);
	downgrade_before = opa->downgrade_widths;
	if (has_address)
		ok &= port_info_set_address(fabric, port, want);
	ok &= set_rates(port, opa, want);
	ok &= set_vls(port, opa, want);
	keep_settings(opa, &want->opa);
	if (node_is_switch(request->node))
		keep_switch_settings(port, opa, want);
	request->asked_to_reregister = has_address && want->client_reregister;
	if (request->asked_to_reregister)
		fabric_emit(fabric, port, EVENT_CLIENT_REREGISTER);
	ok &= opa_request_state(request, port, want);
	if (opa->downgrade_widths != downgrade_before && port->state != PORT_DOWN) {
		request_linger(request, port);
		link_apply_downgrade_policy(fabric, port);
	}
	return ok ? MAD_OK : MAD_INVALID_FIELD;
}

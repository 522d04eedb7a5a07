/* These records hold the settings, states and faults of nodes and ports. */
#include "model/extras.h"
#include "model/seats.h"
#include "model/tables.h"
#include "saved/records.h"
#include "sim/timeline.h"

const char *saved_width_name(unsigned width)
{
	static const char *const names[WIDTH_COUNT] = { "1x", "2x", "3x", "4x", "8x", "12x" };

	return names[width];
}

const char *saved_speed_name(unsigned speed)
{
	return speed_name(speed);
}

static void exchange_device(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);
	struct node_specs *specs = &node->specs;

	HEX(node, system_guid);
	TEXT(node, device_name);
	codec_require(codec, *node->device_name && !strchr(node->device_name, '/'),
	              "the device_name cannot be that of a file");
	HEX(specs, revision);
	HEX(specs, capabilities);
	TABLE(specs, firmware);
	TEXT(specs, psid);
	RANGE(specs, guid_cap, 1, GUID_MAX_ENTRIES);
	RANGE(specs, response_time, 0, 31);
	RANGE(specs, sl_to_vl_options, 0, 3);
	RANGE(specs, vl_cap, VL_0, VL_0_TO_14);
	RANGE(specs, vl_arbitration_cap, 0, VL_ARBITRATION_MAX_ENTRIES);
}

static bool has_node_faults(const struct fabric *fabric, const struct port *port)
{
	const struct node_faults *faults = &port_node(fabric, port)->faults;

	return faults->true_guid || faults->delay_ns || faults->muting.share > 0 || faults->is_off;
}

static void exchange_node_faults(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);
	struct node_faults *faults = node_faults_edit(codec->fabric, node);
	uint64_t guid =
		codec_hex(codec, "false_guid", faults->true_guid ? node->guid : 0, UINT64_MAX);

	if (guid) {
		faults->true_guid = node_true_guid(node);
		node->guid = guid;
	}
	FLAG(faults, is_off);
	RANGE(faults, delay_ns, 0, TIMELINE_END_NS);
	REAL(&faults->muting, share, 1);
	HEX(&faults->muting, class);
	HEX(&faults->muting, attribute);
	FLAG(&faults->muting, fails_reads);
}

static void exchange_switch(struct codec *codec, struct port *port)
{
	struct node *node = port_node(codec->fabric, port);

	FLAG(node, port_state_change);
	NUMBER(node, life_time);
	NUMBER(node, default_port);
	NUMBER(node, default_multicast_primary);
	NUMBER(node, default_multicast_other);
}

static void exchange_port(struct codec *codec, struct port *port)
{
	RANGE(port, state, PORT_DOWN, PORT_ACTIVE);
	RANGE(port, phys_state, PHYS_SLEEP, PHYS_LINK_UP);
	CHOICE(&port->rate, width, saved_width_name, WIDTH_COUNT);
	CHOICE(&port->rate, speed, saved_speed_name, SPEED_COUNT);
	SET(port, widths_supported, saved_width_name, WIDTH_COUNT);
	SET(port, widths_enabled, saved_width_name, WIDTH_COUNT);
	SET(port, speeds_supported, saved_speed_name, SPEED_COUNT);
	SET(port, speeds_enabled, saved_speed_name, SPEED_COUNT);
	RANGE(port, link_down_default, PHYS_SLEEP, PHYS_POLLING);
	RANGE(port, neighbor_mtu, MTU_256, MTU_10240);
	RANGE(port, operational_vls, VL_0, VL_0_TO_14);
	NUMBER(port, phy_error_threshold);
	NUMBER(port, overrun_threshold);
	NUMBER(port, vl_high_limit);
	NUMBER(port, vl_stall_count);
	NUMBER(port, head_of_queue_life);
	HEX(port, fec_disabled);
	FLAG(port, enforce_inbound);
	FLAG(port, enforce_outbound);
	FLAG(port, filter_raw_inbound);
	FLAG(port, filter_raw_outbound);
	FLAG(port, trained_without_fec);
	FLAG(port, fell_from_active);
	FLAG(port, is_lossy);
	RANGE(port, fall_cause, 0, FALL_CAUSES - 1);
}

void exchange_guard(struct codec *codec, struct key_guard *guard)
{
	uint64_t now_ns = fabric_now_ns(codec->fabric);
	uint64_t left_ns = guard->lease_end_ns ? MAX(guard->lease_end_ns, now_ns + 1) - now_ns : 0;

	HEX(guard, key);
	NUMBER(guard, protection);
	NUMBER(guard, lease_s);
	NUMBER(guard, violations);
	left_ns = codec_number(codec, "lease_left_ns", left_ns, 0, TIMELINE_END_NS);
	guard->lease_end_ns = left_ns ? now_ns + left_ns : 0;
}

static void exchange_address(struct codec *codec, struct port *port)
{
	uint64_t quiet_ns = port_extras(codec->fabric, port)->integrity_quiet_ns;
	struct end_port *end = port_end(codec->fabric, port);

	/* Whichever manager runs sets that bit again. */
	end->capabilities &= ~CAP_IS_SM;
	HEX(end, guid);
	HEX(end, gid_prefix);
	RANGE(end, lid, 0, LID_16B_MAX);
	RANGE(end, lmc, 0, LMC_MAX);
	RANGE(end, sm_lid, 0, LID_16B_MAX);
	RANGE(end, sm_sl, 0, port_layer(port)->sl_count - 1);
	HEX(end, capabilities);
	HEX(end, capabilities2);
	RANGE(end, subnet_timeout, 0, 31);
	NUMBER(end, multicast_trap_suppression);
	NUMBER(end, switch_port_number);
	exchange_guard(codec, &end->m_key);
	quiet_ns = codec_number(codec, "integrity_quiet_ns", quiet_ns, 0, UINT64_MAX);
	if (quiet_ns)
		port_extras_edit(codec->fabric, port)->integrity_quiet_ns = quiet_ns;
}

static bool is_seat(const struct fabric *fabric, const struct port *port)
{
	return seat_at(fabric, port);
}

static void exchange_seat(struct codec *codec, struct port *port)
{
	struct seat seat = codec->output ? *seat_at(codec->fabric, port) : (struct seat){};

	RANGE(&seat, priority, 0, 15);
	FLAG(&seat, is_master);
	seat_add(codec->fabric, port, seat.priority, seat.is_master);
}

static bool has_specs(const struct fabric *fabric, const struct port *port)
{
	const struct port_specs *specs = &port_extras(fabric, port)->specs;

	return specs->are_known || *specs->cage_label;
}

static void exchange_specs(struct codec *codec, struct port *port)
{
	struct port_specs *specs = &port_extras_edit(codec->fabric, port)->specs;

	TEXT(specs, cage_label);
	FLAG(specs, are_known);
	FLAG(specs, hides_link);
	RANGE(specs, vl_cap, specs->are_known, VL_0_TO_14);
	RANGE(specs, vl_arbitration_cap, 0, VL_ARBITRATION_MAX_ENTRIES);
	RANGE(specs, mtu_cap, 0, MTU_10240);
	NUMBER(specs, round_trip_latency);
	NUMBER(specs, max_credit_hint);
}

static bool has_faults(const struct fabric *fabric, const struct port *port)
{
	const struct port_faults *faults = port_faults(fabric, port);

	return faults->loss > 0 || faults->errors_per_s > 0 || faults->flap.period_ns ||
	       faults->speeds_lost || faults->widths_lost || faults->stuck_in ||
	       faults->is_unplugged || faults->has_false_lid;
}

static void exchange_faults(struct codec *codec, struct port *port)
{
	struct port_faults *faults = port_faults_edit(codec->fabric, port);

	FLAG(faults, is_unplugged);
	RANGE(faults, stuck_in, 0, PORT_INIT);
	SET(faults, widths_lost, saved_width_name, WIDTH_COUNT);
	SET(faults, speeds_lost, saved_speed_name, SPEED_COUNT);
	REAL(faults, loss, 1);
	REAL(faults, errors_per_s, ERRORS_MAX_PER_S);
	RANGE(&faults->flap, period_ns, 0, TIMELINE_END_NS);
	RANGE(&faults->flap, down_ns, 0, TIMELINE_END_NS);
	RANGE(&faults->flap, next_ns, 0, 2 * TIMELINE_END_NS);
	NUMBER(&faults->flap, count);
	FLAG(faults, has_false_lid);
	RANGE(faults, true_lid, 0, LID_16B_MAX);
	RANGE(faults, true_lmc, 0, LMC_MAX);
}

static bool has_sampled(const struct fabric *fabric, const struct port *port)
{
	const struct sample *sample = &port_extras(fabric, port)->sample;

	return sample->step_ns || sample->status || sample->tag || *sample->selectors;
}

static void exchange_sample(struct codec *codec, struct port *port)
{
	const struct node *node = port_node(codec->fabric, port);
	struct sample *sample = &port_extras_edit(codec->fabric, port)->sample;

	RANGE(sample, status, 0, SAMPLE_UNREAD);
	RANGE(sample, port_number, node_first_port_number(node), node->port_count);
	RANGE(sample, step_ns, 0, 2 * TIMELINE_END_NS);
	NUMBER(sample, delay_ticks);
	NUMBER(sample, interval_ticks);
	HEX(sample, tag);
	TABLE(sample, selectors);
	TABLE(sample, counts);
	TABLE(sample, results);
}

const struct port_record device_records[] = {
	{ "device", is_first_port, nullptr, exchange_device },
	{ "node-faults", is_first_port, has_node_faults, exchange_node_faults },
	{ "switch", is_port0, nullptr, exchange_switch },
	{ "port", nullptr, nullptr, exchange_port },
	{ "address", is_end_port, nullptr, exchange_address },
	{ "seat", is_end_port, is_seat, exchange_seat },
	{ "specs", nullptr, has_specs, exchange_specs },
	{ "faults", nullptr, has_faults, exchange_faults },
	{ "sample", is_end_port, has_sampled, exchange_sample },
	{},
};

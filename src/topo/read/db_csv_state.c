/* The settings, keys, counters and managers of ibdiagnet2's db_csv go straight into the image. */
#include <stdio.h>

#include "base/text.h"
#include "model/link.h"
#include "model/seats.h"
#include "model/tables.h"
#include "topo/read/db_csv.h"
#include "topo/sickness.h"
#include "wire/sa.h"
#include "wire/smp.h"

/* A member keeps its value unless the row has one. */
#define TAKE(member, column, most) ((member) = row_number(row, column, most, member))
/* Here a 0 counts as none too. */
#define TAKE_CODE(member, column, most) ((member) = row_number(row, column, most, 0) ?: (member))

struct counter_column {
	size_t column;
	enum counter counter;
};

struct state {
	const struct db_csv *db;
	struct fabric *fabric;
	ARRAY(struct counter_column) counters;
};

static struct node *node_of(const struct state *state, struct row *row)
{
	const struct db_node *node = db_node_of(state->db, row, "NodeGUID");

	return node ? node_at(state->fabric, node->drafted->index) : nullptr;
}

static struct port *port_of(const struct state *state, struct row *row, const char *number_column)
{
	const struct db_port *port = db_port_of(state->db, row, "NodeGUID", number_column);

	return port ? draft_port(state->db->draft, &port->end) : nullptr;
}

static void take_node(void *context, struct row *row)
{
	struct node *node = node_of(context, row);

	if (node)
		TAKE(node->specs.revision, "revision", UINT32_MAX);
}

static void take_switch(void *context, struct row *row)
{
	struct node *node = node_of(context, row);

	if (!node || !node_is_switch(node))
		return;
	TAKE(node->default_port, "DefPort", UINT8_MAX);
	TAKE(node->default_multicast_primary, "DefMCastPriPort", UINT8_MAX);
	TAKE(node->default_multicast_other, "DefMCastNotPriPort", UINT8_MAX);
	TAKE(node->life_time, "LifeTimeValue", 31);
	TAKE(node->specs.sl_to_vl_options, "OptimizedSLVLMapping", 3);
	node->multicast.top = lid_from_ib(row_number(row, "MCastFDBTop", UINT16_MAX, 0));
}

/* Old firmware has only the short form of its version. */
static void take_firmware(void *context, struct row *row)
{
	static const char *const columns[][3] = {
		{ "FWInfo_Extended_Major", "FWInfo_Extended_Minor", "FWInfo_Extended_SubMinor" },
		{ "FWInfo_Major", "FWInfo_Minor", "FWInfo_SubMinor" },
	};
	const char *const *version = columns[!row_number(row, **columns, UINT32_MAX, 0)];
	const char *psid = row_text(row, "FWInfo_PSID");
	const struct state *state = context;
	struct node *node = node_of(state, row);

	if (!node)
		return;
	TAKE(node_hardware_edit(state->fabric, node)->earlier_s, "HWInfo_UpTime", UINT32_MAX);
	for (unsigned i = 0; row_number(row, *version, UINT32_MAX, 0) && i < 3; i++)
		node->specs.firmware[i] = row_number(row, version[i], UINT32_MAX, 0);
	if (strcmp(psid, "UNKNOWN") != 0)
		snprintf(node->specs.psid, sizeof(node->specs.psid), "%s", psid);
}

static void take_temperature(void *context, struct row *row)
{
	const struct state *state = context;
	struct node *node = node_of(state, row);

	if (node)
		node_hardware_edit(state->fabric, node)->temperature =
			(int16_t)(EIGHTHS * row_number(row, "CurrentTemperature", UINT8_MAX, 0));
}

static void take_address(struct fabric *fabric, struct port *port, struct row *row)
{
	struct node_specs *specs = &port_node(fabric, port)->specs;
	struct end_port *end = port_end(fabric, port);

	TAKE_CODE(end->guid, "PortGuid", UINT64_MAX);
	TAKE_CODE(end->gid_prefix, "GIDPrfx", UINT64_MAX);
	TAKE(end->m_key.key, "MKey", UINT64_MAX);
	TAKE(end->m_key.lease_s, "M_KeyLeasePeriod", UINT16_MAX);
	TAKE(end->m_key.protection, "MKeyProtBits", 3);
	TAKE(end->m_key.violations, "MKeyViolations", UINT16_MAX);
	end->sm_lid = draft_lid(row_number(row, "MSMLID", UINT16_MAX, 0));
	TAKE(end->sm_sl, "MSMSL", 15);
	TAKE(end->subnet_timeout, "SubnTmo", 31);
	TAKE(end->multicast_trap_suppression, "MulticastPKeyTrapSuppressionEnabled", 3);
	TAKE(end->capabilities2, "CapMsk2", UINT16_MAX);
	/* Whichever manager runs sets that bit. */
	specs->capabilities = end->capabilities =
		row_number(row, "CapMsk", UINT32_MAX, end->capabilities) & ~CAP_IS_SM;
	specs->guid_cap =
		MIN(row_number(row, "GUIDCap", UINT8_MAX, 0) ?: specs->guid_cap, GUID_MAX_ENTRIES);
	TAKE(specs->response_time, "RespTimeValue", 31);
	port_count(fabric, port, CTR_PKEY_VIOLATIONS,
	           row_number(row, "PKeyViolations", UINT16_MAX, 0));
	port_count(fabric, port, CTR_QKEY_VIOLATIONS,
	           row_number(row, "QKeyViolations", UINT16_MAX, 0));
}

static void take_specs(struct fabric *fabric, struct port *port, struct row *row)
{
	struct port_specs specs = port_specs(fabric, port);

	specs.are_known = true;
	specs.hides_link = !port->number && !row_number(row, "PortState", 15, PORT_ACTIVE);
	TAKE_CODE(specs.vl_cap, "VLCap", VL_0_TO_14);
	TAKE_CODE(specs.mtu_cap, "MTUCap", MTU_4096);
	specs.vl_arbitration_cap =
		MIN(row_number(row, "VLArbLowCap", UINT8_MAX, specs.vl_arbitration_cap),
	            VL_ARBITRATION_MAX_ENTRIES);
	TAKE(specs.round_trip_latency, "LinkRoundTripLatency", 0xffffff);
	TAKE(specs.max_credit_hint, "MaxCreditHint", UINT16_MAX);
	port_extras_edit(fabric, port)->specs = specs;
}

static void take_settings(struct port *port, struct row *row)
{
	port->widths_supported = widths_decode(row_number(row, "LinkWidthSup", UINT8_MAX, 0))
	                                 ?: port->widths_supported;
	port->widths_enabled =
		widths_decode(row_number(row, "LinkWidthEn", UINT8_MAX, 0)) & port->widths_supported
			?: port->widths_supported;
	port->speeds_supported = db_speeds(row, "LinkSpeedSup") ?: port->speeds_supported;
	port->speeds_enabled =
		db_speeds(row, "LinkSpeedEn") & port->speeds_supported ?: port->speeds_supported;
	TAKE_CODE(port->link_down_default, "LinkDownDefState", PHYS_POLLING);
	TAKE_CODE(port->neighbor_mtu, "NMTU", MTU_4096);
	TAKE_CODE(port->operational_vls, "OpVLs", VL_0_TO_14);
	TAKE(port->vl_high_limit, "VLHighLimit", UINT8_MAX);
	TAKE(port->vl_stall_count, "VLStallCnt", 7);
	TAKE(port->head_of_queue_life, "HoQLife", 31);
	TAKE(port->phy_error_threshold, "LocalPhyError", 15);
	TAKE(port->overrun_threshold, "OverrunErrs", 15);
	TAKE(port->enforce_inbound, "PartEnfInb", 1);
	TAKE(port->enforce_outbound, "PartEnfOutb", 1);
	TAKE(port->filter_raw_inbound, "FilterRawInb", 1);
	TAKE(port->filter_raw_outbound, "FilterRawOutb", 1);
	port->trained_without_fec = !row_number(row, "FECActv", UINT16_MAX, 1);
}

static void take_port(void *context, struct row *row)
{
	const struct state *state = context;
	const struct db_port *listed = db_port_of(state->db, row, "NodeGuid", "PortNum");
	struct port *port = listed ? draft_port(state->db->draft, &listed->end) : nullptr;
	unsigned link_state = row_number(row, "PortState", 15, 0);

	if (!port)
		return;
	if (!port_is_external(state->fabric, port))
		take_address(state->fabric, port, row);
	take_specs(state->fabric, port, row);
	take_settings(port, row);
	if (port->peer == NONE && listed->has_rate)
		port->rate = listed->rate;
	if (link_state == PORT_ACTIVE && port->state == PORT_INIT)
		port->state = PORT_ACTIVE;
	else if (link_state == PORT_DOWN ? port->number : state->db->has_active_link)
		port_hold_state(state->fabric, port, link_state,
		                row_number(row, "PortPhyState", 15, 0));
}

static void take_label(void *context, struct row *row)
{
	const struct state *state = context;
	struct port *port = port_of(state, row, "PortNum");

	if (port)
		snprintf(port_extras_edit(state->fabric, port)->specs.cage_label,
		         CAGE_LABEL_SIZE + 1, "%s", row_text(row, "Label"));
}

/* The section lists only the slots that are in use. */
static void take_pkey(void *context, struct row *row)
{
	const struct state *state = context;
	struct port *port = port_of(state, row, "LocalPortNum");
	unsigned slot = row_required(row, "Index", UINT16_MAX);
	uint16_t pkey = row_required(row, "PKey", UINT16_MAX);

	if (slot < PKEYS_PER_BLOCK)
		slot += PKEYS_PER_BLOCK * row_number(row, "BlockNum", UINT16_MAX, 0);
	if (row_number(row, "Membership", 1, 0))
		pkey |= PKEY_FULL_MEMBER;
	if (!port || row->is_bad)
		return;
	if (slot >= pkey_table_size(state->fabric, port)) {
		source_warn(row->source, "this port has no slot %u, so the P_Key is left out",
		            slot);
		return;
	}
	if (!port->pkeys)
		*pkey_table_edit(state->fabric, port) = 0;
	pkey_table_edit(state->fabric, port)[slot] = pkey;
}

/* A switch's own tables are seldom listed. A manager gives each port its adapter's keys. */
static void share_pkeys(struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);
	unsigned count = 0;

	if (port->pkeys || !peer || !peer->pkeys || !port_is_external(fabric, port))
		return;
	for (unsigned slot = 0; slot < pkey_table_size(fabric, peer); slot++)
		if (pkey_table(fabric, peer)[slot] && count < pkey_table_size(fabric, port))
			pkey_table_edit(fabric, port)[count++] = pkey_table(fabric, peer)[slot];
}

/* The wide form of a counter has one of these endings. It comes last, and so overrules. */
static void find_counters(struct state *state, const struct cells *header)
{
	static const char *const endings[] = { "", "Ext", "Extended" };

	for (unsigned i = 0; i < ARRAY_SIZE(endings); i++) {
		for (size_t column = 0; column < header->starts.count; column++) {
			const char *title = cell_text(header, column);
			size_t length = strlen(title) - MIN(strlen(title), strlen(endings[i]));
			struct counter_name name;
			int counter;

			snprintf(name.text, sizeof(name.text), "%.*s", (int)length, title);
			counter = strcmp(title + length, endings[i]) ? -1
			                                             : counter_by_name(name.text);
			if (counter >= 0)
				*array_push(&state->counters) =
					(struct counter_column){ column, counter };
		}
	}
}

static void take_counters(void *context, struct row *row)
{
	static const uint64_t totals[CTR_COUNT];
	struct state *state = context;
	struct port *port = port_of(state, row, "PortNumber");
	uint64_t values[CTR_COUNT];

	if (row->is_first)
		find_counters(state, &row->header);
	array_for_each(each, &state->counters)
		values[each->counter] = 0;
	array_for_each(each, &state->counters)
		values[each->counter] =
			row_number_at(row, each->column, UINT64_MAX, values[each->counter]);
	array_for_each(each, &state->counters)
		if (port && values[each->counter])
			port_hold_counter(state->fabric, port, each->counter, values[each->counter],
			                  totals);
}

static void take_manager(void *context, struct row *row)
{
	const struct state *state = context;
	struct port *port = port_of(state, row, "PortNumber");

	if (port)
		seat_add(state->fabric, port_addressed(state->fabric, port),
		         row_number(row, "Priority", 15, 0),
		         row_number(row, "SmState", 15, SM_STATE_MASTER) == SM_STATE_MASTER);
}

bool db_csv_read_state(struct db_csv *db)
{
	static const struct {
		const char *name;
		void (*take)(void *context, struct row *row);
	} sections[] = {
		{ "NODES", take_node },          { "SWITCHES", take_switch },
		{ "NODES_INFO", take_firmware }, { "TEMP_SENSING", take_temperature },
		{ "PORTS", take_port },          { "PORT_HIERARCHY_INFO", take_label },
		{ "PKEY", take_pkey },           { "PM_INFO", take_counters },
		{ "SM_INFO", take_manager },
	};
	struct state state = { db, db->draft->fabric };
	bool ok = true;

	for (unsigned i = 0; ok && i < ARRAY_SIZE(sections); i++)
		ok = section_read(&db->sections, sections[i].name, sections[i].take, &state);
	for_each_port(port, state.fabric) {
		share_pkeys(state.fabric, port);
		if (port_starts_cable(state.fabric, port) && port->state != PORT_DOWN)
			link_hold_rate(state.fabric, port, port->rate);
	}
	free(state.counters.items);
	return ok;
}

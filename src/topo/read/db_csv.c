/* This reader takes the nodes and cables of ibdiagnet2's db_csv. */
#include "topo/read/db_csv.h"

#include <inttypes.h>

#include "base/text.h"
#include "model/tables.h"

#define EXTENDED_NONE 30 /* This code disables all extended speeds. */

struct db_node *db_node_of(const struct db_csv *db, struct row *row, const char *guid_column)
{
	uint64_t guid = row_required(row, guid_column, UINT64_MAX);
	struct db_node *node;

	HASH_FIND(hh, db->nodes, &guid, sizeof(guid), node);
	if (!node)
		row_fail(row, "NODES has no node %#018" PRIx64, guid);
	return row->is_bad ? nullptr : node;
}

struct db_port *db_port_of(const struct db_csv *db, struct row *row, const char *guid_column,
                           const char *number_column)
{
	struct db_node *node = db_node_of(db, row, guid_column);
	unsigned number = row_required(row, number_column, NODE_MAX_PORTS);

	if (node &&
	    (number > node->drafted->port_count || (!number && node->drafted->type != NODE_SWITCH)))
		row_fail(row, "\"%s\" has no port %u", draft_node_name(node->drafted), number);
	return !node || row->is_bad ? nullptr : &node->ports[number];
}

unsigned db_speeds(struct row *row, const char *column)
{
	uint32_t code = row_number(row, column, UINT32_MAX, 0);
	unsigned extended = (code >> 8 & 0xff) == EXTENDED_NONE ? 0 : code >> 8 & 0xf;

	return (code & 7) | extended << SPEED_FDR | (code >> 16 & 1) << SPEED_FDR10 |
	       (code >> 24 & 1) << SPEED_XDR;
}

static void take_node(void *context, struct row *row)
{
	struct db_csv *db = context;
	struct place place = row->source->place;
	uint64_t guid = row_required(row, "NodeGUID", UINT64_MAX);
	unsigned type = row_required(row, "NodeType", NODE_ROUTER);
	unsigned port_count = row_required(row, "NumPorts", NODE_MAX_PORTS);
	const char *description = row_text(row, "NodeDesc");
	struct draft_node *drafted;
	struct db_node *node;

	if (!type || !port_count)
		row_fail(row, "a node needs a type and at least one port");
	drafted = row->is_bad ? nullptr : draft_mention_guid(db->draft, place, type, guid);
	if (!drafted || !draft_declare(db->draft, place, drafted, type, port_count)) {
		row->is_bad = true;
		return;
	}
	draft_describe(db->draft, place, drafted, description, strlen(description), true);
	drafted->system_guid = row_number(row, "SystemImageGUID", UINT64_MAX, guid);
	drafted->has_system_guid = true;
	drafted->vendor_id = row_number(row, "VendorID", 0xffffff, UNKNOWN_ID);
	drafted->device_id = row_number(row, "DeviceID", UINT16_MAX, UNKNOWN_ID);
	drafted->sizes.pkeys =
		MIN(row_number(row, "PartitionCap", UINT16_MAX, 0), PKEY_MAX_ENTRIES);
	if (type == NODE_SWITCH)
		drafted->port0_guid = row_number(row, "PortGUID", UINT64_MAX, 0);

	db->port_total += port_count;
	if (db->port_total > TOPO_MAX_PORTS)
		row_fail(row, "more than %d ports", TOPO_MAX_PORTS);
	node = zalloc(1, sizeof(*node) + (port_count + 1) * sizeof(*node->ports));
	node->guid = guid;
	node->drafted = drafted;
	for (unsigned number = 0; number <= port_count; number++)
		node->ports[number].end = (struct draft_end){ drafted, .number = number };
	HASH_ADD(hh, db->nodes, guid, sizeof(guid), node);
}

static void take_switch(void *context, struct row *row)
{
	const struct db_node *node = db_node_of(context, row, "NodeGUID");
	struct table_sizes *sizes;

	if (!node || node->drafted->type != NODE_SWITCH)
		return;
	sizes = &node->drafted->sizes;
	sizes->linear = MIN(row_number(row, "LinearFDBCap", UINT16_MAX, 0), TOPO_MAX_LIDS + 1);
	sizes->multicast =
		MIN(row_number(row, "MCastFDBCap", UINT16_MAX, 0), MULTICAST_MAX_ENTRIES);
	sizes->enforced_pkeys = MIN(row_number(row, "PartEnfCap", UINT16_MAX, 0), PKEY_MAX_ENTRIES);
	node->drafted->enhanced_port0 = row_number(row, "ENP0", 1, 0);
}

static void take_port(void *context, struct row *row)
{
	struct db_csv *db = context;
	struct db_port *port = db_port_of(db, row, "NodeGuid", "PortNum");
	unsigned widths = widths_decode(row_number(row, "LinkWidthActv", UINT8_MAX, 0));
	unsigned speeds = db_speeds(row, "LinkSpeedActv");
	struct draft_node *node;

	if (!port)
		return;
	node = port->end.node;
	port->has_rate = widths && speeds;
	if (port->has_rate)
		port->rate = (struct rate){ top_bit(widths), top_bit(speeds) };
	db->has_active_link |=
		port->end.number && row_number(row, "PortState", 15, 0) == PORT_ACTIVE;
	if (node->type == NODE_SWITCH && port->end.number)
		return;
	port->end.guid = row_number(row, "PortGuid", UINT64_MAX, 0);
	port->end.lid = draft_lid(row_number(row, "LID", UINT16_MAX, 0));
	port->end.lmc = row_number(row, "LMC", LMC_MAX, 0);
	if (node->type == NODE_SWITCH) {
		node->lid = port->end.lid;
		node->lmc = port->end.lmc;
		node->lid_place = row->source->place;
	}
}

static void take_link(void *context, struct row *row)
{
	const struct db_csv *db = context;
	const struct db_port *a = db_port_of(db, row, "NodeGuid1", "PortNum1");
	const struct db_port *b = db_port_of(db, row, "NodeGuid2", "PortNum2");
	struct draft_cable cable = { .place = row->source->place };

	if (!a || !b)
		return;
	if (!a->end.number || !b->end.number) {
		row_fail(row, "port 0 cannot have a cable");
		return;
	}
	cable.ends[0] = a->end;
	cable.ends[1] = b->end;
	if (a->has_rate || b->has_rate)
		draft_cable_measure(&cable, a->has_rate ? a->rate : b->rate);
	row->is_bad = !draft_add_cable(db->draft, &cable);
}

static bool read_cabling(struct db_csv *db)
{
	const struct sections *sections = &db->sections;
	struct place whole = { sections->source->place.file };

	if (!sections_have(sections, "NODES") || !sections_have(sections, "LINKS"))
		return draft_fail(db->draft, whole, "it has no START_%s; is the file cut short?",
		                  sections_have(sections, "NODES") ? "LINKS" : "NODES");
	if (!sections_have(sections, "PORTS"))
		draft_warn(db->draft, whole, "it has no START_PORTS, and so no LIDs or rates");
	return section_read(sections, "NODES", take_node, db) &&
	       section_read(sections, "SWITCHES", take_switch, db) &&
	       section_read(sections, "PORTS", take_port, db) &&
	       section_read(sections, "LINKS", take_link, db);
}

static bool read_file(struct source *source)
{
	struct db_csv db = { .draft = source->draft };
	bool ok = sections_find(&db.sections, source) && read_cabling(&db) &&
	          draft_build(db.draft) &&
	          (!draft_keeps_state(db.draft, PROFILE_MLX5) || db_csv_read_state(&db));

	hash_free_all(db.nodes, free);
	sections_free(&db.sections);
	return ok;
}

static bool knows(const char *line)
{
	return take_text(&line, "START_") && *line >= 'A' && *line <= 'Z';
}

const struct reader db_csv_reader = { knows, read_file };

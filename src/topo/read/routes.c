/*
 * This reader puts dumped forwarding tables in the image. OpenSM's opensm-lfts.dump, dump_fts and
 * ibroute have the first form, and the .fdbs of OpenSM and ibdiagnet the second:
 *
 *   Unicast lids [0-27] of switch Lid 4 guid 0x0002c90300200008 ('leaf1'):
 *   0x0002 001 # Channel Adapter portguid 0x0002c90300100009: 'host1 mlx5_0'
 *   27 lids dumped
 *
 *   dump_ucast_routes: Switch 0x0002c90300200008
 *   0x0002 : 001  : 01   : yes
 */
#include <inttypes.h>

#include "base/text.h"
#include "model/query/labels.h"
#include "model/tables.h"
#include "topo/read/source.h"

#define PORT_GUID "portguid "

struct by_guid {
	uint64_t guid;
	struct port *port;
	UT_hash_handle hh;
};

struct routes {
	struct source *source;
	struct fabric *fabric;
	struct by_guid *entries, *switches, *end_ports;
	const struct port **owners; /* LIDs index it. */
	uint32_t last_lid;
	struct node *node;  /* The present table is this switch's. It is null in any other table. */
	uint32_t open_line; /* A table that began here has yet to say that it is whole. */
	unsigned tables;
	bool is_in_table, has_warned;
};

static struct port *find(const struct by_guid *table, uint64_t guid)
{
	const struct by_guid *entry;

	HASH_FIND(hh, table, &guid, sizeof(guid), entry);
	return entry ? entry->port : nullptr;
}

static void own_lids(struct routes *routes, const struct port *port)
{
	const struct end_port *end = port_end(routes->fabric, port);

	for (uint32_t i = 0; end->lid && i < BIT(end->lmc); i++)
		if (end->lid + i <= routes->last_lid)
			routes->owners[end->lid + i] = port;
}

static void index_ports(struct routes *routes)
{
	struct fabric *fabric = routes->fabric;
	struct by_guid *next = routes->entries =
		NEW(struct by_guid, fabric->size.end_ports + fabric->size.switches);

	routes->owners = NEW(const struct port *, routes->last_lid + 1);
	for_each_node(node, fabric) {
		for_each_end_port_of(port, fabric, node) {
			struct by_guid *entry = next++;

			if (!port_layer(port)->has_manager)
				continue;
			own_lids(routes, port);
			*entry = (struct by_guid){ port_end(fabric, port)->guid, port };
			HASH_ADD(hh, routes->end_ports, guid, sizeof(uint64_t), entry);
			if (port->number)
				continue;
			entry = next++;
			*entry = (struct by_guid){ node->guid, port };
			HASH_ADD(hh, routes->switches, guid, sizeof(uint64_t), entry);
		}
	}
}

#define refuse(routes, text, ...)                                                                  \
	source_fail((routes)->source, text "; are these the routes of another fabric?", __VA_ARGS__)

/* A topology may lack LIDs, or the LMC. The port then takes them from the routes. */
static bool give_lid(struct routes *routes, uint32_t lid, const struct port *port)
{
	struct fabric *fabric = routes->fabric;
	struct end_port *end = port_end(fabric, port);

	if (end_port_has_lid(end, lid))
		return true;
	if (routes->owners[lid])
		return refuse(routes, "LID %u leads to %s here, but belongs to %s", lid,
		              port_label(fabric, port).text,
		              port_label(fabric, routes->owners[lid]).text);
	if (end->lid && (lid != end->lid + BIT(end->lmc) || end->lid % BIT(end->lmc + 1) ||
	                 end->lmc == LMC_MAX))
		return refuse(routes, "LID %u leads to %s here, which has LID %u", lid,
		              port_label(fabric, port).text, end->lid);
	end->lmc = end->lid ? end->lmc + 1 : 0;
	end->lid = end->lid ?: lid;
	own_lids(routes, port);
	return true;
}

static bool take_destination(struct routes *routes, uint32_t lid, const char *rest)
{
	const struct port *port = routes->owners[lid];
	uint64_t guid;

	rest = strstr(rest, PORT_GUID);
	if (!rest || !take_text(&rest, PORT_GUID) || !take_hex(&rest, &guid) ||
	    (port && port_end(routes->fabric, port)->guid == guid))
		return true;
	port = find(routes->end_ports, guid);
	return port ? give_lid(routes, lid, port)
	            : refuse(routes, "no port has the GUID %#018" PRIx64, guid);
}

static bool take_last_hop(struct routes *routes, uint32_t lid, const struct port *out)
{
	const struct port *next = out->number ? port_peer(routes->fabric, out) : out;

	if (next)
		return port_is_external(routes->fabric, next) || give_lid(routes, lid, next);
	if (routes->owners[lid] && !routes->has_warned) {
		source_warn(routes->source,
		            "%s has no cable; the built-in manager moves all such routes",
		            port_label(routes->fabric, out).text);
		routes->has_warned = true;
	}
	return true;
}

static bool read_entry(struct routes *routes, const char *line)
{
	struct node *node = routes->node;
	uint64_t lid, number = NO_ROUTE;

	if (!take_hex(&line, &lid) || !take_blanks(&line))
		return source_fail(routes->source,
		                   "expected a LID and a port; is the line cut short?");
	take_text(&line, ":");
	take_blanks(&line);
	if (!take_decimal(&line, &number) && !take_text(&line, "UNREACHABLE"))
		return source_fail(routes->source, "expected a port or UNREACHABLE after the LID");
	if (number == NO_ROUTE || !lid)
		return true;
	if (lid >= node->specs.sizes.linear)
		return refuse(routes, "LID %" PRIu64 " is beyond the table of %s", lid,
		              node_label(routes->fabric, node).text);
	if (number > node->port_count)
		return refuse(routes, "%s has no port %" PRIu64,
		              node_label(routes->fabric, node).text, number);
	linear_table_edit(routes->fabric, node, lid + 1)[lid] = number;
	node->linear.top = node->linear.size - 1;
	return take_destination(routes, lid, line) &&
	       take_last_hop(routes, lid, node_port(routes->fabric, node, number));
}

static bool is_whole(struct routes *routes)
{
	return !routes->open_line ||
	       draft_fail(routes->source->draft,
	                  (struct place){ routes->source->place.file, routes->open_line },
	                  "this table does not end in \"lids dumped\"; is the file cut short?");
}

static bool start_table(struct routes *routes, const char *rest, bool has_ending)
{
	const struct port *port0;
	uint64_t guid;

	if (!is_whole(routes))
		return false;
	rest = rest ? strstr(rest, "0x") : nullptr;
	if (!rest || !take_hex(&rest, &guid))
		return source_fail(routes->source, "expected a switch's GUID");
	port0 = find(routes->switches, guid) ?: find(routes->end_ports, guid);
	if (!port0 || port0->number)
		return refuse(routes, "no switch has the GUID %#018" PRIx64, guid);
	routes->node = port_node(routes->fabric, port0);
	routes->open_line = has_ending ? routes->source->place.line : 0;
	routes->is_in_table = true;
	routes->tables++;
	linear_table_edit(routes->fabric, routes->node, 1);
	return true;
}

static bool read_line(struct routes *routes, const char *line)
{
	uint64_t number;

	if (line[0] == '0' && line[1] == 'x') {
		if (!routes->is_in_table)
			return source_fail(routes->source,
			                   "a route, but no line before it names its switch");
		return !routes->node || read_entry(routes, line);
	}
	if (take_text(&line, "Unicast lids"))
		return start_table(routes, strstr(line, " guid "), true);
	if (strstr(line, "dump_ucast_routes: Switch"))
		return start_table(routes, line, false);
	/* Multicast tables belong to groups, and a switch's private tables to adaptive routing. */
	if (take_text(&line, "Multicast mlids") ||
	    (take_text(&line, "PLFT_NUM:") && !parse_number(skip_blanks(line), 0, 0, &number))) {
		routes->node = nullptr;
		routes->is_in_table = true;
	} else if (is_digit(*line) && strstr(line, "lids dumped")) {
		routes->open_line = 0;
	}
	return true;
}

static void warn_of_blanks(const struct routes *routes)
{
	const struct node *first = nullptr;
	unsigned count = 0;

	for_each_switch(node, routes->fabric) {
		if (!node->linear.size && node_layer(node)->has_manager) {
			first = first ?: node;
			count++;
		}
	}
	if (first)
		draft_warn(
			routes->source->draft, (struct place){ routes->source->place.file },
			"it has no table for %u of the switches, such as %s; the built-in manager "
			"gives those its own routes",
			count, node_label(routes->fabric, first).text);
}

bool routes_read(struct source *source, bool may_be_empty)
{
	struct fabric *fabric = source->draft->fabric;
	struct routes routes = { source, fabric };
	bool ok = fabric_layer(fabric)->has_manager ||
	          source_fail(source, "RoCE has no forwarding tables to load");

	for_each_switch(node, fabric) {
		routes.last_lid = MAX(routes.last_lid, node->specs.sizes.linear);
		node->linear.size = 0;
	}
	fabric_image(fabric)->routing = ROUTING_FOREIGN;
	index_ports(&routes);
	for (const char *line; ok && (line = source_line(source));)
		ok = read_line(&routes, line);
	ok = ok && is_whole(&routes) &&
	     (routes.tables || may_be_empty ||
	      draft_fail(source->draft, (struct place){ source->place.file, 1 },
	                 "no routes: expected opensm-lfts.dump, a .fdbs file, or what dump_fts or "
	                 "ibroute prints"));
	if (ok && routes.tables)
		warn_of_blanks(&routes);
	HASH_CLEAR(hh, routes.switches);
	HASH_CLEAR(hh, routes.end_ports);
	free(routes.entries);
	free(routes.owners);
	return ok;
}

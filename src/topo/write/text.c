/* A fabric is listed here in ibnetdiscover's format, in JSON and in DOT. */
#include <inttypes.h>

#include "base/json.h"
#include "topo/write/write.h"

static void write_end(FILE *out, const struct fabric *fabric, const struct port *port)
{
	fprintf(out, "[%u]", port->number);
	if (!port_is_external(fabric, port))
		fprintf(out, "(%" PRIx64 ") ", port_end(fabric, port)->guid);
}

static void write_port(FILE *out, const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);
	const struct node *far = port_node(fabric, peer);

	write_end(out, fabric, port);
	fprintf(out, "\t\"%c-%016" PRIx64 "\"", node_type_letter(far->type), far->guid);
	write_end(out, fabric, peer);
	fputs("\t\t# ", out);
	if (!port_is_external(fabric, port))
		fprintf(out, "lid %u lmc %u ", port_end(fabric, port)->lid,
		        port_end(fabric, port)->lmc);
	fprintf(out, "\"%s\" lid %u %s\n", far->description, port_end(fabric, peer)->lid,
	        rate_name(port->rate).text);
}

static void write_node(FILE *out, const struct fabric *fabric, const struct node *node)
{
	static const char *const keys[] = { nullptr, "ca", "switch", "rt" };
	static const char *const words[] = { nullptr, "Ca", "Switch", "Rt" };
	const struct end_port *end = port_end(fabric, node_port(fabric, node, 1));

	fprintf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (node->system_guid)
		fprintf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	fprintf(out, "%sguid=0x%" PRIx64, keys[node->type], node->guid);
	if (node_is_switch(node))
		fprintf(out, "(%" PRIx64 ")", end->guid);
	fprintf(out, "\n%s\t%u \"%c-%016" PRIx64 "\"\t\t# \"%s\"", words[node->type],
	        node->port_count, node_type_letter(node->type), node->guid, node->description);
	if (node_is_switch(node))
		fprintf(out, " %s port 0 lid %u lmc %u", node->enhanced_port0 ? "enhanced" : "base",
		        end->lid, end->lmc);
	fputc('\n', out);
	for_each_port_of(port, fabric, node)
		if (port->peer != NONE)
			write_port(out, fabric, port);
}

void write_ibnetdiscover(FILE *out, const struct fabric *fabric)
{
	fputs("#\n# Topology file: written by fauxfab\n#\n", out);
	for_each_node(node, fabric)
		write_node(out, fabric, node);
}

static json_t *describe_address(const struct fabric *fabric, const struct port *port)
{
	const struct end_port *end = port_end(fabric, port);

	return json_pack("{s:i, s:o, s:i, s:i}", "port", port->number, "guid", json_guid(end->guid),
	                 "lid", end->lid, "lmc", end->lmc);
}

static json_t *describe_node(const struct fabric *fabric, const struct node *node)
{
	static const char *const types[] = { nullptr, "adapter", "switch", "router" };
	bool is_switch = node_is_switch(node);
	json_t *addresses = json_array();

	for (unsigned number = !is_switch; number <= (is_switch ? 0 : node->port_count); number++)
		json_array_append_new(addresses,
		                      describe_address(fabric, node_port(fabric, node, number)));
	return json_pack("{s:o, s:s, s:o, s:o?, s:s?, s:o, s:i, s:i, s:i, s:o}", "guid",
	                 json_guid(node->guid), "type", types[node->type], "description",
	                 json_text(node->description), "host",
	                 is_switch ? nullptr
	                           : json_text(host_name(fabric, &fabric->hosts[node->host])),
	                 "device", is_switch ? nullptr : node->device_name, "system_guid",
	                 json_guid(node->system_guid), "vendor_id", node->vendor_id, "device_id",
	                 node->device_id, "ports", node->port_count, "addresses", addresses);
}

static json_t *describe_link(const struct fabric *fabric, const struct port *port)
{
	return json_pack("{s:o, s:i, s:o, s:i, s:i, s:s}", "from",
	                 json_guid(port_node(fabric, port)->guid), "from_port", port->number, "to",
	                 json_guid(fabric->nodes[port->peer_node].guid), "to_port",
	                 port->peer_number, "width", width_lanes(port->rate.width), "speed",
	                 speed_name(port->rate.speed));
}

/* Each item gets a line, so that a large fabric is never in memory twice, and diffs well. */
static void write_item(FILE *out, json_t *item, size_t index)
{
	fputs(index ? ",\n  " : "\n  ", out);
	json_write(out, item, 0);
	json_decref(item);
}

void write_json(FILE *out, const struct fabric *fabric)
{
	size_t links = 0;

	fputs("{\"nodes\": [", out);
	for_each_node(node, fabric)
		write_item(out, describe_node(fabric, node), node_index(fabric, node));
	fputs("\n], \"links\": [", out);
	for_each_port(port, fabric)
		if (port_starts_cable(fabric, port))
			write_item(out, describe_link(fabric, port), links++);
	fputs("\n]}\n", out);
}

struct label picture_label(const struct fabric *fabric, const struct node *node)
{
	struct label label = node_label(fabric, node);

	text_make_printable(label.text, false);
	return label;
}

static void write_dot_node(FILE *out, const struct fabric *fabric, const struct node *node)
{
	struct label label = picture_label(fabric, node);

	fprintf(out, "\t\"0x%016" PRIx64 "\" [shape=%s, label=\"", node->guid,
	        node_is_switch(node) ? "box" : "ellipse");
	/* Graphviz reads entities in a label too. */
	for (const char *c = label.text; *c; c++)
		fprintf(out, *c == '&' ? "%camp;" : *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
	fputs("\"];\n", out);
}

void write_dot(FILE *out, const struct fabric *fabric)
{
	fputs("graph fabric {\n\trankdir=BT;\n", out);
	for_each_node(node, fabric)
		write_dot_node(out, fabric, node);
	for_each_port(port, fabric)
		if (port_starts_cable(fabric, port))
			fprintf(out,
			        "\t\"0x%016" PRIx64 "\" -- \"0x%016" PRIx64
			        "\" [taillabel=%u, headlabel=%u, tooltip=\"%s\"];\n",
			        port_node(fabric, port)->guid, fabric->nodes[port->peer_node].guid,
			        port->number, port->peer_number, rate_name(port->rate).text);
	fputs("}\n", out);
}

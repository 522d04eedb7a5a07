/*
 * opareport's snapshots and topologies both have <Node>s, which may hold their ports, and <Link>s
 * with two ends. The first <SM> names the manager, and opa_tables.c takes counters and tables.
 */
#include <ctype.h>
#include <expat.h>
#include <malloc.h>
#include <strings.h>

#include "base/text.h"
#include "topo/read/opa_links.h"

#define TEXT_MAX 1024
/* A report has about ten levels and a few hundred names, and expat keeps a record of each. */
#define DEPTH_MAX       100
#define EXPAT_MAX_BYTES (16 << 20)
#define CHUNK_BYTES     (256 << 10)

struct parser {
	struct source *source;
	XML_Parser expat;
	struct opa_xml xml;
	bool has_failed, is_done;

	/* These are the depths of the elements that matter, or 0 for one that is not open. */
	unsigned depth, node_depth, link_depth, port_depth;
	struct xml_facts *port; /* It is a node's port, a link's end or the manager. */
	char text[TEXT_MAX + 1];
	size_t length;
};

#define NUMBER(name, member, most) { name, offsetof(struct xml_facts, member), most }

static const struct {
	const char *name;
	size_t offset;
	uint64_t most;
} numbers[] = {
	NUMBER("NodeGUID", node_guid, UINT64_MAX),
	NUMBER("PortGUID", port_guid, UINT64_MAX),
	NUMBER("GUID", port_guid, UINT64_MAX),
	NUMBER("SystemImageGUID", system_guid, UINT64_MAX),
	NUMBER("VendorID", vendor_id, 0xffffff),
	NUMBER("DeviceID", device_id, UINT16_MAX),
	NUMBER("NodeType_Int", type, NODE_SWITCH),
	NUMBER("NumPorts", port_count, NODE_MAX_PORTS),
	NUMBER("PortNum", number, NODE_MAX_PORTS),
	NUMBER("LID", lid, UINT32_MAX),
	NUMBER("PortNeighborMode", neighbor_mode, UINT8_MAX),
	NUMBER("LMC", lmc, LMC_MAX),
	NUMBER("LinkWidthActive_Int", widths, BIT(WIDTH_4X)),
	NUMBER("LinkSpeedActive_Int", speeds, 2),
	NUMBER("LinkWidthSupported_Int", widths_supported, BIT(WIDTH_4X + 1) - 1),
	NUMBER("LinkWidthEnabled_Int", widths_enabled, BIT(WIDTH_4X + 1) - 1),
	NUMBER("LinkWidthDowngradeRxActive_Int", widths_working, BIT(WIDTH_4X)),
	NUMBER("PortState_Int", state, 15),
	NUMBER("PhysState_Int", phys_state, 15),
	NUMBER("P_KeyEnforcementInbound_Int", enforces_inbound, 1),
	NUMBER("P_KeyEnforcementOutbound_Int", enforces_outbound, 1),
	NUMBER("Priority", priority, 15),
};

static struct place here(const struct parser *parser)
{
	struct place place = parser->source->place;

	/* The newest expat prefers a call that older ones lack, for files larger than we take. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
	place.line += XML_GetCurrentLineNumber(parser->expat);
#pragma GCC diagnostic pop
	return place;
}

static void refuse(struct parser *parser, const char *name, const char *text, const char *expected)
{
	parser->has_failed = !draft_fail(parser->source->draft, here(parser),
	                                 "<%s> is \"%.40s\"; expected %s", name, text, expected);
	XML_StopParser(parser->expat, false);
}

static struct xml_node *last_node(const struct parser *parser)
{
	return &parser->xml.nodes.items[parser->xml.nodes.count - 1];
}

static struct xml_link *last_link(const struct parser *parser)
{
	return &parser->xml.links.items[parser->xml.links.count - 1];
}

static void start_port(struct parser *parser, const char *name)
{
	bool is_port = !strcmp(name, "Port");

	if (parser->depth - 1 == parser->node_depth && (is_port || !strcmp(name, "PortInfo"))) {
		last_node(parser)->port_count++;
		parser->port = array_push(&parser->xml.ports);
	} else if (parser->depth - 1 == parser->link_depth &&
	           (is_port || !strcmp(name, "From") || !strcmp(name, "To"))) {
		if (last_link(parser)->end_count++ >= 2)
			return;
		parser->port = &last_link(parser)->ends[last_link(parser)->end_count - 1];
	} else {
		return;
	}
	*parser->port = (struct xml_facts){ .place = here(parser) };
	parser->port_depth = parser->depth;
}

static void on_start(void *context, const char *name, const char **attributes)
{
	struct parser *parser = context;
	struct opa_xml *xml = &parser->xml;

	parser->length = 0;
	parser->depth++;
	if (parser->depth > DEPTH_MAX) {
		parser->has_failed =
			!draft_fail(parser->source->draft, here(parser),
		                    "elements are nested more than %d deep", DEPTH_MAX);
		XML_StopParser(parser->expat, false);
	} else if (xml->nodes.count + xml->ports.count + xml->links.count > TOPO_MAX_PORTS) {
		refuse(parser, name, "", "no more nodes, ports and links than 2,000,000");
	} else if (parser->node_depth || parser->link_depth) {
		start_port(parser, name);
		if (parser->node_depth)
			xml_tables_start(&xml->tables, parser->depth, name, attributes);
	} else if (!strcmp(name, "Node")) {
		*array_push(&xml->nodes) = (struct xml_node){ { here(parser) }, xml->ports.count };
		parser->node_depth = parser->depth;
	} else if (!strcmp(name, "Link")) {
		*array_push(&xml->links) = (struct xml_link){ .place = here(parser) };
		parser->link_depth = parser->depth;
	} else if (!strcmp(name, "SM") && !parser->port_depth && !xml->manager.place.line) {
		xml->manager.place = here(parser);
		parser->port = &xml->manager;
		parser->port_depth = parser->depth;
	}
}

static void on_text(void *context, const char *text, int length)
{
	struct parser *parser = context;

	for (int i = 0; i < length && parser->length < TEXT_MAX; i++)
		if (parser->length || !isspace((uint8_t)text[i]))
			parser->text[parser->length++] = text[i];
}

static void take_fact(struct parser *parser, struct xml_facts *facts, const char *name,
                      const char *text)
{
	if (!strcmp(name, "NodeDesc")) {
		free(facts->description);
		facts->description = format("%s", text);
	} else if (!strcmp(name, "NodeType")) {
		facts->type = !strcasecmp(text, "SW")                              ? NODE_SWITCH
		              : !strcasecmp(text, "FI") || !strcasecmp(text, "CA") ? NODE_ADAPTER
		                                                                   : 0;
		if (!facts->type)
			refuse(parser, name, text, "FI or SW");
	}
	for (unsigned i = 0; i < ARRAY_SIZE(numbers); i++)
		if (*name == *numbers[i].name && !strcmp(name, numbers[i].name) &&
		    !parse_number(text, 0, numbers[i].most,
		                  (uint64_t *)((char *)facts + numbers[i].offset)))
			refuse(parser, name, text, "a number that a node or port can have");
}

static void take_rate(struct parser *parser, const char *text)
{
	char *unit;
	double mbps = strtod(text, &unit) * 1000;
	struct xml_link *link = last_link(parser);

	/* Of two ways to make a rate, the one with the faster lanes wins. */
	for (unsigned i = 0; i < 2 * (WIDTH_4X + 1) && tolower((uint8_t)*unit) == 'g'; i++) {
		link->rate = (struct rate){ i / 2, i % 2 ? SPEED_12G5 : SPEED_25G };
		link->has_rate = rate_nominal_mbps(link->rate) == mbps;
		if (link->has_rate)
			return;
	}
	refuse(parser, "Rate", text, "100g, 75g, 50g, 37.5g, 25g or 12.5g");
}

static void take_element(struct parser *parser, const char *name, const char *text)
{
	unsigned parent = parser->depth - 1;

	if (parser->port_depth && parent == parser->port_depth)
		take_fact(parser, parser->port, name, text);
	else if (parser->node_depth && parent == parser->node_depth)
		take_fact(parser, &last_node(parser)->facts, name, text);
	else if (parser->node_depth && !strcmp(name, "U2"))
		parse_number(text, 0, UINT8_MAX, &last_node(parser)->facts.switch_flags);
	else if (parser->link_depth && parent == parser->link_depth && !strcmp(name, "Rate"))
		take_rate(parser, text);
}

static void end_in_table(struct parser *parser, const char *name)
{
	struct xml_tables *tables = &parser->xml.tables;

	tables->next.node = parser->xml.nodes.count - 1;
	tables->next.port = parser->port_depth ? parser->port->number : 0;
	if (!xml_tables_end(tables, parser->depth, name, parser->text))
		refuse(parser, name, parser->text, "a whole number");
}

static void on_end(void *context, const char *name)
{
	struct parser *parser = context;

	while (parser->length && isspace((uint8_t)parser->text[parser->length - 1]))
		parser->length--;
	parser->text[parser->length] = '\0';
	if (parser->xml.tables.depth)
		end_in_table(parser, name);
	else if (parser->depth == parser->port_depth)
		parser->port_depth = 0;
	else if (parser->depth == parser->node_depth)
		parser->node_depth = 0;
	else if (parser->depth == parser->link_depth)
		parser->link_depth = 0;
	else if (parser->length)
		take_element(parser, name, parser->text);
	parser->length = 0;
	/* A prompt may follow. */
	parser->is_done = !--parser->depth;
	if (parser->is_done)
		XML_StopParser(parser->expat, false);
}

static bool knows(const char *line)
{
	return take_text(&line, "<?xml") || take_text(&line, "<Snapshot") ||
	       take_text(&line, "<Report") || take_text(&line, "<Topology");
}

/* Prompts and progress reports may come before the XML. */
static void skip_to_start(struct source *source)
{
	while (source->next < source->end && !knows(skip_blanks(source->next)))
		source_line(source);
	source->next = (char *)skip_blanks(source->next);
}

static void xml_free(struct opa_xml *xml)
{
	array_for_each(node, &xml->nodes)
		free(node->facts.description);
	array_for_each(port, &xml->ports)
		free(port->description);
	array_for_each(link, &xml->links) {
		free(link->ends[0].description);
		free(link->ends[1].description);
	}
	free(xml->manager.description);
	free(xml->tables.entries.items);
	free(xml->nodes.items);
	free(xml->ports.items);
	free(xml->links.items);
}

/* expat gives its allocator no context. */
static thread_local size_t expat_bytes;

static void *expat_realloc(void *old, size_t size)
{
	size_t others = expat_bytes - malloc_usable_size(old);
	void *fresh = size > EXPAT_MAX_BYTES - MIN(others, EXPAT_MAX_BYTES)
	                      ? nullptr
	                      : realloc(old, MAX(size, 1));

	if (fresh)
		expat_bytes = others + malloc_usable_size(fresh);
	return fresh;
}

static void *expat_malloc(size_t size)
{
	return expat_realloc(nullptr, size);
}

static void expat_free(void *old)
{
	expat_bytes -= malloc_usable_size(old);
	free(old);
}

/* The text goes in pieces, since expat copies what it is given. */
static void feed(XML_Parser expat, const char *text, size_t left)
{
	for (; left > CHUNK_BYTES; text += CHUNK_BYTES, left -= CHUNK_BYTES)
		if (XML_Parse(expat, text, CHUNK_BYTES, false) != XML_STATUS_OK)
			return;
	XML_Parse(expat, text, (int)left, true);
}

static const char *hint_at(enum XML_Error cause)
{
	if (cause == XML_ERROR_NO_MEMORY)
		return "; its distinct names and its longest tag may take 16 MiB";
	return cause == XML_ERROR_NO_ELEMENTS || cause == XML_ERROR_UNCLOSED_TOKEN
	               ? "; is the file cut short?"
	               : "";
}

static bool read_file(struct source *source)
{
	static const XML_Memory_Handling_Suite limited = { expat_malloc, expat_realloc,
		                                           expat_free };
	struct parser parser = { source, XML_ParserCreate_MM(source->was_utf16 ? "UTF-8" : nullptr,
		                                             &limited, nullptr) };
	bool ok;

	skip_to_start(source);
	XML_SetUserData(parser.expat, &parser);
	XML_SetElementHandler(parser.expat, on_start, on_end);
	XML_SetCharacterDataHandler(parser.expat, on_text);
	feed(parser.expat, source->next, MAX(source->end - source->next, 0));
	if (!parser.is_done && !parser.has_failed) {
		enum XML_Error cause = XML_GetErrorCode(parser.expat);

		draft_fail(source->draft, here(&parser), "bad XML: %s%s", XML_ErrorString(cause),
		           hint_at(cause));
	}
	source->draft->layer = LINK_OMNI_PATH;
	ok = parser.is_done && !parser.has_failed && opa_xml_resolve(&parser.xml, source->draft) &&
	     draft_build(source->draft);
	if (ok && draft_keeps_state(source->draft, PROFILE_HFI1))
		opa_xml_store_state(&parser.xml, source->draft);
	XML_ParserFree(parser.expat);
	xml_free(&parser.xml);
	return ok;
}

const struct reader opa_xml_reader = { knows, read_file };

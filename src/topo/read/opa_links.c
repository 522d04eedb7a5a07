/* Each part of opareport's XML finds its node by node GUID, port GUID or description. */
#include "topo/read/opa_links.h"

#include <inttypes.h>

#define USUAL_SWITCH_PORTS 48
#define MADE_UP_GUID       UINT64_C(0x0011750300300000)
#define ENHANCED_PORT0     BIT(3)
#define MAY_MANAGE         BIT(3)

struct known {
	struct draft_node *node;
	const struct xml_node *record; /* It is null for a node that only links name. */
	uint64_t port_guid;
	bool shares_description;
	UT_hash_handle by_guid, by_port_guid, by_description;
};

struct resolver {
	struct opa_xml *xml;
	struct draft *draft;
	ARRAY(struct known *) all;
	struct known *by_guid, *by_port_guid, *by_description;
};

static struct known *find_described(const struct resolver *resolver, const char *description)
{
	struct known *known = nullptr;

	if (description)
		HASH_FIND(by_description, resolver->by_description, description,
		          strlen(description), known);
	return known;
}

static struct known *find(const struct resolver *resolver, const struct xml_facts *facts)
{
	struct known *known = nullptr;
	uint64_t guid = facts->node_guid ?: facts->port_guid;

	HASH_FIND(by_guid, resolver->by_guid, &guid, sizeof(guid), known);
	if (!known && !facts->node_guid)
		HASH_FIND(by_port_guid, resolver->by_port_guid, &guid, sizeof(guid), known);
	if (known)
		return known;
	known = find_described(resolver, facts->description);
	return known && !(facts->node_guid && known->node->guid) ? known : nullptr;
}

static struct known *add(struct resolver *resolver, const struct xml_facts *facts)
{
	struct known *known = *array_push(&resolver->all) = NEW(struct known, 1);

	known->node = draft_add_node(resolver->draft, 0, 0);
	known->node->place = facts->place;
	return known;
}

static void learn_description(struct resolver *resolver, struct known *known,
                              const struct xml_facts *facts)
{
	struct known *namesake = find_described(resolver, facts->description);

	if (namesake && namesake != known)
		namesake->shares_description = true;
	if (!namesake && !known->node->described)
		HASH_ADD_KEYPTR(by_description, resolver->by_description, facts->description,
		                strlen(facts->description), known);
	draft_describe(resolver->draft, facts->place, known->node, facts->description,
	               strlen(facts->description), false);
}

/* It returns null once it has set the error. */
static struct known *identify(struct resolver *resolver, const struct xml_facts *facts, bool is_new)
{
	struct known *known = is_new ? nullptr : find(resolver, facts);
	struct draft *draft = resolver->draft;

	if (!facts->node_guid && !facts->port_guid &&
	    (!facts->description || (known && known->shares_description))) {
		draft_fail(draft, facts->place,
		           known ? "several nodes have this NodeDesc, so it needs a NodeGUID"
		                 : "a node needs a NodeGUID, a PortGUID or a NodeDesc");
		return nullptr;
	}
	if (!known && resolver->all.count == TOPO_MAX_NODES) {
		draft_fail(draft, facts->place, "more than %d nodes", TOPO_MAX_NODES);
		return nullptr;
	}
	known = known ?: add(resolver, facts);
	if (facts->type && known->node->type && facts->type != known->node->type) {
		draft_fail(draft, facts->place, "\"%s\" has another NodeType at %s",
		           draft_node_name(known->node),
		           draft_place_name(draft, known->node->place, facts->place).text);
		return nullptr;
	}
	known->node->type = known->node->type ?: facts->type;
	if (facts->node_guid && !known->node->guid) {
		known->node->guid = facts->node_guid;
		HASH_ADD_KEYPTR(by_guid, resolver->by_guid, &known->node->guid, sizeof(uint64_t),
		                known);
	}
	if (facts->port_guid && !known->port_guid) {
		known->port_guid = facts->port_guid;
		HASH_ADD(by_port_guid, resolver->by_port_guid, port_guid, sizeof(uint64_t), known);
	}
	if (facts->description)
		learn_description(resolver, known, facts);
	return known;
}

static const struct xml_facts *port_record(const struct resolver *resolver,
                                           const struct known *known, unsigned number)
{
	static const struct xml_facts none;

	for (size_t i = 0; known->record && i < MIN(known->record->port_count, NODE_MAX_PORTS + 1);
	     i++)
		if (resolver->xml->ports.items[known->record->first_port + i].number == number)
			return &resolver->xml->ports.items[known->record->first_port + i];
	return &none;
}

static bool add_node(struct resolver *resolver, struct xml_node *record)
{
	const struct xml_facts *facts = &record->facts, *port0;
	/* A node with no GUID may be listed twice; draft_check() refuses a GUID that is. */
	struct known *known = identify(resolver, facts, facts->node_guid);
	struct draft_node *node = known ? known->node : nullptr;

	if (!known)
		return false;
	known->record = record;
	record->drafted = node;
	port0 = port_record(resolver, known, 0);
	node->port_count = facts->port_count;
	node->system_guid = facts->system_guid;
	node->has_system_guid = facts->system_guid;
	node->vendor_id = facts->vendor_id ?: UNKNOWN_ID;
	node->device_id = facts->device_id ?: UNKNOWN_ID;
	node->enhanced_port0 = facts->switch_flags & ENHANCED_PORT0;
	node->port0_guid = port0->port_guid;
	node->lid = draft_lid(port0->lid);
	node->lid_place = port0->place;
	node->lmc = port0->lmc;
	return true;
}

static bool add_link(struct resolver *resolver, const struct xml_link *link)
{
	struct draft_cable cable = { .place = link->place };

	if (link->end_count != 2)
		return draft_fail(resolver->draft, link->place,
		                  "a link needs two ends, and this has %u", link->end_count);
	draft_cable_measure(&cable,
	                    link->has_rate ? link->rate : (struct rate){ WIDTH_4X, SPEED_25G });
	for (unsigned side = 0; side < 2; side++) {
		const struct xml_facts *facts = &link->ends[side], *port;
		struct known *known = identify(resolver, facts, false);
		struct draft_end *end = &cable.ends[side];

		if (!known)
			return false;
		end->node = known->node;
		if (!facts->number && end->node->type == NODE_SWITCH)
			return draft_fail(resolver->draft, facts->place,
			                  "a switch's end of a link needs a PortNum");
		if (!draft_port_number(resolver->draft, facts->place, facts->number ?: 1, end))
			return false;
		port = port_record(resolver, known, end->number);
		if (port->widths && port->speeds && !link->has_rate)
			draft_cable_measure(&cable,
			                    (struct rate){ top_bit(port->widths),
			                                   SPEED_12G5 + top_bit(port->speeds) });
		/* A switch's port shows the LID of the adapter on it. */
		if (end->node->type == NODE_SWITCH)
			continue;
		end->guid = facts->port_guid ?: port->port_guid;
		end->lid = draft_lid(port->lid);
		end->lmc = port->lmc;
		end->node->is_unmanaged |=
			port->neighbor_mode && !(port->neighbor_mode & MAY_MANAGE);
	}
	return draft_add_cable(resolver->draft, &cable);
}

static void fill_gaps(struct known *known, size_t index)
{
	struct draft_node *node = known->node;

	if (!node->type)
		node->type = node->highest_port > 1 ? NODE_SWITCH : NODE_ADAPTER;
	if (!node->port_count && node->type == NODE_SWITCH)
		node->port_count = MAX(node->highest_port, USUAL_SWITCH_PORTS);
	if (!node->guid)
		node->guid = known->port_guid ? opa_port_guid(known->port_guid, 1)
		                              : MADE_UP_GUID + 8 * (index + 1);
}

/* Managers start on the first host. */
static void put_manager_first(const struct resolver *resolver)
{
	const struct known *known = find(resolver, &resolver->xml->manager);
	struct draft_node **nodes = resolver->draft->declared.items;
	size_t before = 0;

	if (known)
		resolver->xml->seat =
			(struct draft_end){ known->node,
			                    .number = known->node->type != NODE_SWITCH };
	if (!known || known->node->type == NODE_SWITCH)
		return;
	while (nodes[before] != known->node)
		before++;
	memmove(nodes + 1, nodes, before * sizeof(struct draft_node *));
	*nodes = known->node;
}

bool opa_xml_resolve(struct opa_xml *xml, struct draft *draft)
{
	struct resolver resolver = { xml, draft };
	bool ok = true;

	array_for_each(node, &xml->nodes)
		ok = ok && add_node(&resolver, node);
	/* Ends with GUIDs go first, so that a description finds its node wherever that stands. */
	array_for_each(link, &xml->links)
		for (unsigned side = 0; side < MIN(link->end_count, 2); side++)
			ok = ok && (!link->ends[side].node_guid ||
			            identify(&resolver, &link->ends[side], false));
	array_for_each(link, &xml->links)
		ok = ok && add_link(&resolver, link);

	put_manager_first(&resolver);
	HASH_CLEAR(by_guid, resolver.by_guid);
	HASH_CLEAR(by_port_guid, resolver.by_port_guid);
	HASH_CLEAR(by_description, resolver.by_description);
	for (size_t i = 0; i < resolver.all.count; i++) {
		fill_gaps(resolver.all.items[i], i);
		free(resolver.all.items[i]);
	}
	free(resolver.all.items);
	return ok;
}

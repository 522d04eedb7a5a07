/* These structs hold opareport's XML as parsed, before each part is matched to its node. */
#pragma once

#include "topo/read/opa_tables.h"

/* Snapshots and topologies give these under the same names. A 0 means that nothing was said. */
struct xml_facts {
	struct place place;
	uint64_t node_guid, port_guid, system_guid, vendor_id, device_id;
	uint64_t type, port_count, number, lid, lmc;
	uint64_t widths, speeds, switch_flags, neighbor_mode;
	uint64_t state, phys_state, widths_supported, widths_enabled, widths_working;
	uint64_t enforces_inbound, enforces_outbound, priority;
	char *description;
};

struct xml_node {
	struct xml_facts facts;
	size_t first_port, port_count;
	struct draft_node *drafted;
};

struct xml_link {
	struct xml_facts ends[2];
	unsigned end_count;
	struct place place;
	struct rate rate;
	bool has_rate;
};

struct opa_xml {
	ARRAY(struct xml_node) nodes;
	ARRAY(struct xml_facts) ports; /* These are the nodes' ports, in order. */
	ARRAY(struct xml_link) links;
	struct xml_facts manager; /* Only the first one listed is kept. */
	struct xml_tables tables;
	struct draft_end seat; /* The manager is here, unless its node is null. */
};

/* It puts the nodes and links in the draft, or sets its error and returns false. */
bool opa_xml_resolve(struct opa_xml *xml, struct draft *draft);
/* Once the image is built, it puts the state of a snapshot there. */
void opa_xml_store_state(const struct opa_xml *xml, const struct draft *draft);

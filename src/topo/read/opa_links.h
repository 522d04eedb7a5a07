/* What opareport's XML says, as it is parsed and before it is known which node each part means. */
#pragma once

#include "topo/read/source.h"

/* Snapshots and topologies give these under the same names. 0 means that nothing was said. */
struct xml_facts {
	struct place place;
	uint64_t node_guid, port_guid, system_guid, vendor_id, device_id;
	uint64_t type, port_count, number, lid, lmc;
	uint64_t widths, speeds, switch_flags, neighbor_mode;
	char *description;
};

struct xml_node {
	struct xml_facts facts;
	size_t first_port, port_count;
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
	ARRAY(struct xml_facts) ports; /* of the nodes, in their order */
	ARRAY(struct xml_link) links;
	struct xml_facts manager; /* the first that is listed */
};

/* Puts it all in the draft. */
bool opa_xml_resolve(struct opa_xml *xml, struct draft *draft);

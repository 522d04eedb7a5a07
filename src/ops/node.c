/* These operations act on whole nodes. */
#include "ops/node.h"

#include "base/text.h"
#include "model/link.h"
#include "model/power.h"
#include "wire/pma.h"
#include "wire/smp.h"

#define DELAY_MAX_NS (3600 * NS_PER_S)

struct values {
	struct nodes nodes;
	struct node *node;
	struct port *port;
	struct muting muting;
	double share;
	uint64_t number;
	uint8_t lmc;
};

bool parse_nodes(struct invocation *invocation, const char *name, void *value)
{
	struct fabric *fabric = invocation->fabric;
	const struct host *host = lookup_whole_host(fabric, name);
	const struct node *first = host ? &fabric->nodes[host->first_adapter]
	                                : lookup_node(fabric, name, invocation->error);

	*(struct nodes *)value = (struct nodes){ node_edit(fabric, first), host };
	return first;
}

json_t *node_json(const struct fabric *fabric, const struct node *node)
{
	return json_pack("{s:o}", "node", json_text(node_label(fabric, node).text));
}

static json_t *run_off(struct invocation *invocation, const struct values *given)
{
	for_each_named(node, invocation->fabric, given->nodes)
		node_set_power(invocation->fabric, node, false);
	return node_json(invocation->fabric, given->nodes.first);
}

const struct operation node_off_operation = {
	.name = "node off",
	.summary = "Switch off a switch or a host, or make one adapter vanish",
	.example = "node off spine2",
	.parameters = { { NODES } },
	.run = run_off,
};

static json_t *run_on(struct invocation *invocation, const struct values *given)
{
	for_each_named(node, invocation->fabric, given->nodes)
		node_mend(invocation->fabric, node);
	return node_json(invocation->fabric, given->nodes.first);
}

const struct operation node_on_operation = {
	.name = "node on",
	.summary = "Switch a node on again, with its tables lost; or mend it",
	.example = "node on spine2",
	.parameters = { { NODES } },
	.run = run_on,
};

static bool parse_subject(struct invocation *invocation, const char *text, void *value)
{
	static const struct {
		const char *name;
		uint8_t class;
		uint16_t attribute;
	} subjects[] = {
		{ "PMA", CLASS_PERFORMANCE },
		{ "SA", CLASS_SA },
		{ "NodeDescription", CLASS_SM, SM_ATTR_NODE_DESCRIPTION },
		{ "NodeInfo", CLASS_SM, SM_ATTR_NODE_INFO },
		{ "SwitchInfo", CLASS_SM, SM_ATTR_SWITCH_INFO },
		{ "PortInfo", CLASS_SM, SM_ATTR_PORT_INFO },
		{ "PKeyTable", CLASS_SM, SM_ATTR_PKEY_TABLE },
		{ "LinearForwardingTable", CLASS_SM, SM_ATTR_LINEAR_TABLE },
		{ "SMInfo", CLASS_SM, SM_ATTR_SM_INFO },
		{ "PortCounters", CLASS_PERFORMANCE, PMA_ATTR_COUNTERS },
		{ "PortCountersExtended", CLASS_PERFORMANCE, PMA_ATTR_COUNTERS_EXTENDED },
	};
	struct muting *muting = value;
	uint64_t id = 0;

	if (parse_number(text, 1, UINT16_MAX, &id)) {
		muting->attribute = id;
		return true;
	}
	for (unsigned i = 0; i < ARRAY_SIZE(subjects); i++) {
		muting->class = subjects[i].class;
		muting->attribute = subjects[i].attribute;
		if (!strcasecmp(text, subjects[i].name))
			return true;
	}
	invocation_misused(invocation, "--only takes an attribute's number, or one of");
	for (unsigned i = 0; i < ARRAY_SIZE(subjects); i++)
		error_append(invocation->error, "%s %s", i ? "," : "", subjects[i].name);
	return false;
}

static json_t *run_mute(struct invocation *invocation, const struct values *given)
{
	for_each_named(node, invocation->fabric, given->nodes)
		node_faults_edit(invocation->fabric, node)->muting =
			(struct muting){ (float)given->share, given->muting.attribute,
			                 given->muting.class, given->muting.fails_reads };
	return node_json(invocation->fabric, given->nodes.first);
}

const struct operation node_mute_operation = {
	.name = "node mute",
	.summary = "Make a node ignore management requests, with its links up",
	.example = "node mute host3 --only PMA",
	.parameters = {
		{ NODES },
		{ "only", AS(OWN, muting), "PMA, SA, or one attribute, such as PortInfo or 0x15",
		  "WHAT", .parse = parse_subject },
		{ "percent", AS(PERCENT, share), "just this share of them (default: 100)", "P", "100" },
		{ "einval", AS(FLAG, muting.fails_reads),
		  "its host fails reads of counters with EINVAL, as newer kernels do" },
	},
	.run = run_mute,
};

static json_t *run_slow(struct invocation *invocation, const struct values *given)
{
	for_each_named(node, invocation->fabric, given->nodes)
		node_faults_edit(invocation->fabric, node)->delay_ns = given->number;
	return node_json(invocation->fabric, given->nodes.first);
}

const struct operation node_slow_operation = {
	.name = "node slow",
	.summary = "Make a node answer management requests late",
	.example = "node slow leaf2 300ms",
	.parameters = {
		{ NODES },
		{ "time", AS(TIME, number), .max = DELAY_MAX_NS,
		  .expected = "at most 1h, and have a unit, as 250ms does" },
	},
	.run = run_slow,
};

static bool parse_guid(struct invocation *invocation, const char *text, void *guid)
{
	const struct node *model;

	if (parse_number(text, 1, UINT64_MAX, guid))
		return true;
	model = lookup_node(invocation->fabric, text, invocation->error);
	*(uint64_t *)guid = model ? model->guid : 0;
	return model;
}

static json_t *run_guid(struct invocation *invocation, const struct values *given)
{
	node_set_guid(invocation->fabric, given->node, given->number);
	return node_json(invocation->fabric, given->node);
}

const struct operation node_guid_operation = {
	.name = "node guid",
	.summary = "Give a node another GUID, or that of another node",
	.example = "node guid host2 host5",
	.parameters = {
		{ "node", AS(NODE, node) },
		{ "guid", AS(OWN, number), .word = "guid|node", .parse = parse_guid },
	},
	.run = run_guid,
};

static json_t *run_system_guid(struct invocation *invocation, const struct values *given)
{
	node_set_system_guid(invocation->fabric, given->node, given->number);
	return node_json(invocation->fabric, given->node);
}

const struct operation node_system_guid_operation = {
	.name = "node system-guid",
	.summary = "Change a node's system image GUID, which raises trap 145",
	.example = "node system-guid host2 0x0002c90300aa0000",
	.parameters = { { "node", AS(NODE, node) }, { "guid", AS(NUMBER, number) } },
	.run = run_system_guid,
};

static bool check_lid(struct invocation *invocation, const struct values *given)
{
	const struct link_layer *layer = port_layer(given->port);

	return layer->has_manager || error_set(invocation->error, "%s has no LIDs", layer->name);
}

static json_t *run_lid(struct invocation *invocation, const struct values *given)
{
	struct fabric *fabric = invocation->fabric;
	uint8_t lmc = argument(invocation, "lmc") ? given->lmc : port_end(fabric, given->port)->lmc;

	port_set_false_lid(fabric, port_addressed(fabric, given->port), given->number, lmc);
	return node_json(fabric, port_node(fabric, given->port));
}

const struct operation node_lid_operation = {
	.name = "node lid",
	.summary = "Change the LID of a switch or an adapter's port, behind its manager's back",
	.example = "node lid host2 7",
	.parameters = {
		{ "node", AS(ANY_PORT, port) },
		{ "lid", AS(NUMBER, number), .max = LID_UNICAST_MAX, .expected = "from 0 to 0xbfff" },
		{ "lmc", AS(NUMBER, lmc), .is_optional = true, .max = LMC_MAX, .expected = "from 0 to 7" },
	},
	.check = check_lid,
	.run = run_lid,
};

static json_t *run_mend(struct invocation *invocation, const struct values *)
{
	fabric_mend(invocation->fabric);
	return json_object();
}

const struct operation mend_operation = {
	.name = "mend",
	.summary = "Undo every fault, and put each cable back where the topology has it",
	.example = "mend",
	.run = run_mend,
};

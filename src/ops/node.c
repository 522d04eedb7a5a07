/* Operations on whole nodes. A host's name stands for all its adapters. */
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "model/extras.h"
#include "model/link.h"
#include "model/query/lookup.h"
#include "ops/operation.h"
#include "ops/problems.h"
#include "wire/pma.h"
#include "wire/smp.h"

#define DELAY_MAX_NS (3600 * NS_PER_S)

typedef void node_change(struct server *server, struct node *node, const struct node_faults *how);

static json_t *describe_node(const struct fabric *fabric, const struct node *node)
{
	return json_pack("{s:o}", "node", json_text(node_label(fabric, node).text));
}

static json_t *change_nodes(struct invocation *invocation, node_change *change,
                            struct node_faults how)
{
	struct fabric *fabric = invocation->fabric;
	const struct host *host = lookup_whole_host(fabric, argument(invocation, "node"));
	struct node *first =
		host ? &fabric->nodes[host->first_adapter] : argument_node(invocation, "node");

	if (!may_act(invocation, first))
		return NULL;
	for (struct node *node = first; node;
	     node = host ? node_at(fabric, node->next_adapter) : NULL)
		change(invocation->server, node, &how);
	return describe_node(fabric, first);
}

static void switch_off(struct server *server, struct node *node, const struct node_faults *how)
{
	(void)how;
	server_set_power(server, node, false);
}

static json_t *run_off(struct invocation *invocation)
{
	return change_nodes(invocation, switch_off, (struct node_faults){ 0 });
}

const struct operation node_off_operation = {
	.name = "node off",
	.summary = "Switch off a switch or a host, or make one adapter vanish",
	.example = "node off spine2",
	.parameters = { { "node", PARAMETER_REQUIRED } },
	.run = run_off,
};

static void mend(struct server *server, struct node *node, const struct node_faults *how)
{
	(void)how;
	mend_node(server, node);
}

static json_t *run_on(struct invocation *invocation)
{
	return change_nodes(invocation, mend, (struct node_faults){ 0 });
}

const struct operation node_on_operation = {
	.name = "node on",
	.summary = "Switch a node on again, with its tables lost; or mend it",
	.example = "node on spine2",
	.parameters = { { "node", PARAMETER_REQUIRED } },
	.run = run_on,
};

static bool read_subject(struct invocation *invocation, struct node_faults *how)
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
	const char *text = argument(invocation, "only");
	uint64_t id = 0;

	if (!text || parse_number(text, 1, UINT16_MAX, &id)) {
		how->only_attribute = id;
		return true;
	}
	for (unsigned i = 0; i < ARRAY_SIZE(subjects); i++) {
		how->only_class = subjects[i].class;
		how->only_attribute = subjects[i].attribute;
		if (!strcasecmp(text, subjects[i].name))
			return true;
	}
	invocation_misused(invocation, "--only takes an attribute's number, or one of");
	for (unsigned i = 0; i < ARRAY_SIZE(subjects); i++)
		error_append(invocation->error, "%s %s", i ? "," : "", subjects[i].name);
	return false;
}

static void mute(struct server *server, struct node *node, const struct node_faults *how)
{
	struct node_faults *faults = node_faults_edit(server->fabric, node);

	faults->unanswered = how->unanswered;
	faults->only_class = how->only_class;
	faults->only_attribute = how->only_attribute;
}

static json_t *run_mute(struct invocation *invocation)
{
	struct node_faults how = { 0 };
	double share = 1;

	if ((argument(invocation, "percent") && !argument_percent(invocation, "percent", &share)) ||
	    !read_subject(invocation, &how))
		return NULL;
	how.unanswered = (float)share;
	return change_nodes(invocation, mute, how);
}

const struct operation node_mute_operation = {
	.name = "node mute",
	.summary = "Make a node ignore management requests, with its links up",
	.example = "node mute host3 --only PMA",
	.parameters = { { "node", PARAMETER_REQUIRED } },
	.options = {
		{ "only", "WHAT", "PMA, SA, or one attribute, such as PortInfo or 0x15" },
		{ "percent", "P", "just this share of them (default: 100)" },
	},
	.run = run_mute,
};

static void slow(struct server *server, struct node *node, const struct node_faults *how)
{
	node_faults_edit(server->fabric, node)->delay_ns = how->delay_ns;
}

static json_t *run_slow(struct invocation *invocation)
{
	struct node_faults how = { 0 };

	if (!argument_duration(invocation, "time", &how.delay_ns) ||
	    (how.delay_ns > DELAY_MAX_NS && !argument_refuse(invocation, "time", "at most 1h")))
		return NULL;
	return change_nodes(invocation, slow, how);
}

const struct operation node_slow_operation = {
	.name = "node slow",
	.summary = "Make a node answer management requests late",
	.example = "node slow leaf2 300ms",
	.parameters = { { "node", PARAMETER_REQUIRED }, { "time", PARAMETER_REQUIRED } },
	.run = run_slow,
};

static json_t *run_guid(struct invocation *invocation)
{
	struct node *node = argument_node(invocation, "node");
	const struct node *model = node;
	uint64_t guid;

	if (node && !parse_number(argument(invocation, "guid|node"), 1, UINT64_MAX, &guid)) {
		model = argument_node(invocation, "guid|node");
		guid = model ? model->guid : 0;
	}
	if (!may_act(invocation, model))
		return NULL;
	node_set_guid(invocation->fabric, node, guid);
	for_each_port_of(port, invocation->fabric, node)
		link_train_fully(invocation->fabric, port);
	return describe_node(invocation->fabric, node);
}

const struct operation node_guid_operation = {
	.name = "node guid",
	.summary = "Give a node another GUID, or that of another node",
	.example = "node guid host2 host5",
	.parameters = { { "node", PARAMETER_REQUIRED }, { "guid|node", PARAMETER_REQUIRED } },
	.run = run_guid,
};

static json_t *run_system_guid(struct invocation *invocation)
{
	struct node *node = argument_node(invocation, "node");
	uint64_t guid = 0;

	if (!may_act(invocation, node && argument_number(invocation, "guid", &guid)))
		return NULL;
	node_set_system_guid(invocation->fabric, node, guid);
	return describe_node(invocation->fabric, node);
}

const struct operation node_system_guid_operation = {
	.name = "node system-guid",
	.summary = "Change a node's system image GUID, which raises trap 145",
	.example = "node system-guid host2 0x0002c90300aa0000",
	.parameters = { { "node", PARAMETER_REQUIRED }, { "guid", PARAMETER_REQUIRED } },
	.run = run_system_guid,
};

static void falsify_lid(struct fabric *fabric, struct port *port, uint32_t lid, uint8_t lmc)
{
	struct port_extras *extras = port_extras_edit(fabric, port);

	if (!extras->has_false_lid) {
		extras->true_lid = port_end(fabric, port)->lid;
		extras->true_lmc = port_end(fabric, port)->lmc;
	}
	extras->has_false_lid = true;
	port_set_lid(fabric, port, lid, lmc);
	if (!lid)
		port_set_manager(fabric, port, 0, 0);
}

static json_t *run_lid(struct invocation *invocation)
{
	struct fabric *fabric = invocation->fabric;
	struct port *port =
		lookup_any_port(fabric, argument(invocation, "node"), invocation->error);
	const char *lmc_text = argument(invocation, "lmc");
	uint64_t lid = 0, lmc = port ? port_end(fabric, port)->lmc : 0;

	if (!port ||
	    !(parse_number(argument(invocation, "lid"), 0, LID_UNICAST_MAX, &lid) ||
	      argument_refuse(invocation, "lid", "from 0 to 0xbfff")) ||
	    !(!lmc_text || parse_number(lmc_text, 0, LMC_MAX, &lmc) ||
	      argument_refuse(invocation, "lmc", "from 0 to 7")) ||
	    !may_act(invocation, !port_is_ethernet(fabric, port) ||
	                                 error_set(invocation->error, "Ethernet has no LIDs")))
		return NULL;
	falsify_lid(fabric, port_addressed(fabric, port), lid, lmc);
	return describe_node(fabric, port_node(fabric, port));
}

const struct operation node_lid_operation = {
	.name = "node lid",
	.summary = "Change the LID of a switch or an adapter's port, behind its manager's back",
	.example = "node lid host2 7",
	.parameters = { { "node", PARAMETER_REQUIRED },
	                { "lid", PARAMETER_REQUIRED },
	                { "lmc", PARAMETER_OPTIONAL } },
	.run = run_lid,
};

static json_t *run_mend(struct invocation *invocation)
{
	if (!may_act(invocation, true))
		return NULL;
	mend_all(invocation->server);
	return json_object();
}

const struct operation mend_operation = {
	.name = "mend",
	.summary = "Undo every fault, and put each cable back where the topology has it",
	.example = "mend",
	.run = run_mend,
};

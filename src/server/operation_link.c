/* Operations on cables and nodes. */
#include "base/units.h"
#include "model/link.h"
#include "model/lookup.h"
#include "server/operation.h"

static struct port *argument_cable(struct invocation *invocation)
{
	struct port *port = argument_port(invocation, "port");

	if (!port || port->peer != NONE)
		return port;
	error_set(invocation->error, "%s has no cable", port_label(invocation->fabric, port).text);
	return NULL;
}

static json_t *describe_link(const struct fabric *fabric, const struct port *port)
{
	return json_pack("{s:o, s:o, s:s, s:s}", "port", json_text(port_label(fabric, port).text),
	                 "peer", json_text(port_label(fabric, port_peer(fabric, port)).text),
	                 "state", port_state_name(port->state), "phys_state",
	                 phys_state_name(port->phys_state));
}

static json_t *run_link_down(struct invocation *invocation)
{
	struct port *port = argument_cable(invocation);

	if (!port)
		return NULL;
	link_set_plugged(invocation->fabric, port, false);
	return describe_link(invocation->fabric, port);
}

const struct operation link_down_operation = {
	.name = "link down",
	.summary = "Pull a cable",
	.example = "link down leaf3:19",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.run = run_link_down,
};

/* It trains at once, so that a script's next command finds the link up. */
static json_t *run_link_up(struct invocation *invocation)
{
	struct port *port = argument_cable(invocation);

	if (!port)
		return NULL;
	link_set_loss(invocation->fabric, port, 0);
	link_set_plugged(invocation->fabric, port, true);
	while (link_train(invocation->fabric, port))
		;
	return describe_link(invocation->fabric, port);
}

const struct operation link_up_operation = {
	.name = "link up",
	.summary = "Put a cable back, or mend it",
	.example = "link up leaf3:19",
	.parameters = { { "port", PARAMETER_REQUIRED } },
	.run = run_link_up,
};

static json_t *run_link_lossy(struct invocation *invocation)
{
	double loss;
	struct port *port =
		parse_percent(argument(invocation, "percent"), &loss) ||
				argument_refuse(invocation, "percent", "a number from 0 to 100")
			? argument_cable(invocation)
			: NULL;

	if (!port)
		return NULL;
	link_set_loss(invocation->fabric, port, loss);
	return describe_link(invocation->fabric, port);
}

const struct operation link_lossy_operation = {
	.name = "link lossy",
	.summary = "Make a cable damage a share of the packets in each direction",
	.example = "link lossy leaf3:19 0.5",
	.parameters = { { "port", PARAMETER_REQUIRED }, { "percent", PARAMETER_REQUIRED } },
	.run = run_link_lossy,
};

static json_t *run_system_guid(struct invocation *invocation)
{
	struct node *node = argument_node(invocation, "node");
	uint64_t guid;

	if (!node || !argument_number(invocation, "guid", &guid))
		return NULL;
	node_set_system_guid(invocation->fabric, node, guid);
	return json_pack("{s:o}", "node", json_text(node_label(invocation->fabric, node).text));
}

const struct operation node_system_guid_operation = {
	.name = "node system-guid",
	.summary = "Change a node's system image GUID, which raises trap 145",
	.example = "node system-guid host2 0x0002c90300aa0000",
	.parameters = { { "node", PARAMETER_REQUIRED }, { "guid", PARAMETER_REQUIRED } },
	.run = run_system_guid,
};

#include "ops/problems.h"

#include "model/cable.h"
#include "model/noise.h"

static void describe_node(const struct node *node, struct error *text)
{
	const struct node_faults *faults = &node->faults;

	if (faults->is_off)
		error_append(text, ", is off");
	if (faults->muting.share > 0)
		error_append(text, ", ignores %g%% of %srequests", 100 * faults->muting.share,
		             faults->muting.class || faults->muting.attribute ? "some " : "");
	if (faults->delay_ns)
		error_append(text, ", answers %g ms late", (double)faults->delay_ns / NS_PER_MS);
	if (faults->true_guid)
		error_append(text, ", has another GUID than its own");
}

static void describe_state(const struct fabric *fabric, const struct port *port,
                           const struct port *peer, struct error *text)
{
	if (port_faults(fabric, port)->is_unplugged)
		error_append(text, ", is pulled");
	else if (port_node(fabric, port)->faults.is_off || port_node(fabric, peer)->faults.is_off)
		return;
	else if (port->state == PORT_DOWN)
		error_append(text, ", is down (%s)",
		             phys_state_name(MAX(port->phys_state, peer->phys_state)));
	else if (port->state != PORT_ACTIVE || peer->state != PORT_ACTIVE)
		error_append(text, ", is in %s",
		             MIN(port->state, peer->state) == PORT_INIT ? "Init" : "Armed");
}

static void describe_link(const struct fabric *fabric, const struct port *port,
                          const struct port *peer, struct error *text)
{
	const struct port_faults *own = port_faults(fabric, port), *far = port_faults(fabric, peer);
	double loss = port->is_lossy ? MAX(port_loss(fabric, port), port_loss(fabric, peer)) : 0;

	if (own->flap.period_ns)
		error_append(text, ", flaps");
	else
		describe_state(fabric, port, peer, text);
	if (link_is_slow(fabric, port))
		error_append(text, ", runs at only %s", rate_name(port->rate).text);
	if (loss > 0)
		error_append(text, ", damages %.3g%% of packets", 100 * loss);
	if (own->errors_per_s + far->errors_per_s > 0)
		error_append(text, ", has %.3g errors a second",
		             own->errors_per_s + far->errors_per_s);
	if (port_planned_peer(fabric, port) != port->peer)
		error_append(text,
		             port == peer ? ", is a loopback plug" : ", is not in the topology");
}

struct problems {
	json_t *list;
	size_t count, most;
};

/* `text` is empty, or has parts that each start with ", ". */
static void add(struct problems *problems, const struct fabric *fabric, const struct node *node,
                const struct port *port, const struct port *peer, struct error *text)
{
	if (*text->message && problems->count++ < problems->most)
		json_array_append_new(
			problems->list,
			json_pack("{s:i, s:i, s:o}", "node", node_index(fabric, node), "port",
		                  port ? port->number : 0, "text",
		                  peer && peer != port
		                          ? json_format("%s - %s%s", port_label(fabric, port).text,
		                                        port_label(fabric, peer).text,
		                                        text->message + 1)
		                          : json_format("%s%s",
		                                        port ? port_label(fabric, port).text
		                                             : node_label(fabric, node).text,
		                                        text->message + 1)));
	*text->message = '\0';
}

size_t list_problems(const struct emulator *emulator, json_t *list, size_t most)
{
	const struct fabric *fabric = emulator->sim.fabric;
	struct problems problems = { list, 0, most };
	struct manager_status manager = management_status(&emulator->management);
	struct error text = { "" };

	if (*manager.trouble.message && problems.count++ < most)
		json_array_append_new(list,
		                      json_pack("{s:i, s:i, s:o}", "node", 0, "port", 0, "text",
		                                json_format("the manager cannot cope: %s",
		                                            manager.trouble.message)));
	for_each_node(node, fabric) {
		describe_node(node, &text);
		if (fabric->image->has_node_faults)
			describe_hardware(fabric, node, &text);
		add(&problems, fabric, node, nullptr, nullptr, &text);
	}
	for_each_port(port, fabric) {
		const struct port *peer = port_peer(fabric, port);

		if (port_faults(fabric, port)->has_false_lid)
			error_append(&text, ", has a LID that no manager gave it");
		if (port->extras)
			describe_module(fabric, port, &text);
		add(&problems, fabric, port_node(fabric, port), port, nullptr, &text);
		if (port_starts_cable(fabric, port))
			describe_link(fabric, port, peer, &text);
		else if (!peer && port_planned_peer(fabric, port) != NONE)
			error_append(&text, ", has lost its cable");
		else if (!peer && port->phys_state == PHYS_DISABLED &&
		         !port_node(fabric, port)->faults.is_off)
			error_append(&text, ", is Disabled");
		add(&problems, fabric, port_node(fabric, port), port, peer, &text);
	}
	return problems.count;
}

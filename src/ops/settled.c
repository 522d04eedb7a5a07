/* The tables show whether the managers have dealt with all that has happened. */
#include "model/extras.h"
#include "model/query/islands.h"
#include "model/tables.h"
#include "ops/operation.h"
#include "wire/smp.h"

struct survey {
	const struct fabric *fabric;
	struct islands islands, subnets;
	bool *island_has_manager, *subnet_has_manager;
	ARRAY(const struct port *) live; /* These end ports should be reachable. */
};

static uint32_t island_of(const struct survey *survey, const struct port *port)
{
	return survey->islands.of_end_port[port->end_port];
}

/* A mute node ignores something without which no manager can bring its ports up. */
static bool is_mute(const struct fabric *fabric, const struct port *port)
{
	const struct muting *muting = &port_node(fabric, port)->faults.muting;

	return muting_share(muting, CLASS_SM, SM_ATTR_NODE_INFO) == 1 ||
	       muting_share(muting, CLASS_SM, SM_ATTR_PORT_INFO) == 1;
}

/* It says whether the whole subnet needs a manager and has none. The port must not be down. */
static bool is_unmanaged(const struct survey *survey, const struct port *port)
{
	uint32_t subnet = survey->subnets.of_end_port[port->end_port];

	return !survey->island_has_manager[island_of(survey, port)] &&
	       !survey->subnet_has_manager[subnet] && survey->subnets.list.items[subnet].size > 1 &&
	       port_layer(port)->has_manager;
}

/*
 * It says whether a manager must make the port Active. A port that a fault has cut off from a
 * running manager is excused, but a subnet that has none is not.
 */
static bool is_in_care(const struct survey *survey, const struct port *port)
{
	const struct fabric *fabric = survey->fabric;

	return port->state != PORT_DOWN &&
	       (survey->island_has_manager[island_of(survey, port)] ||
	        is_unmanaged(survey, port)) &&
	       !port_faults(fabric, port)->stuck_in && !is_mute(fabric, port) &&
	       port_peer(fabric, port) != port &&
	       (!port->number || !is_mute(fabric, port_peer(fabric, port)));
}

/* It takes over `reason`, which is about `port`. */
static json_t *blame(const struct survey *survey, const struct port *port, json_t *reason)
{
	json_t *whole;

	if (!is_unmanaged(survey, port))
		return reason;
	whole = json_format("%s, and no manager is running on its subnet",
	                    json_string_value(reason));
	json_decref(reason);
	return whole;
}

/* Only the last hop is checked, since routing engines may leave out any other. */
static bool lacks_last_hop(const struct fabric *fabric, const struct port *port)
{
	return port->number && node_is_switch(&fabric->nodes[port->peer_node]) &&
	       linear_table_get(fabric, &fabric->nodes[port->peer_node],
	                        port_end(fabric, port)->lid) != port->peer_number;
}

static json_t *find_idle_port(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;

	for_each_port(port, fabric) {
		if (port->phys_state == PHYS_TRAINING)
			return json_format("%s is training", port_label(fabric, port).text);
		if (!is_in_care(survey, port))
			continue;
		if (port->state != PORT_ACTIVE)
			return blame(
				survey, port,
				json_format("%s is not Active", port_label(fabric, port).text));
		if (port_is_external(fabric, port))
			continue;
		if (lacks_last_hop(fabric, port))
			return blame(survey, port,
			             json_format("its switch has no route to %s",
			                         port_label(fabric, port).text));
		*array_push(&survey->live) = port;
	}
	return nullptr;
}

static bool has_lost_a_link(const struct fabric *fabric, const struct node *node)
{
	for_each_port_of(port, fabric, node)
		if (port->state == PORT_DOWN &&
		    (port->peer != NONE || port_faults(fabric, port)->was_recabled))
			return true;
	return false;
}

static json_t *find_stale_switch(const struct survey *survey, const struct node *node)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port0 = node_port(fabric, node, 0);

	if (!is_in_care(survey, port0))
		return nullptr;
	if (node->port_state_change)
		return blame(survey, port0,
		             json_format("no manager has seen the change at %s",
		                         node_label(fabric, node).text));
	if (!has_lost_a_link(fabric, node))
		return nullptr;
	array_for_each(target, &survey->live) {
		uint32_t lid = port_end(fabric, *target)->lid;
		unsigned out = linear_table_get(fabric, node, lid);

		if (island_of(survey, *target) == island_of(survey, port0) &&
		    out <= node->port_count && port0[out].state == PORT_DOWN)
			return blame(survey, port0,
			             json_format("%s still routes LID %u to port %u, which is down",
			                         node_label(fabric, node).text, lid, out));
	}
	return nullptr;
}

static json_t *find_busy(const struct emulator *emulator)
{
	struct manager_status manager = management_status(&emulator->management);

	if (emulator->sim.training.count)
		return json_string("a link is training");
	if (manager.is_starting)
		return json_string("a manager is starting");
	return *manager.trouble.message ? json_text(manager.trouble.message) : nullptr;
}

static void find_managers(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;

	islands_find(fabric, &survey->islands);
	subnets_find(fabric, &survey->subnets);
	survey->island_has_manager = NEW(bool, survey->islands.list.count);
	survey->subnet_has_manager = NEW(bool, survey->subnets.list.count);
	for_each_port(port, fabric) {
		if (port->state != PORT_DOWN && port_end(fabric, port)->capabilities & CAP_IS_SM) {
			survey->island_has_manager[island_of(survey, port)] = true;
			survey->subnet_has_manager[survey->subnets.of_end_port[port->end_port]] =
				true;
		}
	}
}

static json_t *run_settled(struct invocation *invocation, const struct values *)
{
	struct survey survey = { invocation->fabric };
	json_t *reason = find_busy(invocation->emulator);

	if (reason)
		return reason;
	find_managers(&survey);
	reason = find_idle_port(&survey);
	for_each_switch(node, survey.fabric)
		reason = reason ?: find_stale_switch(&survey, node);
	free(survey.live.items);
	free(survey.island_has_manager);
	free(survey.subnet_has_manager);
	islands_free(&survey.islands);
	islands_free(&survey.subnets);
	return reason ?: json_null();
}

/* It returns null, or the first reason why the fabric has not settled. */
const struct operation settled_operation = {
	.name = "settled",
	.moment = AT_REST,
	.run = run_settled,
};

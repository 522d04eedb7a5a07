#include "manager/routing/ethernet.h"

#include "base/memory.h"
#include "model/congestion.h"
#include "model/extras.h"
#include "model/link.h"
#include "model/query/tiers.h"
#include "model/tables.h"

/* These are estimates in the manner of DCQCN. Each step adds a quarter packet of delay. */
#define TABLE_STEPS    128
#define QUARTERS       (2 << 14)
#define RECOVERY_TIMER 54 /* This is 55 us. */
#define STEPS_PER_CNP  4

struct ethernet {
	struct fabric *fabric;
	struct timer_queue *timers;
	struct observer observer;
	struct timer sweep;
	bool needs_routes;
};

/* It searches breadth first over the links that are up. Switches out of reach keep NO_ROUTE. */
static void measure_from(const struct fabric *fabric, const struct node *leaf, uint32_t *queue,
                         uint8_t *distances)
{
	uint32_t count = 1;

	*queue = node_index(fabric, leaf);
	distances[*queue] = 1;
	for (uint32_t i = 0; i < count; i++) {
		for_each_port_of(port, fabric, &fabric->nodes[queue[i]]) {
			if (port->state == PORT_DOWN || !port_is_trunk(fabric, port) ||
			    distances[port->peer_node] != NO_ROUTE ||
			    distances[queue[i]] == NO_ROUTE - 1)
				continue;
			distances[port->peer_node] = distances[queue[i]] + 1;
			queue[count++] = port->peer_node;
		}
	}
}

/* An Ethernet switch's table holds its distance to each host, and the walk chooses the port. */
void ethernet_learn_distances(struct fabric *fabric)
{
	uint32_t *queue = NEW(uint32_t, fabric->size.switches + 1), top = fabric->size.end_ports;
	uint8_t *distances = NEW(uint8_t, fabric->size.nodes);

	for_each_switch(leaf, fabric) {
		uint32_t lids[NODE_MAX_PORTS], count = 0;

		for_each_port_of(port, fabric, leaf)
			if (port->peer != NONE &&
			    !port_is_external(fabric, port_peer(fabric, port)))
				lids[count++] = port_end(fabric, port_peer(fabric, port))->lid;
		if (!count || node_layer(leaf) != &ethernet_layer)
			continue;
		memset(distances, NO_ROUTE, fabric->size.nodes);
		measure_from(fabric, leaf, queue, distances);
		for_each_switch(node, fabric) {
			uint8_t *table;

			if (node_layer(node) != &ethernet_layer)
				continue;
			table = linear_table_edit(fabric, node, top + 1);
			node->linear.top = top;
			for (uint32_t i = 0; i < count; i++)
				table[lids[i]] = distances[node_index(fabric, node)];
		}
		task_report(&fabric->task, "routing", node_index(fabric, leaf), fabric->size.nodes);
		task_yield(&fabric->task, false);
	}
	fabric_emit(fabric, fabric->ports, EVENT_REROUTED);
	task_report(&fabric->task, nullptr, 0, 0);
	free(distances);
	free(queue);
}

static void sweep(struct timer *timer)
{
	struct ethernet *ethernet = container_of(timer, struct ethernet, sweep);

	fabric_write_begin(ethernet->fabric);
	if (ethernet->needs_routes) {
		ethernet->needs_routes = false;
		ethernet_learn_distances(ethernet->fabric);
	}
	ports_activate(ethernet->fabric, &ethernet_layer);
	fabric_write_end(ethernet->fabric);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct ethernet *ethernet = container_of(observer, struct ethernet, observer);

	if ((event != EVENT_LINK_UP && event != EVENT_LINK_DOWN && event != EVENT_CABLE_CHANGE) ||
	    port->layer != LINK_ETHERNET)
		return;
	ethernet->needs_routes |=
		event == EVENT_CABLE_CHANGE ||
		(port_is_external(ethernet->fabric, port) && port_is_trunk(ethernet->fabric, port));
	timer_start(ethernet->timers, &ethernet->sweep, 0);
}

static void set_reaction(struct adapter_congestion *adapter)
{
	adapter->limit = TABLE_STEPS - 1;
	for (unsigned i = 0; i < TABLE_STEPS; i++)
		adapter->table[i] = QUARTERS | i;
	for (unsigned sl = 0; sl < ARRAY_SIZE(adapter->reactions.by_sl); sl++)
		adapter->reactions.by_sl[sl] =
			(struct cc_sl_setting){ RECOVERY_TIMER, STEPS_PER_CNP };
}

/* Nothing can change these settings, so all switches share one copy, and all adapters another. */
static void configure(struct fabric *fabric, struct port *port, table_ref shared[2])
{
	bool is_switch = node_is_switch(port_node(fabric, port));
	struct end_port *end = port_end(fabric, port);

	end->lid = port->end_port + 1;
	end->lmc = 0;
	if (!shared[is_switch]) {
		if (is_switch)
			congestion_edit(fabric, port)->of_switch.marking.threshold = 1;
		else
			set_reaction(&congestion_edit(fabric, port)->of_adapter);
		shared[is_switch] = port_extras(fabric, port)->congestion;
	}
	port_extras_edit(fabric, port)->congestion = shared[is_switch];
}

struct ethernet *ethernet_start(struct fabric *fabric, struct timer_queue *timers)
{
	struct ethernet *ethernet = NEW(struct ethernet, 1);
	table_ref shared[2] = {};

	*ethernet = (struct ethernet){ fabric, timers, .observer.notify = notify,
		                       .sweep.expired = sweep, .needs_routes = true };
	for_each_node(node, fabric)
		for_each_end_port_of(port, fabric, node)
			if (port->layer == LINK_ETHERNET)
				configure(fabric, port, shared);
	if (!shared[false]) {
		free(ethernet);
		return nullptr;
	}
	sweep(&ethernet->sweep);
	fabric_observe(fabric, &ethernet->observer);
	return ethernet;
}

void ethernet_stop(struct ethernet *ethernet)
{
	fabric_unobserve(ethernet->fabric, &ethernet->observer);
	timer_stop(ethernet->timers, &ethernet->sweep);
	free(ethernet);
}

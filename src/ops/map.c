/* The live map calls these. A node goes by its index, and a link by that of its lower port. */
#include <math.h>

#include "model/counters/sample.h"
#include "model/link.h"
#include "net/address.h"
#include "ops/operation.h"
#include "topo/write/arrange.h"
#include "traffic/solve.h"

#define for_each_link(it, fabric)                                                                  \
	for_each_port(it, fabric)                                                                  \
		if (port_starts_cable(fabric, it))

struct values {
	uint64_t node, port;
};

static json_t *run_map(struct invocation *invocation, const struct values *)
{
	const struct fabric *fabric = invocation->fabric;
	struct arrangement arrangement = arrange(fabric);
	json_t *nodes = json_array(), *links = json_array();

	for_each_node(node, fabric) {
		const struct spot *spot = &arrangement.spots[node_index(fabric, node)];

		json_array_append_new(nodes,
		                      json_pack(spot->is_shown ? "[o, o, b, i, i]" : "[o, o, b]",
		                                json_text(node_label(fabric, node).text),
		                                json_guid(node->guid), node_is_switch(node),
		                                (int)spot->x, (int)spot->y));
		task_step(&invocation->fabric->task, EFFORT_OF_ROW);
	}
	for_each_link(port, fabric) {
		json_array_append_new(links, json_pack("[i, i, i, i, i]", port_index(fabric, port),
		                                       port->node, port->number, port->peer_node,
		                                       port->peer_number));
		task_step(&invocation->fabric->task, EFFORT_OF_ROW);
	}
	free(arrangement.spots);
	return json_pack("{s:o, s:o, s:b, s:I}", "nodes", nodes, "links", links, "is_ring",
	                 arrangement.is_ring, "cablings",
	                 (json_int_t)invocation->emulator->sim.journal.cablings);
}

/* A node is [name, GUID, is a switch, x, y], unplaced if folded; a link [id, node, port, ...]. */
const struct operation map_operation = { .name = "map", .moment = AT_REST, .run = run_map };

static uint64_t error_sum(const uint64_t values[CTR_COUNT])
{
	static const uint16_t errors[] = {
		CTR_SYMBOL_ERRORS,   CTR_LINK_ERROR_RECOVERY,  CTR_LINK_DOWNED,
		CTR_RCV_ERRORS,      CTR_RCV_RELAY_ERRORS,     CTR_XMIT_DISCARDS,
		CTR_XMIT_CONSTRAINT, CTR_RCV_CONSTRAINT,       CTR_LINK_INTEGRITY_ERRORS,
		CTR_BUFFER_OVERRUNS, CTR_CONFIGURATION_ERRORS, CTR_UNCORRECTABLE_ERRORS,
	};
	uint64_t sum = 0;

	for (unsigned i = 0; i < ARRAY_SIZE(errors); i++)
		sum = add_saturating(sum, values[errors[i]]);
	return sum;
}

static uint64_t port_errors(const struct fabric *fabric, const struct port *port)
{
	uint64_t values[CTR_COUNT];

	if (!port->counters)
		return 0;
	port_read_counters(fabric, port, nullptr, values);
	return error_sum(values);
}

static json_t *run_loads(struct invocation *invocation, const struct values *)
{
	const struct fabric *fabric = invocation->fabric;
	const struct network *network = &invocation->emulator->traffic.network;
	json_t *links = json_array(), *off = json_array();

	for_each_link(port, fabric) {
		const struct port *peer = &fabric->ports[port->peer];
		struct port_load out = port_load(network, port), in = port_load(network, peer);
		uint64_t errors =
			add_saturating(port_errors(fabric, port), port_errors(fabric, peer));
		int state = MIN(port->state, peer->state);

		if (state != PORT_ACTIVE || out.busy + in.busy + out.waiting + in.waiting > 0 ||
		    errors)
			json_array_append_new(
				links,
				json_pack("[i, i, i, i, o]", port_index(fabric, port), state,
			                  (int)ceil(100 * MAX(out.busy, in.busy) - 1e-6),
			                  (int)ceil(100 * MAX(out.waiting, in.waiting) - 1e-6),
			                  json_count(errors)));
		task_step(&invocation->fabric->task, EFFORT_OF_ROW);
	}
	for_each_node(node, fabric)
		if (node->faults.is_off || node->faults.muting.share > 0 || node->faults.delay_ns)
			json_array_append_new(off, json_integer(node_index(fabric, node)));
	return json_pack("{s:o, s:o, s:I}", "links", links, "faulty_nodes", off, "cablings",
	                 (json_int_t)invocation->emulator->sim.journal.cablings);
}

/* Each link that is busy or unsound is listed as [id, state, load %, waiting %, errors]. */
const struct operation loads_operation = { .name = "loads", .moment = AT_REST, .run = run_loads };

static json_t *run_port(struct invocation *invocation, const struct values *given)
{
	const struct fabric *fabric = invocation->fabric;
	uint64_t values[CTR_COUNT];
	const struct port *port;

	if (given->node >= fabric->size.nodes ||
	    !node_has_port(&fabric->nodes[given->node], given->port))
		return invocation_fail(invocation, "there is no such port");
	port = node_port(fabric, &fabric->nodes[given->node], given->port);
	port_read_counters(fabric, port, nullptr, values);
	return json_pack(
		"{s:f, s:s, s:s, s:s, s:i, s:f, s:f, s:f, s:o, s:o}", "time_s",
		(double)fabric_time_ns(fabric) / NS_PER_S, "state", port_state_name(port->state),
		"phys_state", phys_state_name(port->phys_state), "rate", rate_name(port->rate).text,
		"lid", port_layer(port)->has_manager ? port_end(fabric, port)->lid : 0, "bits_out",
		8.0 * port_layer(port)->word_bytes * (double)values[CTR_XMIT_WORDS], "bits_in",
		8.0 * port_layer(port)->word_bytes * (double)values[CTR_RCV_WORDS], "waited_s",
		(double)values[CTR_XMIT_WAIT] * port_tick_ns(fabric, port) / NS_PER_S, "errors",
		json_count(error_sum(values)), "counters", counters_json(values));
}

const struct operation port_operation = {
	.name = "port",
	.parameters = { { "node", AS(NUMBER, node) }, { "port", AS(NUMBER, port) } },
	.moment = AT_ANY_YIELD,
	.run = run_port,
};

#include "traffic/scout.h"

#include "model/tables.h"

#define SCOUT_HOPS 8

struct scout {
	const struct port *out; /* It is null at the end. */
	const struct node *next;
	uint32_t lid;
};

static void fetch_link(const struct network *network, struct scout *scout)
{
	const struct fabric *fabric = network->fabric;

	scout->next = scout->out && scout->out->peer != NONE ? &fabric->nodes[scout->out->peer_node]
	                                                     : nullptr;
	if (!scout->next)
		return;
	__builtin_prefetch(&fabric->ports[scout->out->peer]);
	__builtin_prefetch(scout->next);
	__builtin_prefetch(&network->at_port[port_index(fabric, scout->out)]);
}

static void fetch_route(const struct fabric *fabric, const struct scout *scout)
{
	if (scout->next && scout->lid < scout->next->linear.size)
		__builtin_prefetch((const uint8_t *)arena_at(fabric, scout->next->linear.entries) +
		                   scout->lid);
}

static void fetch_exit(const struct fabric *fabric, struct scout *scout)
{
	unsigned number =
		scout->next ? linear_table_get(fabric, scout->next, scout->lid) : NO_ROUTE;

	scout->out = scout->next && number <= scout->next->port_count
	                     ? node_port(fabric, scout->next, number)
	                     : nullptr;
	__builtin_prefetch(scout->out);
}

void scout_ahead(const struct network *network, const struct flow *flows, size_t count)
{
	const struct fabric *fabric = network->fabric;
	struct scout scouts[SCOUT_FLOWS], *end = scouts;

	for (const struct flow *flow = flows; flow < flows + MIN(count, SCOUT_FLOWS); flow++)
		if (!flow->is_done && !port_layer(flow_sender(fabric, flow))->route)
			*end++ = (struct scout){
				flow_sender(fabric, flow),
				.lid = port_end(fabric, flow_receiver(fabric, flow))->lid
			};
	for (unsigned hop = 0; hop < SCOUT_HOPS; hop++) {
		for (struct scout *scout = scouts; scout < end; scout++)
			fetch_link(network, scout);
		for (struct scout *scout = scouts; scout < end; scout++)
			fetch_route(fabric, scout);
		for (struct scout *scout = scouts; scout < end; scout++)
			fetch_exit(fabric, scout);
	}
}

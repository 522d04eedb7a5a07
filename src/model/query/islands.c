#include "model/query/islands.h"

#include <string.h>

#include "model/cable.h"

/* A finder returns the far end of whatever joins a port to another, or null. */
typedef const struct port *neighbour_finder(const struct fabric *fabric, const struct port *port);

static const struct port *over_live_link(const struct fabric *fabric, const struct port *port)
{
	return port->state == PORT_DOWN ? nullptr : port_peer(fabric, port);
}

static const struct port *over_planned_cable(const struct fabric *fabric, const struct port *port)
{
	uint32_t peer = port_planned_peer(fabric, port);

	return peer == NONE ? nullptr : &fabric->ports[peer];
}

static bool is_idle_spare(const struct fabric *fabric, const struct port *port)
{
	const struct node *node = port_node(fabric, port);

	if (port->state != PORT_DOWN)
		return false;
	for_each_port_of(other, fabric, node)
		if (other->state != PORT_DOWN)
			return true;
	return port->number > 1;
}

static void flood(const struct fabric *fabric, struct islands *islands, const struct port *first,
                  neighbour_finder *neighbour, const struct port **queue)
{
	uint32_t id = islands->list.count, count = 0;

	islands->of_end_port[first->end_port] = id;
	queue[count++] = first;
	for (uint32_t i = 0; i < count; i++) {
		const struct port *at = queue[i];
		const struct port *last = at->number ? at : at + port_node(fabric, at)->port_count;

		for (const struct port *out = at; out <= last; out++) {
			const struct port *peer = neighbour(fabric, out);

			if (peer && islands->of_end_port[peer->end_port] == NONE) {
				islands->of_end_port[peer->end_port] = id;
				queue[count++] = port_addressed(fabric, peer);
			}
		}
	}
	*array_push(&islands->list) = (struct island){ first, count };
}

static void find(const struct fabric *fabric, neighbour_finder *neighbour, struct islands *islands)
{
	const struct port **queue = NEW(const struct port *, fabric->size.end_ports);

	*islands = (struct islands){ .of_end_port = NEW(uint32_t, fabric->size.end_ports) };
	memset(islands->of_end_port, 0xff, sizeof(uint32_t) * fabric->size.end_ports);
	for_each_port(port, fabric)
		if (islands->of_end_port[port->end_port] == NONE &&
		    (neighbour == over_planned_cable || !is_idle_spare(fabric, port)))
			flood(fabric, islands, port, neighbour, queue);
	free(queue);
}

void islands_find(const struct fabric *fabric, struct islands *islands)
{
	find(fabric, over_live_link, islands);
}

void subnets_find(const struct fabric *fabric, struct islands *subnets)
{
	find(fabric, over_planned_cable, subnets);
}

void islands_free(struct islands *islands)
{
	free(islands->list.items);
	free(islands->of_end_port);
}

/*
 * The hop pointer of a directed route counts up from 0 to one past the hop count on the way out,
 * and back down to 0 on the way home. Either end of the path may be reached by LID instead.
 */
#include "net/walk.h"
#include "wire/smp.h"

static unsigned route_start(const struct directed_route *route)
{
	return route->returning ? route->hop_count + 1U : 0;
}

static unsigned route_end(const struct directed_route *route)
{
	return route->returning ? 0 : route->hop_count + 1U;
}

/* It returns the links still to cross, or a negative number if the packet is past its last node. */
static int hops_left(const struct directed_route *route)
{
	return route->returning ? *route->hop_pointer - 1 : route->hop_count - *route->hop_pointer;
}

static bool route_is_sound(const struct directed_route *route)
{
	return route->hop_count <= SMP_MAX_HOPS && *route->hop_pointer <= route->hop_count + 1;
}

static unsigned next_output(const struct directed_route *route)
{
	return route->returning ? route->return_path[*route->hop_pointer - 1]
	                        : route->initial_path[*route->hop_pointer + 1];
}

enum directed_start directed_classify(uint8_t *smp, unsigned number)
{
	struct directed_route route = smp_route(smp);

	if (route.from_lid != LID_PERMISSIVE)
		return *route.hop_pointer == route_end(&route) ? DIRECTED_LOCAL : DIRECTED_REMOTE;
	if (!route_is_sound(&route))
		return DIRECTED_INVALID;
	if (hops_left(&route) < 0 || (!hops_left(&route) && route.to_lid == LID_PERMISSIVE))
		return DIRECTED_LOCAL;
	if (!number)
		return DIRECTED_REMOTE;
	/* An adapter cannot be the middle of a path, nor send from another port. */
	if (!hops_left(&route) || *route.hop_pointer != route_start(&route) ||
	    next_output(&route) != number)
		return DIRECTED_INVALID;
	return DIRECTED_REMOTE;
}

static bool follow_route(struct walk *walk, const struct directed_route *route, uint32_t words,
                         bool starts_here)
{
	const struct fabric *fabric = walk->fabric;
	const struct node *node = port_node(fabric, walk->port);

	if (starts_here && node_is_switch(node))
		walk_tally_port0(walk, false, words);
	for (int left = hops_left(route); left > 0; left--, starts_here = false) {
		unsigned output = next_output(route);
		const struct port *out;

		if (node_is_switch(node) ? !output || output > node->port_count
		                         : !starts_here || output != walk->port->number)
			return walk_drop(walk, walk->ingress, DROP_BAD_PATH);
		out = node_port(fabric, node, output);
		if (!walk_cross(walk, out, words))
			return false;
		if (route->returning)
			--*route->hop_pointer;
		else
			route->return_path[++*route->hop_pointer] = out->peer_number;
		node = &fabric->nodes[out->peer_node];
	}
	walk->port = node_is_switch(node) ? node_port(fabric, node, 0) : walk->ingress;
	if (node_is_switch(node))
		walk_tally_port0(walk, true, words);
	return true;
}

bool walk_directed(struct walk *walk, struct packet *packet)
{
	struct directed_route route = smp_route(packet->payload);
	bool starts_here = route.from_lid == LID_PERMISSIVE;

	walk_embark(walk, packet);
	if (!route_is_sound(&route))
		return walk_drop(walk, walk->port, DROP_BAD_PATH);
	walk->looped = starts_here && !route.hop_count;
	if (starts_here)
		packet->slid = packet->dlid = LID_PERMISSIVE;
	else if (hops_left(&route) >= 0 && !walk_routed(walk, packet))
		return false;

	if (hops_left(&route) > 0) {
		packet->slid = packet->dlid = LID_PERMISSIVE;
		walk->looped = false;
		if (!follow_route(walk, &route, packet_counted_words(packet), starts_here))
			return false;
	}
	*route.hop_pointer = route_end(&route);
	if (route.to_lid == LID_PERMISSIVE)
		return true;

	/* Only a switch turns a packet that came over a directed hop onto the tables. */
	if (route.hop_count && !node_is_switch(port_node(walk->fabric, walk->port)))
		return walk_drop(walk, walk->port, DROP_BAD_PATH);
	packet->slid = port_end(walk->fabric, walk->port)->lid;
	packet->dlid = route.to_lid;
	return walk_routed(walk, packet);
}

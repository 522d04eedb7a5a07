/* Switches forward packets by LID, and ports apply the rules of partitions and VLs on the way. */
#include "model/tables.h"
#include "net/walk.h"

/*
 * A switch compares partitions. Coming in, it also stops a limited member from posing as a full
 * one; whether two members may talk is for the receiver to judge.
 */
static bool switch_admits(const struct fabric *fabric, const struct port *port, uint16_t pkey,
                          bool inbound)
{
	const uint16_t *table = pkey_table(fabric, port);
	unsigned size = pkey_table_size(fabric, port);

	for (unsigned i = 0; pkey_base(pkey) && i < size; i++)
		if (pkey_base(table[i]) == pkey_base(pkey) && (!inbound || table[i] >= pkey))
			return true;
	return false;
}

/* Any packet but an SMP must pass this. `input` is the switch port that it came in by, or 0. */
static bool may_send_data(struct walk *walk, const struct packet *packet, const struct port *out,
                          unsigned input)
{
	unsigned vl = port_vl(walk->fabric, out, input, &walk->tag);

	walk_take_vl(walk, out, packet->sl, vl);
	if (out->state != PORT_ACTIVE)
		return walk_drop(walk, out,
		                 out->state == PORT_DOWN ? DROP_LINK_DOWN : DROP_NOT_ACTIVE);
	if (out->enforce_outbound && !switch_admits(walk->fabric, out, packet->pkey, false))
		return walk_drop(walk, out, DROP_OUTBOUND_PKEY);
	if (vl >= port_data_vls(walk->fabric, out))
		return walk_drop(walk, out, DROP_NO_VL);
	if (port_lacks_credits(walk->fabric, out, vl))
		return walk_drop(walk, out, DROP_NO_CREDITS);
	if (packet->length > mtu_bytes(port_mtu(walk->fabric, out, vl)))
		return walk_drop(walk, out, DROP_TOO_LONG);
	return true;
}

static bool may_receive_data(struct walk *walk, const struct packet *packet, const struct port *in)
{
	if (in->state < PORT_ARMED)
		return walk_drop(walk, in, DROP_PEER_NOT_ARMED);
	if (in->enforce_inbound && !switch_admits(walk->fabric, in, packet->pkey, true))
		return walk_drop(walk, in, DROP_INBOUND_PKEY);
	return true;
}

static bool send_over(struct walk *walk, const struct packet *packet, const struct port *out,
                      unsigned input, uint32_t words)
{
	if (packet_is_smp(packet))
		return walk_cross(walk, out, words);
	return may_send_data(walk, packet, out, input) && walk_cross(walk, out, words) &&
	       may_receive_data(walk, packet, walk->ingress);
}

bool walk_hop(struct walk *walk, const struct packet *packet, const struct port *out,
              unsigned input)
{
	return send_over(walk, packet, out, input, 0);
}

static bool accepts_lid(struct walk *walk, const struct packet *packet)
{
	if (end_port_has_lid(port_end(walk->fabric, walk->port), packet->dlid) ||
	    (packet->dlid == LID_PERMISSIVE && packet_is_smp(packet)))
		return true;
	return walk_drop(walk, walk->port, DROP_WRONG_LID);
}

/* A hash of the addresses chooses, so the packets of one connection stay in order. */
[[gnu::noinline]] static unsigned hashed_route(const struct fabric *fabric, const struct node *node,
                                               const struct packet *packet)
{
	struct random hash = { node->guid ^ random_mix((uint64_t)packet->slid << 40 |
		                                       (uint64_t)packet->dlid << 16 |
		                                       packet_source_port(packet)) };
	struct route route;
	uint32_t chance;

	route.count = route.weight = 0;
	node_layer(node)->route(fabric, node, packet->dlid, &route);
	chance = random_below(&hash, route.weight);
	for (unsigned i = 0; i < route.count; chance -= route.ways[i++].weight)
		if (chance < route.ways[i].weight)
			return route.ways[i].port_number;
	return NO_ROUTE;
}

static unsigned table_route(const struct fabric *fabric, const struct node *node,
                            const struct packet *packet)
{
	if (packet->dlid == LID_PERMISSIVE && packet_is_smp(packet))
		return 0;
	return packet->dlid <= node->linear.top ? linear_table_get(fabric, node, packet->dlid)
	                                        : NO_ROUTE;
}

bool walk_routed(struct walk *walk, const struct packet *packet)
{
	const struct fabric *fabric = walk->fabric;
	const struct node *node = port_node(fabric, walk->port);
	uint32_t words = packet_counted_words(packet);
	const struct port *out = walk->port;
	bool has_ways = node_layer(node)->route;
	unsigned input = 0;

	walk_embark(walk, packet);
	walk->looped = end_port_has_lid(port_end(fabric, walk->port), packet->dlid) ||
	               (packet->layer == LINK_OMNI_PATH && packet->source_qp == QP_GSI &&
	                packet->dlid == LID_PERMISSIVE);
	if (walk->looped)
		return true;

	if (node_is_switch(node))
		walk_tally_port0(walk, false, words);
	for (unsigned hops = 0;; hops++) {
		if (node_is_switch(node)) {
			unsigned output = unlikely(has_ways) ? hashed_route(fabric, node, packet)
			                                     : table_route(fabric, node, packet);

			if (output > node->port_count)
				return walk_drop(walk, walk->ingress, DROP_NO_ROUTE);
			out = node_port(fabric, node, output);
			if (!output) {
				walk->port = out;
				walk_tally_port0(walk, true, words);
				break;
			}
			if (output == input)
				return walk_drop(walk, out, DROP_ROUTED_BACK);
			if (hops > WALK_MAX_SWITCHES)
				return walk_drop(walk, out, DROP_LOOP);
		} else if (hops) {
			walk->port = walk->ingress;
			break;
		}
		if (!send_over(walk, packet, out, input, words))
			return false;
		node = &fabric->nodes[out->peer_node];
		input = out->peer_number;
	}
	return accepts_lid(walk, packet);
}

struct spread {
	const struct packet *packet;
	multicast_visitor *visit;
	void *context;
	uint32_t links_left; /* This keeps tables with a loop from copying the packet for ever. */
};

static void arrive(struct walk *walk, const struct spread *spread, const struct port *port)
{
	walk->port = port;
	spread->visit(spread->context, walk,
	              walk_receive(walk, spread->packet) ? MULTICAST_ARRIVED : MULTICAST_DROPPED);
}

/*
 * Ethernet's switches flood. Each takes a packet only by its first way back to the sender, so that
 * every port gets one copy.
 */
[[gnu::noinline]] static bool floods(const struct fabric *fabric, const struct port *out,
                                     uint32_t slid)
{
	const struct port *peer = port_peer(fabric, out);
	struct route route;

	if (!peer || out->state != PORT_ACTIVE)
		return false;
	if (!port_is_external(fabric, peer))
		return true;
	route.count = route.weight = 0;
	port_layer(peer)->route(fabric, port_node(fabric, peer), slid, &route);
	return route.count && route.ways->port_number == peer->number;
}

static bool is_branch(const struct fabric *fabric, const struct port *out,
                      const struct packet *packet)
{
	if (port_layer(out)->route)
		return floods(fabric, out, packet->slid);
	return multicast_table_get(fabric, port_node(fabric, out), packet->dlid - LID_MULTICAST,
	                           out->number / 16) &
	       BIT(out->number % 16);
}

static void spread_over(struct walk *walk, struct spread *spread, const struct port *out,
                        unsigned input, unsigned depth)
{
	const struct node *node = node_at(walk->fabric, out->peer == NONE ? NONE : out->peer_node);
	uint8_t tag;

	walk->path.count = 0;
	if (!spread->links_left || depth > WALK_MAX_SWITCHES
	            ? !walk_drop(walk, out, DROP_LOOP)
	            : !send_over(walk, spread->packet, out, input,
	                         packet_counted_words(spread->packet))) {
		spread->visit(spread->context, walk, MULTICAST_DROPPED);
		return;
	}
	spread->links_left--;
	if (!node_is_switch(node)) {
		arrive(walk, spread, walk->ingress);
		return;
	}
	spread->visit(spread->context, walk, MULTICAST_PASSED);
	tag = walk->tag;
	for_each_port_of(port, walk->fabric, node) {
		walk->tag = tag;
		if (port->number != out->peer_number &&
		    is_branch(walk->fabric, port, spread->packet))
			spread_over(walk, spread, port, out->peer_number, depth + 1);
	}
}

/* An adapter gives its own queue pairs a copy too. */
void walk_multicast(struct walk *walk, const struct packet *packet, multicast_visitor *visit,
                    void *context)
{
	struct spread spread = { packet, visit, context, 2 * walk->fabric->size.links };
	const struct port *source = walk->port;

	walk_embark(walk, packet);
	arrive(walk, &spread, source);
	spread_over(walk, &spread, source, 0, 0);
}

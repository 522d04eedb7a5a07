/* From a flow to a stream: its packets take the same walk as any other. */
#include "traffic/paths.h"
#include "model/extras.h"
#include "model/tables.h"
#include "net/walk.h"
#include "traffic/build.h"

#define FLOW_QP 2 /* any that is not for management */

/* The source's entry for a partition in which it may talk to `to`; else its first; else 0. */
static uint16_t choose_pkey(const struct fabric *fabric, const struct port *from,
                            const struct port *to, uint16_t wanted)
{
	const uint16_t *ours = pkey_table(fabric, from), *theirs = pkey_table(fabric, to);
	uint16_t first = 0;

	if (!wanted && *ours == PKEY_DEFAULT && *theirs == PKEY_DEFAULT)
		return PKEY_DEFAULT;
	for (unsigned i = 0, size = pkey_table_size(fabric, from); i < size; i++) {
		if (!pkey_base(ours[i]) || (wanted && pkey_base(wanted) != pkey_base(ours[i])))
			continue;
		first = first ?: ours[i];
		for (unsigned k = 0; k < pkey_table_size(fabric, to); k++)
			if (pkeys_may_talk(ours[i], theirs[k]))
				return ours[i];
	}
	return first;
}

bool flow_walk(const struct fabric *fabric, const struct flow_settings *settings, struct port *from,
               const struct port *to, struct walk *walk)
{
	struct packet packet = {
		.length = settings->mtu ? mtu_bytes(settings->mtu) : 0,
		.dlid = port_end(fabric, to)->lid,
		.source_qp = FLOW_QP,
		.destination_qp = FLOW_QP,
		.pkey = choose_pkey(fabric, from, to, settings->pkey),
		.sl = settings->sl,
	};

	walk_start(walk, fabric, from);
	if (!packet.pkey)
		return walk_drop(walk, from, DROP_NO_PKEY);
	if (!walk_routed(walk, &packet) || !walk_receive(walk, &packet))
		return false;
	return walk->port == to || walk_drop(walk, walk->port, DROP_WRONG_QP);
}

/* Where one walk's packets are, as its hops are added. */
struct progress {
	double weight, intact;
	uint32_t channel;
	unsigned input;
};

/* A switch has passed a packet on before it can see the damage, and marks it for the next. */
static void count_damage(struct network *network, const struct port *port, struct progress *at)
{
	struct port *peer = port_peer(network->fabric, port);

	if (at->intact < at->weight)
		network_loss(network, (struct drop){ DROP_DAMAGED_EARLIER, peer },
		             at->weight - at->intact);
	if (port->is_lossy) {
		double damaged = at->intact * port_extras(network->fabric, port)->loss;

		network_loss(network, (struct drop){ DROP_DAMAGED, peer }, damaged);
		at->intact -= damaged;
	}
}

static uint32_t hop_channel(struct network *network, struct port *port, unsigned input)
{
	return network_channel(
		network, port,
		port_vl(network->fabric, port, input, network_last(network)->flow->settings.sl));
}

/* Adds the walk's hops from `first` on, and its end. */
static void add_hops(struct network *network, const struct walk *walk, bool arrived, unsigned first,
                     struct progress at)
{
	struct stream *stream = network_last(network);

	for (const struct hop *hop = walk->trail.hops + first;
	     hop < walk->trail.hops + walk->trail.count; hop++) {
		struct port *port = &network->fabric->ports[hop->port];
		uint32_t channel = port->number ? hop_channel(network, port, at.input) : NONE;

		if (channel == NONE)
			break;
		if (!network->channels.items[channel].has_weight) {
			network_loss(network, (struct drop){ DROP_NO_WEIGHT, port }, at.weight);
			return;
		}
		network_leg(network, at.channel, channel, at.weight);
		stream->payload_bytes = MIN(stream->payload_bytes, mtu_bytes(port->neighbor_mtu));
		if (unlikely(port->is_lossy || at.intact < at.weight))
			count_damage(network, port, &at);
		at.channel = channel;
		at.input = port->peer_number;
	}
	if (arrived) {
		stream->routed += at.weight;
		stream->intact += at.intact;
	} else {
		network_loss(network, walk->drop, at.weight);
	}
}

static void add_pair(struct network *network, struct port *from, const struct port *to,
                     double weight)
{
	struct walk walk;
	bool arrived =
		flow_walk(network->fabric, &network_last(network)->flow->settings, from, to, &walk);

	add_hops(network, &walk, arrived, 0, (struct progress){ weight, weight, NONE, 0 });
}

static bool same_pkeys(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	return pkey_table_size(fabric, a) == pkey_table_size(fabric, b) &&
	       !memcmp(pkey_table(fabric, a), pkey_table(fabric, b),
	               sizeof(uint16_t) * pkey_table_size(fabric, a));
}

static bool is_plain(const struct fabric *fabric, const struct port *port)
{
	return port->state == PORT_ACTIVE && !port->is_lossy &&
	       port_is_external(fabric, port_peer(fabric, port));
}

/* Whether the packets of two ports on one switch fare alike once they are in it. */
static bool are_alike(const struct fabric *fabric, const struct port *a, const struct port *b)
{
	const struct port *a_in = port_peer(fabric, a), *b_in = port_peer(fabric, b);

	if (!is_plain(fabric, a) || !is_plain(fabric, b) || a->peer_node != b->peer_node ||
	    a_in->state != b_in->state || a->neighbor_mtu != b->neighbor_mtu ||
	    a->operational_vls != b->operational_vls ||
	    sl_to_vl_map(fabric, a, 0) != sl_to_vl_map(fabric, b, 0) ||
	    a_in->enforce_inbound != b_in->enforce_inbound ||
	    memcmp(vl_arbitration(fabric, a), vl_arbitration(fabric, b),
	           sizeof(struct vl_arbitration)) != 0 ||
	    !same_pkeys(fabric, a, b) || !same_pkeys(fabric, a_in, b_in))
		return false;
	for_each_port_of(out, fabric, port_node(fabric, a_in))
		if (sl_to_vl_map(fabric, out, a->peer_number) !=
		    sl_to_vl_map(fabric, out, b->peer_number))
			return false;
	return true;
}

static uint32_t group_size(const struct fabric *fabric, struct port *const *first,
                           struct port *const *end)
{
	uint32_t size = 1;

	while (first + size < end && are_alike(fabric, *first, first[size]))
		size++;
	return size;
}

uint64_t network_walks(const struct fabric *fabric, struct port *const *members, uint32_t count)
{
	uint64_t walks = 0;

	for (uint32_t i = 0; i < count; i += group_size(fabric, members + i, members + count))
		walks += members[i]->state == PORT_ACTIVE ? count : 1;
	return walks;
}

/* By the number of the port at which a group's packets leave its switch. */
struct exit {
	uint32_t channel;
	double weight;
};

/* One walk stands for a whole group from its second switch on. Returns false if it cannot. */
static bool add_for_group(struct network *network, struct port *from, const struct port *to,
                          uint32_t size, double weight, struct exit *exits)
{
	struct stream *stream = network_last(network);
	struct walk walk;
	bool arrived = flow_walk(network->fabric, &stream->flow->settings, from, to, &walk);
	struct port *out =
		walk.trail.count > 1 ? &network->fabric->ports[walk.trail.hops[1].port] : NULL;
	uint32_t channel = out && out->number && !out->is_lossy
	                           ? hop_channel(network, out, from->peer_number)
	                           : NONE;

	if (channel == NONE || !network->channels.items[channel].has_weight)
		return false;
	exits[out->number].channel = channel;
	exits[out->number].weight += weight;
	stream->payload_bytes =
		MIN(stream->payload_bytes, mtu_bytes(MIN(from->neighbor_mtu, out->neighbor_mtu)));
	add_hops(network, &walk, arrived, 2,
	         (struct progress){ weight * size, weight * size, channel, out->peer_number });
	return true;
}

static void add_group(struct network *network, struct port **group, uint32_t size)
{
	const struct flow *flow = network_last(network)->flow;
	double weight = 1.0 / (flow->senders - 1);
	struct exit exits[NODE_MAX_PORTS + 1] = { 0 };
	bool may_share =
		size > 1 && channel_at(network, hop_channel(network, *group, 0))->has_weight;

	for (struct port **to = flow->members; to < flow->members + flow->senders; to++)
		if (!may_share || (to >= group && to < group + size) ||
		    !add_for_group(network, *group, *to, size, weight, exits))
			for (struct port **from = group; from < group + size; from++)
				if (from != to)
					add_pair(network, *from, *to, weight);
	for (struct port **from = group; from < group + size; from++) {
		for (const struct exit *exit = exits; exit <= exits + NODE_MAX_PORTS; exit++) {
			uint32_t own = exit->weight > 0 ? hop_channel(network, *from, 0) : NONE;

			if (own != NONE) {
				network_leg(network, NONE, own, exit->weight);
				network_leg(network, own, exit->channel, exit->weight);
			}
		}
	}
}

static void add_all_to_all(struct network *network, const struct flow *flow)
{
	struct port **end = flow->members + flow->senders;
	uint32_t size;

	for (struct port **from = flow->members; from < end; from++)
		if ((*from)->state == PORT_ACTIVE)
			network_leg(network, NONE, hop_channel(network, *from, 0), 0);
	for (struct port **group = flow->members; group < end; group += size) {
		size = group_size(network->fabric, group, end);
		if ((*group)->state == PORT_ACTIVE)
			add_group(network, group, size);
		else
			add_pair(network, *group, flow->members[group == flow->members], 1);
	}
}

/* From the LRH through the ICRC, for a packet in the middle of a long message. */
static unsigned header_bytes(enum transport transport)
{
	enum {
		LRH = 8,
		BTH = 12,
		ICRC = 4,
		DETH = 8,
		XRCETH = 4
	};

	return LRH + BTH + ICRC +
	       (transport == TRANSPORT_UD    ? DETH
	        : transport == TRANSPORT_XRC ? XRCETH
	                                     : 0);
}

static void set_demand(struct network *network, struct stream *stream)
{
	const struct flow *flow = stream->flow;
	double wanted =
		flow->settings.bytes_per_s * stream_packet_bytes(stream) / stream->payload_bytes;

	/* What is damaged is sent again. */
	if (transport_is_reliable(flow->settings.transport) && stream->intact < stream->routed)
		wanted = stream->intact > 0 ? wanted * stream->routed / stream->intact : 0;
	stream->demand =
		stream->source_legs
			? leg_channel(network, &network->legs.items[stream->first_leg])->line
			: rate_bytes_per_s((flow->members ? *flow->members : flow->from)->rate);
	if (wanted > 0)
		stream->demand = MIN(stream->demand, wanted);
}

void network_add(struct network *network, struct flow *flow)
{
	struct stream *stream = array_push(&network->streams);

	*stream = (struct stream){
		.flow = flow,
		.first_leg = network->legs.count,
		.first_loss = network->losses.count,
		.payload_bytes = mtu_bytes(flow->settings.mtu ?: MTU_4096),
		.header_bytes = header_bytes(flow->settings.transport),
		.throttled_at = NONE,
	};
	flow->stream = network->streams.count - 1;
	if (flow->members)
		add_all_to_all(network, flow);
	else
		add_pair(network, flow->from, flow->to, 1);
	set_demand(network, stream);
	stream->gang = stream->routed > 0 ? flow->gang : 0;
	for_each_leg(leg, network, stream, stream->leg_count)
		leg_channel(network, leg)->packet_bytes =
			MAX(leg_channel(network, leg)->packet_bytes, stream_packet_bytes(stream));
}

/* A flow becomes a stream when its packets take the same walk as any other. */
#include "traffic/paths.h"
#include "model/noise.h"
#include "model/tables.h"
#include "net/walk.h"
#include "traffic/build.h"

#define EFFORT_OF_HOP 8

/* It returns the source's entry for a partition that reaches `to`, else its first, else 0. */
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

bool flow_walk(const struct fabric *fabric, const struct flow_settings *settings,
               const struct port *from, const struct port *to, struct walk *walk)
{
	return walk_between(walk, fabric, from, to,
	                    (struct packet){ .length = settings->mtu ? mtu_bytes(settings->mtu) : 0,
	                                     .dlid = settings->path_bits,
	                                     .pkey = choose_pkey(fabric, from, to, settings->pkey),
	                                     .sl = settings->sl });
}

/* A switch has passed a packet on before it can see the damage, and marks it for the next. */
static void count_damage(struct network *network, const struct port *port, struct progress *at)
{
	const struct port *peer = port_peer(network->fabric, port);

	if (at->intact < at->weight)
		network_loss(network, (struct drop){ DROP_DAMAGED_EARLIER, peer },
		             at->weight - at->intact);
	if (port->is_lossy) {
		double damaged = at->intact * port_loss(network->fabric, peer);

		network_loss(network, (struct drop){ DROP_DAMAGED, peer }, damaged);
		at->intact -= damaged;
	}
}

uint32_t path_first_queue(struct network *network, const struct port *sender)
{
	return network_queue(
		network, sender,
		port_first_vl(network->fabric, sender, network_last(network)->flow->settings.sl));
}

void path_add_hops(struct network *network, const struct walk *walk, bool arrived, unsigned first,
                   struct progress at)
{
	struct stream *stream = network_last(network);

	task_step(&network->fabric->task, EFFORT_OF_HOP * walk->path.count);
	for (const struct hop *hop = walk->path.hops + first;
	     hop < walk->path.hops + walk->path.count; hop++) {
		const struct port *port = &network->fabric->ports[hop->port];
		uint32_t queue = port->number ? network_queue(network, port, hop->vl) : NONE;

		if (queue == NONE)
			break;
		if (!network->queues.items[queue].has_weight) {
			network_loss(network, (struct drop){ DROP_NO_WEIGHT, port, hop->vl },
			             at.weight);
			return;
		}
		network_leg(network, at.queue, queue, at.weight);
		stream->payload_bytes = MIN(stream->payload_bytes,
		                            mtu_bytes(port_mtu(network->fabric, port, hop->vl)));
		if (unlikely(port->is_lossy || at.intact < at.weight))
			count_damage(network, port, &at);
		at.queue = queue;
	}
	if (arrived) {
		stream->routed += at.weight;
		stream->intact += at.intact;
	} else {
		network_loss(network, walk->drop, at.weight);
	}
}

static bool walk_pair(struct walk *walk, const struct fabric *fabric, const struct flow *flow,
                      const struct port *from, const struct port *to)
{
	/* On Ethernet the path depends on more of a packet than its ends. */
	walk_start(walk, fabric, from);
	return flow->packet ? walk_routed(walk, flow->packet)
	                    : flow_walk(fabric, &flow->settings, from, to, walk);
}

void path_add(struct network *network, const struct port *from, const struct port *to,
              double weight)
{
	struct walk walk;
	bool arrived = walk_pair(&walk, network->fabric, network_last(network)->flow, from, to);

	path_add_hops(network, &walk, arrived, 0, (struct progress){ weight, weight, NONE });
}

/* It counts from the LRH through the ICRC, for a packet in the middle of a long message. */
static unsigned header_bytes(const struct fabric *fabric, const struct flow *flow)
{
	const struct port *from = flow_sender(fabric, flow), *to = flow_receiver(fabric, flow);
	unsigned transport = flow->settings.transport, link = port_layer(from)->header_bytes;

	if (port_layer(from)->gid_has_lid && (lid_is_extended(port_end(fabric, from)->lid) ||
	                                      lid_is_extended(port_end(fabric, to)->lid)))
		link = LRH_16B_BYTES + TAIL_16B_BYTES;
	link += BTH_BYTES + CRC_BYTES +
	        (transport == TRANSPORT_UD    ? DETH_BYTES
	         : transport == TRANSPORT_XRC ? XRCETH_BYTES
	                                      : 0);
	return ROUND_UP(link, port_layer(from)->header_multiple);
}

static void set_demand(struct network *network, struct stream *stream)
{
	const struct flow *flow = stream->flow;
	double wanted = flow->settings.bytes_per_s;

	if (!flow->packet)
		wanted = wanted * stream_packet_bytes(stream) / stream->payload_bytes;

	/* What is damaged is sent again. */
	if (!flow->packet && transport_is_reliable(flow->settings.transport) &&
	    stream->intact < stream->routed)
		wanted = stream->intact > 0 ? wanted * stream->routed / stream->intact : 0;
	stream->demand =
		stream->source_legs
			? leg_queue(network, &network->legs.items[stream->first_leg])->line
			: port_bytes_per_s(network->fabric, flow_sender(network->fabric, flow));
	if (wanted > 0)
		stream->demand = MIN(stream->demand, wanted);
}

/* A collective that must deliver so many bytes to each member cannot go on without one of them. */
static bool hangs(const struct network *network, const struct stream *stream)
{
	const struct flow *flow = stream->flow;

	if (!(flow->members || flow->collective) || !flow->settings.bytes ||
	    !transport_is_reliable(flow->settings.transport))
		return false;
	for (uint32_t i = stream->first_loss; i < stream->first_loss + stream->loss_count; i++)
		if (network->losses.items[i].drop.reason != DROP_DAMAGED &&
		    network->losses.items[i].drop.reason != DROP_DAMAGED_EARLIER)
			return true;
	return false;
}

static unsigned top_payload(const struct fabric *fabric, const struct flow *flow)
{
	return mtu_bytes(flow->settings.mtu ?: fabric_layer(fabric)->top_mtu);
}

static void note_drop(const struct network *network, const struct stream *stream)
{
	const struct loss *losses = network->losses.items;
	struct drop drop = {};

	/* A dead end says more than a bad cable on the way to it. */
	for (uint32_t i = stream->first_loss; i < stream->first_loss + stream->loss_count; i++)
		if (losses[i].drop.reason != DROP_DAMAGED_EARLIER &&
		    (!drop.port || drop.reason == DROP_DAMAGED))
			drop = losses[i].drop;
	stream->flow->drop_port = drop.port ? port_index(network->fabric, drop.port) : NONE;
	stream->flow->drop_reason = drop.reason;
}

static bool is_suspect(const struct network *network, const struct stream *stream)
{
	for_each_leg(leg, network, stream, stream->leg_count)
		if (leg_queue(network, leg)->is_suspect)
			return true;
	return stream->loss_count || !stream->leg_count;
}

/* The VLs of a shared link may have new weights, which no walk would show. */
bool stream_is_current(const struct network *network, const struct stream *stream)
{
	const struct fabric *fabric = network->fabric;
	const struct flow *flow = stream->flow;
	unsigned payload = top_payload(fabric, flow);
	struct walk walk;

	if (!is_suspect(network, stream))
		return true;
	if (stream->loss_count || !stream->leg_count ||
	    stream->header_bytes != header_bytes(fabric, flow) ||
	    !walk_pair(&walk, fabric, flow, flow_sender(fabric, flow),
	               flow_receiver(fabric, flow)) ||
	    walk.path.count != stream->leg_count)
		return false;
	for (unsigned i = 0; i < walk.path.count; i++) {
		const struct egress_queue *queue =
			leg_queue(network, &network->legs.items[stream->first_leg + i]);
		const struct port *port = &fabric->ports[walk.path.hops[i].port];

		if (queue->port != port || queue->vl != walk.path.hops[i].vl || queue->is_altered ||
		    queue->is_shared || port->is_lossy)
			return false;
		payload = MIN(payload, mtu_bytes(port_mtu(fabric, port, queue->vl)));
	}
	return payload == stream->payload_bytes;
}

void network_add(struct network *network, struct flow *flow)
{
	struct stream *stream = network_open_stream(network, flow);

	stream->payload_bytes = top_payload(network->fabric, flow);
	stream->header_bytes = header_bytes(network->fabric, flow);
	if (flow->members)
		all_to_all_add(network, flow);
	else
		path_add(network, flow_sender(network->fabric, flow),
		         flow_receiver(network->fabric, flow), 1);
	set_demand(network, stream);
	if (hangs(network, stream))
		stream->demand = 0;
	stream->wanted = stream->demand;
	note_drop(network, stream);
	stream->collective = stream->routed > 0 || !stream->demand ? flow->collective : 0;
	for_each_leg(leg, network, stream, stream->leg_count)
		leg_queue(network, leg)->packet_bytes =
			MAX(leg_queue(network, leg)->packet_bytes, stream_packet_bytes(stream));
}

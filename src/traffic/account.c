#include "traffic/account.h"

#include "model/congestion.h"
#include "model/counters/waiting.h"
#include "model/noise.h"
#include "net/hns.h"
#include "traffic/bubbles.h"
#include "traffic/control.h"
#include "traffic/ending.h"
#include "traffic/paths.h"
#include "traffic/solve.h"

/* A connected flow counts as RDMA writes of this size, as perftest makes them. */
#define MESSAGE_BYTES 65536

#define FIRST_FLOW_QP        0x000100
#define FIRST_FLOW_REMOTE_QP 0x800100

static unsigned word_bytes(const struct network *network)
{
	return port_layer(network->fabric->ports)->word_bytes;
}

/* A portion says which of a stream's packets a counter is about, and so at which end it moves. */
enum portion {
	ALL_SENT,
	ROUTED_FROM,
	DAMAGED_FROM,
	ROUTED_TO,
	DAMAGED_TO,
	INTACT_TO,
};

static double portion_of(struct arrived share, enum portion portion)
{
	if (portion == DAMAGED_FROM || portion == DAMAGED_TO)
		return share.routed - share.intact;
	return portion == ALL_SENT ? 1 : portion == INTACT_TO ? share.intact : share.routed;
}

/* `amount` is what one sender's packets would bring if all were of that portion. */
static void accrue_at_ends(const struct accrual *accrual, const struct network *network,
                           const struct stream *stream, enum portion portion, enum counter counter,
                           double amount)
{
	const struct flow *flow = stream->flow;
	bool at_sender = portion < ROUTED_TO;

	if (!flow->members)
		port_accrue(accrual, &network->fabric->ports[at_sender ? flow->from : flow->to],
		            counter,
		            amount * portion_of((struct arrived){ stream->routed, stream->intact },
		                                portion));
	for (uint32_t i = 0; flow->members && i < flow->senders; i++) {
		const struct member *member = &network->members.items[stream->first_member + i];

		port_accrue(accrual, &network->fabric->ports[flow->members[i]], counter,
		            amount * portion_of(at_sender ? member->as_sender : member->as_receiver,
		                                portion));
	}
}

/* The amounts are for each sender. */
static void accrue_data(const struct accrual *accrual, const struct network *network,
                        struct flow *flow, double bytes, double packets, unsigned padding)
{
	const struct stream *stream = &network->streams.items[flow->stream];
	double words = (bytes + padding + packets * stream->header_bytes) / word_bytes(network);

	for_each_leg(leg, network, stream, stream->leg_count) {
		const struct egress_queue *queue = leg_queue(network, leg);

		tally_accrue(accrual, queue->tally, flow->settings.sl, queue->vl,
		             words * leg->weight, packets * leg->weight);
	}
	for (uint32_t i = stream->first_loss; i < stream->first_loss + stream->loss_count; i++)
		drop_count(accrual, network->losses.items[i].drop,
		           packets * network->losses.items[i].weight);

	if (node_has(port_node(network->fabric, flow_sender(network->fabric, flow)),
	             TRAIT_HNS_COUNTERS)) {
		accrue_at_ends(accrual, network, stream, ALL_SENT,
		               hns_packet_counter(flow->settings.transport, false), packets);
		accrue_at_ends(accrual, network, stream, INTACT_TO,
		               hns_packet_counter(flow->settings.transport, true), packets);
	} else if (flow->settings.transport != TRANSPORT_UD) {
		accrue_at_ends(accrual, network, stream, INTACT_TO, CTR_WRITE_REQUESTS,
		               bytes / MESSAGE_BYTES);
	}
	if (transport_is_reliable(flow->settings.transport) && stream->intact < stream->routed) {
		accrue_at_ends(accrual, network, stream, DAMAGED_TO, CTR_OUT_OF_SEQUENCE, packets);
		accrue_at_ends(accrual, network, stream, DAMAGED_FROM, CTR_SEQUENCE_NAKS, packets);
	}
	meter_accrue(&flow->sent, accrual, bytes);
	meter_accrue(&flow->delivered, accrual, bytes * stream->intact / flow->senders);
}

void account_last_bytes(struct network *network, struct flow *flow, double bytes, uint64_t now_ns)
{
	const struct stream *stream = &network->streams.items[flow->stream];
	unsigned tail = flow->settings.bytes % stream->payload_bytes;
	double each = transport_is_reliable(flow->settings.transport)
	                      ? bytes * flow->senders / stream->intact
	                      : bytes;

	accrue_data(&(struct accrual){ network->fabric, false, now_ns }, network, flow, each,
	            (each + (tail ? stream->payload_bytes - tail : 0)) / stream->payload_bytes,
	            -tail % word_bytes(network));
}

static double ticks_per_s(const struct fabric *fabric, const struct port *port)
{
	return NS_PER_S / port_tick_ns(fabric, port);
}

/*
 * The time in which a port has data and sends none is shared among the VLs that wait. A bubble
 * wastes the link if another packet is ready, which is as likely as the link is busy.
 */
static struct idleness idleness_of(const struct network *network, const struct egress_queue *queue,
                                   bool has_bubbles)
{
	double load = egress_link_load(network, queue);
	double bubbles = has_bubbles ? bubble_share(network, queue) : 0;
	double ticks =
		bubbles > 0 || egress_waits(queue) ? ticks_per_s(network->fabric, queue->port) : 0;
	struct idleness idleness = { 0, bubbles * load / queue->line * ticks,
		                     bubbles * (1 - load / queue->line) * ticks };
	unsigned waiting = 0;

	if (!egress_waits(queue))
		return idleness;
	if (queue->is_shared)
		for_each_sibling(other, network, queue)
			waiting += egress_waits(other);
	idleness.waiting = (1 - load / queue->wire) / MAX(waiting, 1) * ticks;
	return idleness;
}

static void accrue_idleness(const struct accrual *accrual, const struct egress_queue *queue)
{
	const struct port *port = queue->port;
	struct idleness ticks = queue->counted;

	if (port_waits_in_cycles(accrual->fabric, port))
		port_accrue(accrual, port, CTR_VL_WAIT_CYCLES + queue->vl,
		            ticks.waiting / FLITS_PER_CYCLE);
	else
		port_accrue(accrual, port, CTR_VL_XMIT_WAIT + queue->vl, ticks.waiting);
	port_accrue(accrual, port, CTR_VL_WASTED_TIME + queue->vl, ticks.wasted);
	port_accrue(accrual, port, CTR_VL_WAITING_WITH_DATA + queue->vl, ticks.spare);
	port_accrue(accrual, port_peer(accrual->fabric, port), CTR_VL_BUBBLES + queue->vl,
	            ticks.wasted + ticks.spare);
}

/* On Ethernet only the adapters count, each driver under names of its own. */
static void accrue_cnps(const struct accrual *accrual, const struct network *network,
                        const struct stream *stream, double per_s)
{
	bool is_hns = port_has(network->fabric, flow_sender(network->fabric, stream->flow),
	                       TRAIT_HNS_COUNTERS);

	accrue_at_ends(accrual, network, stream, ROUTED_TO,
	               is_hns ? CTR_HNS_ECN_DOORBELLS : CTR_MARKED_PACKETS, per_s);
	accrue_at_ends(accrual, network, stream, ROUTED_TO,
	               is_hns ? CTR_HNS_XMIT_CNP : CTR_CNPS_SENT, per_s);
	accrue_at_ends(accrual, network, stream, ROUTED_FROM,
	               is_hns ? CTR_HNS_RCV_CNP : CTR_CNPS_HANDLED, per_s);
}

/* Every port after the one that marks receives FECNs, and every port on the way back BECNs. */
static void accrue_notifications(const struct accrual *accrual, const struct network *network,
                                 const struct stream *stream, struct marks marks)
{
	struct fabric *fabric = network->fabric;
	const struct flow *flow = stream->flow;
	const struct port *sender = flow_sender(network->fabric, flow);
	enum counter forward = notification_counter(fabric, sender, flow->settings.sl, false);
	enum counter backward = notification_counter(fabric, sender, flow->settings.sl, true);
	double answers_per_s = flow_is_notified(fabric, flow) ? marks.per_s : 0;
	bool is_marked = false;
	struct walk walk;

	if (port_layer(sender)->needs_grh) {
		accrue_cnps(accrual, network, stream, marks.per_s);
		return;
	}
	if (flow->members) {
		accrue_at_ends(accrual, network, stream, ROUTED_TO, forward, marks.per_s);
		accrue_at_ends(accrual, network, stream, ROUTED_FROM, backward, answers_per_s);
		return;
	}
	for_each_leg(leg, network, stream, stream->leg_count) {
		is_marked |= leg_queue(network, leg) == marks.at;
		if (is_marked)
			port_accrue(accrual, port_peer(fabric, leg_queue(network, leg)->port),
			            forward, marks.per_s);
	}
	flow_walk(fabric, &flow->settings, flow_receiver(fabric, flow), sender, &walk);
	for (unsigned i = 0; i < walk.path.count; i++)
		if (fabric->ports[walk.path.hops[i].port].number)
			port_accrue(accrual,
			            port_peer(fabric, &fabric->ports[walk.path.hops[i].port]),
			            backward, answers_per_s * stream->routed);
}

static void log_event(const struct accrual *accrual, const struct flow *flow, const struct port *at,
                      unsigned bit, double per_s)
{
	struct fabric *fabric = accrual->fabric;
	struct congestion_event event = {
		.first_ns = accrual->now_ns,
		.per_s = (float)per_s,
		.slid = port_end(fabric, flow_sender(fabric, flow))->lid,
		.dlid = port_end(fabric, flow_receiver(fabric, flow))->lid,
		.qp = FIRST_FLOW_QP + flow->id,
		.remote_qp = FIRST_FLOW_REMOTE_QP + flow->id,
		.sl = flow->settings.sl,
		.transport = flow->settings.transport,
	};

	congestion_log_add(&congestion_edit(fabric, at)->log, event, bit);
	port_accrue(accrual, port_addressed(fabric, at), CTR_CONGESTION_EVENTS, per_s);
}

static void accrue_marks(const struct accrual *accrual, const struct network *network,
                         const struct stream *stream)
{
	struct marks marks = control_marks(network, stream);
	const struct flow *flow = stream->flow;
	struct port_extras *extras;

	if (!marks.at)
		return;
	extras = port_extras_edit(network->fabric, marks.at->port);
	extras->congested_vls |= BIT(marks.at->vl);
	extras->congested = MAX(extras->congested, (float)marks.congested);
	port_accrue(accrual, marks.at->port, CTR_VL_CONGESTED_TIME + marks.at->vl,
	            marks.congested * stream->rate / marks.at->load *
	                    ticks_per_s(network->fabric, marks.at->port));
	/* A program's packets are marked, and answered, one by one. */
	if (flow->packet)
		return;
	accrue_notifications(accrual, network, stream, marks);
	if (port_layer(marks.at->port)->counts_by_vl)
		port_accrue(accrual, marks.at->port, CTR_VL_MARKS + marks.at->vl,
		            marks.per_s * stream->routed);
	log_event(accrual, flow, marks.at->port, marks.at->port->number, marks.per_s);
	if (marks.is_logged)
		log_event(accrual, flow, flow_sender(network->fabric, flow), flow->settings.sl,
		          marks.per_s);
}

static void end_congestion(struct fabric *fabric, uint64_t now_ns)
{
	for_each_port(port, fabric) {
		if (!port->extras)
			continue;
		port_extras_edit(fabric, port)->congested_vls = 0;
		port_extras_edit(fabric, port)->congested = 0;
		if (!port_is_external(fabric, port) && port_extras(fabric, port)->congestion)
			congestion_log_end(&congestion_edit(fabric, port)->log, now_ns);
	}
}

static double payload_per_s(const struct stream *stream, double rate)
{
	return rate * stream->payload_bytes / stream_packet_bytes(stream);
}

static void accrue_stream(const struct accrual *accrual, const struct network *network,
                          const struct stream *stream)
{
	double bytes = payload_per_s(stream, stream->counted);

	if (bytes > 0 && !stream->flow->packet)
		accrue_data(accrual, network, stream->flow, bytes, bytes / stream->payload_bytes,
		            0);
}

static void account_queues(struct network *network, uint64_t now_ns)
{
	bool has_bubbles =
		network->queues.count && port_layer(network->queues.items->port)->has_bubbles;

	array_for_each(index, &network->touched) {
		struct egress_queue *queue = &network->queues.items[*index];
		struct idleness share = !queue->leg_count
		                                ? (struct idleness){}
		                                : idleness_of(network, queue, has_bubbles);

		task_step(&network->fabric->task, 4);
		queue->is_touched = false;
		if (share.waiting == queue->counted.waiting &&
		    share.wasted == queue->counted.wasted && share.spare == queue->counted.spare)
			continue;
		accrue_idleness(
			&(struct accrual){ network->fabric, true, now_ns, .is_undone = true },
			queue);
		queue->counted = share;
		accrue_idleness(&(struct accrual){ network->fabric, true, now_ns }, queue);
	}
	network->touched.count = 0;
}

void account_stop(struct network *network, uint64_t now_ns)
{
	counters_stop(network->fabric, now_ns);
	if (network->fabric->image->has_congestion_control)
		end_congestion(network->fabric, now_ns);
	for_each_queue(queue, network) {
		queue->counted = (struct idleness){};
		network_touch(network, queue - network->queues.items);
	}
	network->moved.count = 0;
	for_each_stream(stream, network) {
		stream->counted = 0;
		if (!stream->flow)
			continue;
		flow_stop_meters(stream->flow, now_ns);
		*array_push(&network->moved) = stream - network->streams.items;
	}
}

void account_stop_stream(struct network *network, struct stream *stream, uint64_t now_ns)
{
	accrue_stream(&(struct accrual){ network->fabric, true, now_ns, .is_undone = true },
	              network, stream);
	stream->counted = 0;
}

void account_take_back(struct network *network, uint64_t now_ns)
{
	for_each_stream(stream, network)
		if (stream->flow)
			account_stop_stream(network, stream, now_ns);
	for_each_queue(queue, network)
		accrue_idleness(
			&(struct accrual){ network->fabric, true, now_ns, .is_undone = true },
			queue);
}

void account_rates(struct network *network, uint64_t now_ns)
{
	struct accrual accrual = { network->fabric, true, now_ns };

	array_for_each(index, &network->moved) {
		struct stream *stream = &network->streams.items[*index];

		account_stop_stream(network, stream, now_ns);
		stream->counted = stream->rate;
		accrue_stream(&accrual, network, stream);
		stream->flow->bytes_per_s = payload_per_s(stream, stream->rate) * stream->intact;
		flow_plan_end(stream->flow, now_ns);
		if (network->fabric->image->has_congestion_control)
			accrue_marks(&accrual, network, stream);
	}
	network->moved.count = 0;
	account_queues(network, now_ns);
}

bool account_noise(struct fabric *fabric, uint64_t now_ns)
{
	struct accrual accrual = { fabric, true, now_ns };
	bool has_any = false;

	for_each_port(port, fabric) {
		const struct port_faults *faults = port_faults(fabric, port);

		if (!port->extras || !faults_make_noise(faults))
			continue;
		has_any = true;
		if (port->state == PORT_DOWN)
			continue;
		noise_accrue(&accrual, port);
		if (faults->errors_per_s > 0)
			drop_count(&accrual, (struct drop){ DROP_DAMAGED, port },
			           faults->errors_per_s);
	}
	return has_any;
}

/* Contexts report their drops, marks and failures, and send packets to capture or to relay. */
#include <infiniband/verbs.h>

#include "model/clock.h"
#include "model/congestion.h"
#include "net/address.h"
#include "net/explain.h"
#include "net/hns.h"
#include "server/verbs_client.h"
#include "verbs/protocol.h"

struct multicast {
	struct server *server;
	const struct frame *frame;
};

/* Tallies are for unicast, so multicast packets are counted here. */
static void follow_multicast(void *context, struct walk *walk, enum multicast_step step)
{
	const struct multicast *multicast = context;
	const struct packet *packet = &multicast->frame->packet;
	struct fabric *fabric = multicast->server->fabric;

	if (walk->path.count) {
		const struct port *port = &fabric->ports[walk->path.hops->port];
		const struct port *peer = port_peer(fabric, port);

		port_count(fabric, port, CTR_XMIT_MULTICAST, 1);
		port_count(fabric, port, sl_words_counter(packet->sl, false),
		           walk->path.hops->words);
		port_count(fabric, peer, CTR_RCV_MULTICAST, 1);
		port_count(fabric, peer, sl_words_counter(packet->sl, true),
		           walk->path.hops->words);
		if (port_layer(port)->counts_by_vl) {
			const struct hop *hop = walk->path.hops;

			port_count(fabric, port, CTR_VL_XMIT_WORDS + hop->vl, hop->words);
			port_count(fabric, peer, CTR_VL_RCV_WORDS + hop->vl, hop->words);
			port_count_alone(fabric, port, CTR_VL_XMIT_PACKETS + hop->vl, 1);
			port_count_alone(fabric, peer, CTR_VL_RCV_PACKETS + hop->vl, 1);
		}
		walk_show(walk, 0, multicast->frame);
	}
	if (step == MULTICAST_DROPPED)
		mad_service_drop(&multicast->server->emulator.sim.service, walk->drop, packet);
	if (step != MULTICAST_ARRIVED)
		return;
	/* The one copy that has crossed no link is the sender's own. */
	if (port_has(fabric, walk->port, TRAIT_HNS_COUNTERS))
		adapter_count(fabric, walk->port,
		              hns_packet_counter(TRANSPORT_UD, walk->path.count));
	verbs_clients_deliver(multicast->server, walk, multicast->frame);
}

static void relay(struct server *server, const struct port *from, struct frame *frame)
{
	struct walk walk;

	if (!lid_is_multicast(frame->packet.dlid)) {
		mad_service_send(&server->emulator.sim.service, from, &frame->packet);
		return;
	}
	walk_start(&walk, server->fabric, from);
	walk.chance = &server->fabric->random;
	walk_multicast(&walk, &frame->packet, follow_multicast,
	               &(struct multicast){ server, frame });
}

/* The sender has already counted the packet. */
static void show(struct fabric *fabric, const struct port *from, const struct frame *frame)
{
	struct walk walk;

	walk_start(&walk, fabric, from);
	walk_routed(&walk, &frame->packet);
	walk_show(&walk, 0, frame);
}

static void log_event(struct fabric *fabric, const struct port *port, struct congestion_event event,
                      unsigned bit)
{
	if (!(port_profile(fabric, port)->traits & TRAIT_CONGESTION))
		return;
	event.last_ns = fabric_time_ns(fabric);
	congestion_log_note(&congestion_edit(fabric, port)->log, event, bit);
	port_count(fabric, port_addressed(fabric, port), CTR_CONGESTION_EVENTS, 1);
}

static const char *failure_cause(enum ibv_wc_status status)
{
	switch (status) {
	case IBV_WC_RETRY_EXC_ERR:
		return "nobody answers at the other queue pair";
	case IBV_WC_RNR_RETRY_EXC_ERR:
		return "the other side has posted no receive";
	case IBV_WC_REM_ACCESS_ERR:
		return "wrong key or range for the other side's memory";
	case IBV_WC_LOC_PROT_ERR:
	case IBV_WC_MW_BIND_ERR:
		return "wrong key or range for its own memory";
	case IBV_WC_REM_INV_REQ_ERR:
	case IBV_WC_REM_OP_ERR:
		return "the other side cannot take the request";
	default:
		return "the request is not valid";
	}
}

static void note_failure(struct server *server, const struct port *from, const struct frame *frame)
{
	const struct fabric *fabric = server->fabric;
	const struct port *to = port_with_lid(fabric, from, frame->packet.dlid);
	char *obstacle = to && frame->syndrome == IBV_WC_RETRY_EXC_ERR
	                         ? path_obstacle(fabric, from, to, frame->packet.pkey)
	                         : nullptr;

	journal_note_failure(
		&server->emulator.sim.journal,
		format("a connection from %s to %s has failed: %s", port_label(fabric, from).text,
	               to ? port_label(fabric, to).text : "an address that no port has",
	               obstacle ?: failure_cause(frame->syndrome)));
	free(obstacle);
}

static void act(struct server *server, const struct port *port, struct report *report)
{
	const struct packet *packet = &report->frame.packet;
	struct fabric *fabric = server->fabric;
	struct congestion_event event = { .slid = packet->slid,
		                          .dlid = packet->dlid,
		                          .qp = packet->source_qp,
		                          .remote_qp = packet->destination_qp,
		                          .sl = packet->sl,
		                          .transport = report->frame.transport };

	if (report->kind == REPORT_DROP)
		mad_service_drop(&server->emulator.sim.service,
		                 (struct drop){ report->drop_reason, port, report->vl }, packet);
	if (report->kind == REPORT_CAPTURE)
		show(fabric, port, &report->frame);
	if (report->kind == REPORT_RELAY)
		relay(server, port, &report->frame);
	if (report->kind == REPORT_FAILURE)
		note_failure(server, port, &report->frame);
	if (report->kind == REPORT_MARK) {
		log_event(fabric, port, event, port->number);
		port_count(fabric, port, CTR_VL_MARKS + port_first_vl(fabric, port, packet->sl), 1);
	}
	if (report->kind == REPORT_MARKED)
		port_count(fabric, port, notification_counter(fabric, port, packet->sl, false), 1);
	if (report->kind == REPORT_SLOWED || report->kind == REPORT_THROTTLED)
		port_count(fabric, port, notification_counter(fabric, port, packet->sl, true), 1);
	if (report->kind == REPORT_THROTTLED)
		log_event(fabric, port,
		          (struct congestion_event){ .slid = packet->dlid,
		                                     .dlid = packet->slid,
		                                     .qp = packet->destination_qp,
		                                     .remote_qp = packet->source_qp,
		                                     .sl = packet->sl,
		                                     .transport = event.transport },
		          packet->sl);
}

/* It makes a report of a program's bytes. All that follows relies on what is checked here. */
static bool admit(const struct fabric *fabric, const struct node *node, const void *body,
                  size_t size, struct report *report)
{
	struct packet *packet = &report->frame.packet;
	bool is_own;

	if (size < sizeof(*report) || size - sizeof(*report) > FRAME_MAX_PAYLOAD)
		return false;
	memcpy(report, body, sizeof(*report));
	packet->payload = (uint8_t *)body + sizeof(*report);
	packet->length = size - sizeof(*report);
	frame_tidy(&report->frame, node);
	frame_measure(&report->frame);
	if (report->port >= fabric->size.ports || packet->source_qp <= QP_GSI)
		return false;
	is_own = port_node(fabric, &fabric->ports[report->port]) == node;
	switch (report->kind) {
	case REPORT_DROP:
		return report->drop_reason < DROP_REASON_COUNT && report->vl <= VL_MANAGEMENT;
	case REPORT_CAPTURE:
	case REPORT_FAILURE:
		return is_own;
	case REPORT_RELAY:
		return is_own && frame_is_relayed(&report->frame);
	default:
		return true;
	}
}

void verbs_report(struct server *server, const struct node *node, const void *body, size_t size)
{
	struct fabric *fabric = server->fabric;
	struct report report;

	if (!admit(fabric, node, body, size, &report))
		return;
	fabric_write_begin(fabric);
	act(server, &fabric->ports[report.port], &report);
	fabric_write_end(fabric);
}

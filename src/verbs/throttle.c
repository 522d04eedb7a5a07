/* Ports that flows congest mark packets, and a sender slows down when it is notified of a mark. */
#include "base/clock.h"
#include "model/congestion.h"
#include "model/extras.h"
#include "verbs/peer.h"

const struct port *throttle_mark(struct context *context, const struct path *path,
                                 struct frame *frame)
{
	const struct fabric *fabric = context->fabric;

	if (frame->transport == TRANSPORT_CNP || frame->kind & (FRAME_ACK | FRAME_ATOMIC_ACK))
		return nullptr;
	for (const struct hop *hop = path->hops; hop < path->hops + path->count; hop++) {
		const struct port *port = &fabric->ports[hop->port];
		const struct port_extras *extras = port_extras(fabric, port);

		if (extras->congested_vls & BIT(hop->vl) &&
		    random_fraction(&context->random) <
		            extras->congested *
		                    congestion_marks(fabric, port,
		                                     port_layer(port)->word_bytes * hop->words,
		                                     false)) {
			frame->is_marked = true;
			return port;
		}
	}
	return nullptr;
}

/* The notification is lost if there is no room, but another mark will come. */
void throttle_notify(struct context *context, struct qp *qp, const struct delivery *delivery)
{
	const struct packet *marked = &delivery->frame.packet;
	struct ib_uverbs_qp_dest back = {
		.dlid = lid_to_ib(marked->slid),
		.flow_label = marked->grh.flow_label,
		.sgid_index = delivery->gid_index,
		.hop_limit = UINT8_MAX,
		.traffic_class = marked->grh.traffic_class,
		.sl = marked->sl,
		.src_path_bits = marked->dlid,
		.is_global = marked->has_grh,
	};
	struct frame notification;

	report(context, REPORT_MARKED, qp_port(context, qp), &delivery->frame);
	if (node_has(context->node, TRAIT_IGNORES_MARKS))
		return;
	qp_count(context, qp, CTR_HNS_ECN_DOORBELLS);
	qp_count(context, qp, CTR_MARKED_PACKETS);
	gid_put(back.dgid, marked->grh.source);
	qp_start_frame(context, qp, &back, &notification);
	notification.transport = TRANSPORT_CNP;
	notification.packet.destination_qp = marked->source_qp;
	if (node_has(context->node, TRAIT_MARKS_BEFORE_KEYS))
		notification.packet.pkey = marked->pkey;
	if (peer_send(context, qp, &notification, nullptr, nullptr))
		qp_count(context, qp, CTR_CNPS_SENT);
}

static const struct adapter_congestion *settings_of(const struct context *context,
                                                    const struct qp *qp)
{
	return congestion_heeded(context->fabric, qp_port(context, qp));
}

/* The index falls by one in each period of the timer, down to the configured minimum. */
static void decay(struct throttle *throttle, const struct cc_sl_setting *reaction, uint64_t now_ns)
{
	uint64_t period_ns = (uint64_t)MAX(reaction->timer, 1) * CONGESTION_TIME_UNIT_NS;
	uint64_t steps = (now_ns - throttle->since_ns) / period_ns;

	throttle->since_ns += steps * period_ns;
	throttle->index -= MIN(steps, throttle->index);
	throttle->index = MAX(throttle->index, reaction->min);
}

void throttle_slow_down(struct context *context, struct qp *qp, const struct frame *notification)
{
	const struct adapter_congestion *settings = settings_of(context, qp);
	const struct cc_sl_setting *reaction = &settings->reactions.by_sl[notification->packet.sl];
	struct throttle *throttle = &qp->throttle;
	struct frame logged = *notification;

	qp_count(context, qp, CTR_CNPS_HANDLED);
	logged.transport = qp->transport;
	decay(throttle, reaction, monotonic_ns());
	throttle->index = MIN(throttle->index + reaction->increase, settings->limit);
	report(context,
	       reaction->trigger && throttle->index >= reaction->trigger ? REPORT_THROTTLED
	                                                                 : REPORT_SLOWED,
	       qp_port(context, qp), &logged);
}

double throttle_share(const struct context *context, struct qp *qp, unsigned sl)
{
	const struct adapter_congestion *settings = settings_of(context, qp);
	const struct cc_sl_setting *reaction = &settings->reactions.by_sl[sl];

	if (!qp->throttle.index && !reaction->min)
		return 1;
	/* A share from the solver already allows for marks. */
	if (qp->pace.share)
		return congestion_throttle(settings, reaction->min);
	decay(&qp->throttle, reaction, monotonic_ns());
	return congestion_throttle(settings, qp->throttle.index);
}

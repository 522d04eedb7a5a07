#include "traffic/senders.h"

#include <utlist.h>

#include "net/walk.h"
#include "traffic/solve.h"

/* A packet that is dropped loads the links up to there, and its receiver does not matter. */
static const struct port *receiver_of(const struct fabric *fabric, const struct port *from,
                                      const struct packet *packet)
{
	struct walk walk;

	walk_start(&walk, fabric, from);
	return walk_routed(&walk, packet) ? walk.port : from;
}

static bool is_alike(const struct flow *a, const struct flow *b)
{
	return a->from == b->from && a->to == b->to && a->settings.sl == b->settings.sl &&
	       a->settings.bytes_per_s == b->settings.bytes_per_s;
}

void sender_set(struct traffic *traffic, struct sender *sender, const struct port *from,
                const struct frame *frame, double bytes_per_s)
{
	struct sending *sending;
	struct flow flow = {
		.from = port_index(traffic->fabric, from),
		.to = port_index(traffic->fabric,
		                 receiver_of(traffic->fabric, from, &frame->packet)),
		.senders = 1,
		.settings = { bytes_per_s, .pkey = frame->packet.pkey, .sl = frame->packet.sl,
		              .transport = frame->transport },
		.stream = NONE,
	};

	if (sender->sending && is_alike(&sender->sending->flow, &flow))
		return;
	sender_remove(traffic, sender);
	sending = sender->sending = NEW(struct sending, 1);
	*sending = (struct sending){ sender, .flow = flow, .packet = frame->packet };
	sending->flow.packet = &sending->packet;
	DL_APPEND(traffic->sendings, sending);
}

void sender_remove(struct traffic *traffic, struct sender *sender)
{
	if (sender->sending)
		sender->sending->sender = nullptr;
	sender->sending = nullptr;
	traffic_note_change(traffic);
}

void senders_sweep(struct traffic *traffic)
{
	struct sending *sending, *next;

	DL_FOREACH_SAFE(traffic->sendings, sending, next) {
		if (sending->sender)
			continue;
		if (sending->flow.stream != NONE)
			network_remove(&traffic->network,
			               flow_stream(&traffic->network, &sending->flow));
		DL_DELETE(traffic->sendings, sending);
		free(sending);
	}
}

void senders_tell_shares(struct traffic *traffic)
{
	const struct network *network = &traffic->network;
	struct sending *sending;

	DL_FOREACH(traffic->sendings, sending) {
		double share =
			sending->flow.stream == NONE
				? NAN
				: stream_ceiling(network, flow_stream(network, &sending->flow));

		if (sending->sender && !isnan(share))
			sending->sender->take_share(sending->sender, share);
	}
}

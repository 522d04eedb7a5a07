/* These records hold the clock, the manager's kind and the flows. */
#include "saved/records.h"
#include "sim/timeline.h"

#define RATE_MAX_BYTES_PER_S 1e18

static const char *manager_name(unsigned manager)
{
	static const char *const names[] = { "none", "builtin", "real" };

	return names[manager];
}

static const char *routing_name(unsigned routing)
{
	static const char *const names[] = { "foreign", "builtin", "adopted" };

	return names[routing];
}

void exchange_fabric(struct codec *codec, struct activity *activity)
{
	struct image *image = fabric_image(codec->fabric);

	image->clock.base_ns =
		codec_number(codec, "time_ns", image->clock.base_ns, 0, TIMELINE_END_NS);
	image->clock.next_event_ns = image->clock.base_ns;
	FLAG(&image->clock, is_paused);
	CHOICE(activity, manager, manager_name, SAVED_WITH_REAL + 1);
	CHOICE(image, routing, routing_name, ROUTING_ADOPTED + 1);
	RANGE(activity, first_lid, 0, LID_16B_MAX);
	NUMBER(activity, seed);
	activity->damage.state = codec_hex(codec, "damage", activity->damage.state, UINT64_MAX);
	activity->pairing.state = codec_hex(codec, "pairing", activity->pairing.state, UINT64_MAX);
	NUMBER(activity, last_flow_id);
}

static const char *transport_name(unsigned transport)
{
	static const char *const names[] = { [TRANSPORT_RC] = "rc",
		                             [TRANSPORT_UC] = "uc",
		                             [TRANSPORT_UD] = "ud",
		                             [TRANSPORT_XRC] = "xrc" };

	return names[transport];
}

static const char *drop_name(unsigned reason)
{
#define X(id, ...) #id,
	static const char *const names[] = { DROP_REASONS(X) };
#undef X

	return names[reason];
}

static bool may_take_part(const struct fabric *fabric, uint32_t index, uint32_t first)
{
	return index != NONE && !node_is_switch(port_node(fabric, &fabric->ports[index])) &&
	       fabric->ports[index].layer == fabric->ports[first].layer;
}

static void exchange_ends(struct codec *codec, struct flow *flow)
{
	uint32_t count = flow->senders;

	flow->from = codec_port(codec, "from", flow->members ? NONE : flow->from);
	flow->to = codec_port(codec, "to", flow->members ? NONE : flow->to);
	flow->members = codec_ports(codec, "members", flow->members, &count);
	flow->senders = flow->members ? count : 1;
	if (codec->is_bad)
		return;
	for (uint32_t i = 0; flow->members && i < count; i++)
		codec_require(
			codec,
			count > 1 && may_take_part(codec->fabric, flow->members[i], *flow->members),
			"the members must be two or more adapters' ports of one kind");
	codec_require(codec,
	              flow->members || (may_take_part(codec->fabric, flow->from, flow->from) &&
	                                may_take_part(codec->fabric, flow->to, flow->from)),
	              "a flow's ends must be adapters' ports of one kind");
}

void exchange_flow(struct codec *codec, const struct activity *activity, struct flow *flow)
{
	struct flow_settings *settings = &flow->settings;
	const struct link_layer *layer;

	RANGE(flow, id, flow == activity->flows.items ? 1 : flow[-1].id + UINT64_C(1),
	      activity->last_flow_id);
	NUMBER(flow, collective);
	exchange_ends(codec, flow);
	if (codec->is_bad)
		return;
	layer = port_layer(flow_sender(codec->fabric, flow));
	CHOICE(settings, transport, transport_name, TRANSPORT_XRC + 1);
	REAL(settings, bytes_per_s, RATE_MAX_BYTES_PER_S);
	NUMBER(settings, bytes);
	RANGE(settings, duration_ns, 0, TIMELINE_END_NS);
	HEX(settings, pkey);
	RANGE(settings, sl, 0, layer->sl_count - 1);
	RANGE(settings, mtu, 0, layer->top_mtu);
	NUMBER(settings, path_bits);
	RANGE(flow, started_ns, 0, codec->fabric->image->clock.base_ns);
	codec_meter(codec, "sent", &flow->sent);
	codec_meter(codec, "delivered", &flow->delivered);
	FLAG(flow, is_done);
	/* Solving finds these again for all others. */
	flow->drop_port = codec_port(codec, "drop_port", flow->is_done ? flow->drop_port : NONE);
	if (flow->drop_port != NONE)
		CHOICE(flow, drop_reason, drop_name, DROP_REASON_COUNT);
}

/* Each record is checked as it is read. What takes several of them is checked here. */
#include <inttypes.h>

#include "model/extras.h"
#include "saved/records.h"

static bool has_rate_of_layer(const struct port *port)
{
	const struct link_layer *layer = port_layer(port);
	unsigned speeds = (BIT(layer->top_speed + 1) - 1) & ~(BIT(layer->low_speed) - 1);

	return port->widths_supported && port->speeds_supported &&
	       !((port->speeds_supported | BIT(port->rate.speed)) & ~speeds) &&
	       !(port->speeds_enabled & ~port->speeds_supported) &&
	       !(port->widths_enabled & ~port->widths_supported) &&
	       (speed_is_opa(port->rate.speed)
	                ? port->widths_supported < BIT(WIDTH_8X) && port->rate.width <= WIDTH_4X
	                : port->rate.width != WIDTH_3X);
}

static bool may_flap(const struct fabric *fabric, const struct port *port)
{
	const struct flap *flap = &port_faults(fabric, port)->flap;

	return port_starts_cable(fabric, port) && flap->period_ns >= FLAP_MIN_PERIOD_NS &&
	       flap->down_ns < flap->period_ns && flap->next_ns >= fabric->image->clock.base_ns;
}

static const char *port_flaw(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	if (!port_is_external(fabric, port) && port->number &&
	    port_node(fabric, port)->host == NONE)
		return "belongs to no host";
	if (!has_rate_of_layer(port))
		return "has widths or speeds that cannot be";
	if (port_faults(fabric, port)->flap.period_ns && !may_flap(fabric, port))
		return "has a flap that cannot be";
	if (port->number && (port->state != PORT_DOWN) != (port->phys_state == PHYS_LINK_UP))
		return "has two states that do not go together";
	if (!peer)
		return port->number && (port->phys_state >= PHYS_TRAINING || port->is_lossy)
		               ? "has a link but no cable"
		               : nullptr;
	if (port->layer != peer->layer)
		return "has a cable to another kind of fabric";
	if ((port->state == PORT_DOWN) != (peer->state == PORT_DOWN))
		return "is down at only one end";
	return nullptr;
}

void saved_verify(struct codec *codec)
{
	const struct fabric *fabric = codec->fabric;

	for_each_port(port, fabric) {
		const struct node *node = port_node(fabric, port);
		const char *flaw = port_flaw(fabric, port);

		if (node_layer(node) != fabric_layer(fabric) && node_layer(node)->has_manager)
			flaw = "is of another kind of fabric than the first node";
		codec_require(codec, !flaw, "port %#018" PRIx64 ":%u %s", node_true_guid(node),
		              port->number, flaw);
	}
}

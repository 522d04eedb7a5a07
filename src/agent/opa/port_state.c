/* An Omni-Path port changes state by hfi1's rules. PortStateInfo and the LED are served here. */
#include "agent/opa/agents.h"
#include "model/extras.h"
#include "model/link.h"

#define OFFLINE_NO_MEDIA     2
#define OFFLINE_SMA_DISABLED 13

enum verdict {
	REFUSED,
	IGNORED,
	ALLOWED,
};

static bool neighbor_is_normal(const struct fabric *fabric, const struct port *port)
{
	const struct port *peer = port_peer(fabric, port);

	return port->state != PORT_DOWN && (!peer || peer->state >= PORT_ARMED);
}

static bool is_configured(const struct fabric *fabric, const struct port *port)
{
	return port->state > PORT_INIT || opa_port(fabric, port)->is_configured;
}

void opa_report_state(struct request *request, const struct port *port, struct port_info *info)
{
	const struct fabric *fabric = request->fabric;

	if (request->modifier & MODIFIER_CONFIGURES && port->state == PORT_INIT &&
	    !is_configured(fabric, port) && request_may_write(request))
		opa_port_edit(request->writer, port)->is_configured = true;
	info->state = port->state;
	info->phys_state = port_visible_phys_state(fabric, port);
	info->opa.is_configured = is_configured(fabric, port);
	info->opa.neighbor_is_normal = port->number && neighbor_is_normal(fabric, port);
	if (info->phys_state == PHYS_OFFLINE || info->phys_state == PHYS_DISABLED)
		info->opa.offline_reason =
			port_has_cable(fabric, port) ? OFFLINE_SMA_DISABLED : OFFLINE_NO_MEDIA;
	if (port->state != PORT_DOWN)
		info->opa.downgrade_sending = info->opa.downgrade_receiving = BIT(port->rate.width);
}

static enum verdict judge_logical(const struct request *request, unsigned from, unsigned to)
{
	if (!to || (from >= PORT_INIT && to == from + 1 && to <= PORT_ACTIVE))
		return ALLOWED;
	if (to == from || (from == PORT_ACTIVE && to == PORT_ARMED))
		return IGNORED;
	/* Tools take a switch's port down this way too. */
	return to == PORT_DOWN && node_is_switch(request->node) ? ALLOWED : REFUSED;
}

static enum verdict judge_physical(unsigned from, unsigned to)
{
	if (!to)
		return ALLOWED;
	if (from == PHYS_TRAINING)
		return REFUSED;
	if (to == PHYS_POLLING)
		return from == PHYS_OFFLINE ? IGNORED : ALLOWED;
	if (to == from)
		return IGNORED;
	return to == PHYS_DISABLED ? ALLOWED : REFUSED;
}

static bool take_down(struct request *request, struct port *port, unsigned phys_state)
{
	bool disables = phys_state == PHYS_DISABLED;

	if (!port->number || (phys_state && phys_state != PHYS_POLLING && !disables))
		return false;
	if (!disables || !node_has(request->node, TRAIT_HFI1))
		opa_note_down_reason(request->writer, port,
		                     disables ? DOWN_SMA_DISABLED : DOWN_FM_BOUNCE);
	if (disables && !node_is_switch(request->node) && !request->walk->looped)
		request->verdict = AGENT_SILENT;
	if (port->state != PORT_DOWN && !disables)
		request_linger(request, port);
	link_restart(request->writer, port, disables ? PHYS_DISABLED : PHYS_POLLING);
	return true;
}

/* hfi1 needs credits on exactly the VLs that have an MTU. Else it stays in Init without a word. */
static bool can_arm(const struct fabric *fabric, const struct port *port)
{
	const struct opa_port *opa = opa_port(fabric, port);
	unsigned with_mtu = 0;

	for (unsigned vl = 0; vl < OPA_DATA_VLS; vl++)
		with_mtu |= !!opa->mtu[vl] << vl;
	return !port_has(fabric, port, TRAIT_HFI1) ||
	       (with_mtu && with_mtu == opa_vls_with_credits(opa));
}

static bool activate(struct fabric *fabric, struct port *port)
{
	struct port *peer = port_peer(fabric, port);

	if (!neighbor_is_normal(fabric, port))
		return false;
	port_advance(fabric, port, PORT_ACTIVE);
	if (peer && opa_port(fabric, peer)->mode & MODE_FOLLOWS_NEIGHBOR)
		port_advance(fabric, peer, PORT_ACTIVE);
	return true;
}

bool opa_request_state(struct request *request, struct port *port, const struct port_info *want)
{
	struct fabric *fabric = request->writer;
	unsigned phys_state = port_visible_phys_state(fabric, port);
	enum verdict logical = judge_logical(request, port->state, want->state);
	enum verdict physical = judge_physical(phys_state, want->phys_state);

	if (port->state == PORT_INIT && request->modifier & MODIFIER_CONFIGURES)
		opa_port_edit(fabric, port)->is_configured = true;
	if (logical == REFUSED || physical == REFUSED ||
	    (port->state == PORT_INIT && want->state == PORT_ARMED && !is_configured(fabric, port)))
		return false;
	if ((!want->state && !want->phys_state) || (logical == IGNORED && physical == IGNORED) ||
	    (phys_state == PHYS_OFFLINE && want->phys_state == PHYS_POLLING))
		return true;

	if (want->state <= PORT_DOWN)
		return take_down(request, port, want->phys_state);
	if (want->state != PORT_ARMED && (want->state != PORT_ACTIVE || !activate(fabric, port)))
		return false;
	if (want->state == PORT_ARMED && can_arm(fabric, port))
		port_advance(fabric, port, PORT_ARMED);
	return !want->phys_state;
}

enum mad_status opa_port_state_get(struct request *request, void *value)
{
	opa_report_state(request, opa_request_port(request), value);
	return MAD_OK;
}

enum mad_status opa_port_state_set(struct request *request, const void *value)
{
	return opa_request_state(request, port_edit(request->writer, opa_request_port(request)),
	                         value)
	               ? MAD_OK
	               : MAD_INVALID_FIELD;
}

enum mad_status opa_led_get(struct request *request, void *value)
{
	((struct port_info *)value)->opa.is_beaconing =
		opa_port(request->fabric, opa_request_port(request))->is_beaconing;
	return MAD_OK;
}

enum mad_status opa_led_set(struct request *request, const void *value)
{
	opa_port_edit(request->writer, opa_request_port(request))->is_beaconing =
		((const struct port_info *)value)->opa.is_beaconing;
	return MAD_OK;
}

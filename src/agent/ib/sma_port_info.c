/* As in the qib driver, a Set of PortInfo keeps its valid fields and reports the invalid ones. */
#include "agent/ib/rate_codes.h"
#include "agent/ib/sma.h"
#include "model/link.h"
#include "net/address.h"

/* A manager sets this bit if it knows of extended speeds. */
#define MODIFIER_EXTENDED_SPEEDS BIT(31)

#define M_KEY_HIDDEN 1 /* At this protection level a wrong key reads M_Key as 0. */

#define ROUND_TRIP_LATENCY 42 /* A short cable and two transceivers take so many times 4 ns. */

static bool has_extended_speeds(const struct request *request)
{
	return port_end(request->fabric, request->port)->capabilities & CAP_EXTENDED_SPEEDS;
}

/* It returns null if the modifier names no port or, with the verdict set, if its key refuses. */
static const struct port *port_info_port(struct request *request)
{
	uint32_t flags = has_extended_speeds(request) ? MODIFIER_EXTENDED_SPEEDS : 0;
	const struct port *port = request_port(request, request->modifier & ~flags);

	if (port && port != request->port && !node_is_switch(request->node) &&
	    !m_key_admits(request, port))
		return nullptr;
	return port;
}

static void report_violations(const struct fabric *fabric, const struct port *port,
                              struct port_info *info)
{
	uint64_t values[CTR_COUNT];

	if (!port->counters)
		return;
	port_read_counters(fabric, port, nullptr, values);
	info->pkey_violations = MIN(values[CTR_PKEY_VIOLATIONS], UINT16_MAX);
	info->qkey_violations = MIN(values[CTR_QKEY_VIOLATIONS], UINT16_MAX);
}

void port_info_report_address(const struct request *request, const struct port *port,
                              struct port_info *info)
{
	const struct end_port *end = port_end(request->fabric, port);

	info->m_key_protection = key_protection(request->fabric, &end->m_key);
	if (request->mad && (request->is_set || info->m_key_protection != M_KEY_HIDDEN ||
	                     mad_key(request->mad) == end->m_key.key))
		info->m_key = end->m_key.key;
	info->m_key_lease_s = end->m_key.lease_s;
	info->gid_prefix = end->gid_prefix;
	info->lid = port_visible_lid(request->fabric, port);
	info->lmc = end->lmc;
	info->sm_lid = end->sm_lid;
	info->sm_sl = end->sm_sl;
	info->capabilities = end->capabilities;
	info->capabilities2 = end->capabilities2;
	info->m_key_violations = end->m_key.violations;
	report_violations(request->fabric, port, info);
	info->multicast_trap_suppression = end->multicast_trap_suppression;
	info->subnet_timeout = end->subnet_timeout;
	info->guid_cap = request->node->specs.guid_cap;
	info->response_time = request->node->specs.response_time;
	if (end->capabilities & CAP_LINK_LATENCY && !port_specs(request->fabric, port).are_known)
		info->round_trip_latency = ROUND_TRIP_LATENCY;
}

static void report_link(const struct fabric *fabric, const struct port *port,
                        struct port_info *info)
{
	struct port_specs specs = port_specs(fabric, port);

	if (specs.hides_link)
		return;
	rates_report(port, info);
	info->state = port->state;
	info->phys_state = port->phys_state;
	info->link_down_default = port->link_down_default;
	info->round_trip_latency = specs.round_trip_latency;
	info->max_credit_hint = specs.max_credit_hint;
	info->mtu_cap = specs.mtu_cap;
	info->neighbor_mtu = port->neighbor_mtu;
	info->vl_cap = specs.vl_cap;
	info->operational_vls = port->operational_vls;
	info->vl_high_limit = port->vl_high_limit;
	info->vl_arbitration_high_cap = info->vl_arbitration_low_cap = specs.vl_arbitration_cap;
	info->vl_stall_count = port->vl_stall_count;
	info->head_of_queue_life = port->head_of_queue_life;
	info->enforce_inbound = port->enforce_inbound;
	info->enforce_outbound = port->enforce_outbound;
	info->filter_raw_inbound = port->filter_raw_inbound;
	info->filter_raw_outbound = port->filter_raw_outbound;
	info->phy_error_threshold = port->phy_error_threshold;
	info->overrun_threshold = port->overrun_threshold;
}

enum mad_status port_info_get(struct request *request, void *value)
{
	const struct port *port = port_info_port(request);
	struct port_info *info = value;

	if (!port)
		return MAD_INVALID_FIELD;
	info->local_port = request->walk->ingress->number;
	report_link(request->fabric, port, info);
	if (!port->number || !node_is_switch(request->node))
		port_info_report_address(request, port, info);
	return MAD_OK;
}

/* An Omni-Path port may be left without a LID until it is armed. */
static bool is_assignable(const struct port *port, uint32_t lid)
{
	const struct link_layer *layer = port_layer(port);

	return lid ? lid <= layer->last_lid
	           : layer->dialect == DIALECT_OPA && port->state <= PORT_INIT;
}

bool port_info_set_address(struct fabric *fabric, struct port *port, const struct port_info *want)
{
	bool has_lid = is_assignable(port, want->lid) && want->lmc <= LMC_MAX;
	bool has_manager = is_assignable(port, want->sm_lid);
	struct end_port *end = port_end(fabric, port);

	if (end->gid_prefix != want->gid_prefix && !port_has(fabric, port, TRAIT_FEW_EVENTS))
		fabric_emit(fabric, port, EVENT_GID_CHANGE);
	end->gid_prefix = want->gid_prefix;
	if (has_lid)
		port_set_lid(fabric, port, want->lid, want->lmc);
	if (has_manager)
		port_set_manager(fabric, port, want->sm_lid, want->sm_sl);
	end->m_key.key = want->m_key;
	end->m_key.protection = want->m_key_protection;
	end->m_key.lease_s = want->m_key_lease_s;
	end->subnet_timeout = want->subnet_timeout;
	if (end->capabilities & CAP_MULTICAST_TRAP_SUPPRESSION)
		end->multicast_trap_suppression = want->multicast_trap_suppression;

	if (!want->m_key_violations)
		end->m_key.violations = 0;
	if (!want->pkey_violations && port->counters)
		port_clear_counter(fabric, port, CTR_PKEY_VIOLATIONS);
	if (!want->qkey_violations && port->counters)
		port_clear_counter(fabric, port, CTR_QKEY_VIOLATIONS);
	return (has_lid || (want->lid && want->lid == port_visible_lid(fabric, port))) &&
	       has_manager;
}

/* A code of 0 leaves the field as it is. */
static bool set_code(uint8_t *field, uint8_t code, uint8_t max)
{
	if (code > max)
		return false;
	if (code)
		*field = code;
	return true;
}

static bool set_link(const struct request *request, struct port *port, const struct port_info *want)
{
	bool ok = rates_enable(port, want, has_extended_speeds(request));

	ok &= set_code(&port->link_down_default, want->link_down_default, PHYS_POLLING);
	ok &= set_code(&port->operational_vls, want->operational_vls,
	               port_specs(request->fabric, port).vl_cap);
	ok &= want->neighbor_mtu && set_code(&port->neighbor_mtu, want->neighbor_mtu,
	                                     port_specs(request->fabric, port).mtu_cap);
	port->vl_high_limit = want->vl_high_limit;
	port->phy_error_threshold = want->phy_error_threshold;
	port->overrun_threshold = want->overrun_threshold;

	if (request->node->type != NODE_ADAPTER) {
		port->vl_stall_count = want->vl_stall_count;
		port->head_of_queue_life = want->head_of_queue_life;
	}
	if (port_is_external(request->fabric, port)) {
		port->enforce_inbound = want->enforce_inbound;
		port->enforce_outbound = want->enforce_outbound;
		port->filter_raw_inbound = want->filter_raw_inbound;
		port->filter_raw_outbound = want->filter_raw_outbound;
	}
	return ok;
}

static bool take_down(struct request *request, struct port *port, uint8_t phys_state)
{
	if (phys_state > PHYS_DISABLED)
		return false;
	if (!port->number) {
		/* Port 0 has no link to train, and is back at once. */
		port->state = PORT_INIT;
		fabric_emit(request->writer, port, EVENT_LINK_UP);
		return !phys_state;
	}
	/* A disabled port needs to be told to poll: a plain Down leaves it as it is. */
	if (!phys_state)
		phys_state =
			port->phys_state == PHYS_DISABLED ? PHYS_DISABLED : port->link_down_default;
	if (port->state != PORT_DOWN && phys_state != PHYS_DISABLED)
		request_linger(request, port);
	link_restart(request->writer, port, phys_state);
	return true;
}

static bool set_state(struct request *request, struct port *port, const struct port_info *want)
{
	bool lenient = node_has(request->node, TRAIT_IGNORES_BAD_TRANSITION);

	if (want->state == PORT_DOWN || (!want->state && want->phys_state))
		return take_down(request, port, want->phys_state);
	if (want->state != PORT_ARMED && want->state != PORT_ACTIVE)
		return !want->state;
	/* A repeated request must not fail: its first response may have been lost. */
	return (port_advance(request->writer, port, want->state) || port->state == want->state ||
	        lenient) &&
	       !want->phys_state;
}

enum mad_status port_info_set(struct request *request, const void *value)
{
	const struct port_info *want = value;
	struct port *port = port_edit(request->writer, port_info_port(request));
	bool has_address, ok = true;

	if (!port)
		return MAD_INVALID_FIELD;
	has_address = !port_is_external(request->fabric, port);
	if (has_address && port != request->port)
		return MAD_OK;

	if (has_address)
		ok &= port_info_set_address(request->writer, port, want);
	/* A base port 0 has only an address. */
	if (port->number || request->node->enhanced_port0) {
		ok &= set_link(request, port, want);
		ok &= set_state(request, port, want);
	}
	if (want->client_reregister &&
	    port_end(request->fabric, port)->capabilities & CAP_CLIENT_REREGISTER)
		fabric_emit(request->writer, port, EVENT_CLIENT_REREGISTER);
	return ok ? MAD_OK : MAD_INVALID_FIELD;
}

#include "host/mad/trap.h"

#include <utlist.h>

#include "wire/notice.h"
#include "wire/smp.h"

#define SUBNET_TIMEOUT_UNIT_NS UINT64_C(4096)
#define MIN_REPEAT_NS          (50 * NS_PER_MS) /* A tiny timeout must not flood the server. */

#define NOTICE_259_VALID_FIELDS 0xfc00 /* It marks both LIDs, the P_Key, the SL and both QPs. */
#define NOTICE_259_VALID_GIDS   0x0300

/* Such a trap awaits its TrapRepress. A port has at most one of each number. */
struct repeating_trap {
	struct repeating_trap *next;
	struct traps *traps;
	const struct port *port;
	struct timer timer;
	struct notice notice;
	uint64_t tid;
};

struct trap_source {
	struct repeating_trap *repeating;
	uint64_t quiet_until_ns, integrity_quiet_until_ns;
	uint32_t last_tid;
};

struct traps {
	struct mad_service *service;
	struct observer observer;
	struct trap_source *sources; /* Each end port has one. */
};

static uint64_t subnet_timeout_ns(const struct end_port *end)
{
	return SUBNET_TIMEOUT_UNIT_NS << end->subnet_timeout;
}

static bool can_send(const struct fabric *fabric, const struct port *port)
{
	return port->state == PORT_ACTIVE && port_end(fabric, port)->sm_lid;
}

static void transmit(struct traps *traps, const struct port *port, struct notice *notice,
                     uint64_t tid)
{
	const struct fabric *fabric = traps->service->fabric;
	const struct end_port *end = port_end(fabric, port);
	uint8_t mad[MAD_IB_SIZE];
	struct packet packet = {
		.payload = mad,
		.length = sizeof(mad),
		.slid = end->lid,
		.dlid = end->sm_lid,
		.sl = end->sm_sl,
		.pkey = port_layer(port)->agent_pkey,
		.layer = port->layer,
	};

	notice->is_generic = true;
	notice->producer = port_node(fabric, port)->type;
	notice->issuer_lid = end->lid;
	mad_init(mad, CLASS_SM, dialects[port_layer(port)->dialect].smp_version, METHOD_TRAP,
	         ATTR_NOTICE, 0);
	mad_set_tid(mad, tid);
	notice_encode(notice, port_layer(port)->dialect, mad + smp_data_offset(mad));
	mad_service_send(traps->service, port, &packet);
}

static void repeat(struct timer *timer)
{
	struct repeating_trap *trap = container_of(timer, struct repeating_trap, timer);
	struct mad_service *service = trap->traps->service;
	uint64_t period_ns = subnet_timeout_ns(port_end(service->fabric, trap->port));

	if (can_send(service->fabric, trap->port))
		transmit(trap->traps, trap->port, &trap->notice, trap->tid);
	timer_start(service->timers, timer,
	            service->fabric->now_ns() + MAX(period_ns, MIN_REPEAT_NS));
}

static void start_repeating(struct traps *traps, const struct port *port,
                            const struct notice *notice, uint64_t tid)
{
	struct trap_source *source = &traps->sources[port->end_port];
	struct repeating_trap *trap;

	LL_SEARCH_SCALAR(source->repeating, trap, notice.trap, notice->trap);
	if (!trap) {
		trap = NEW(struct repeating_trap, 1);
		*trap = (struct repeating_trap){ .traps = traps,
			                         .port = port,
			                         .timer.expired = repeat };
		LL_PREPEND(source->repeating, trap);
	}
	trap->notice = *notice;
	trap->tid = tid;
	/* The timer defers it, so that many links which change together make one trap. */
	timer_start(traps->service->timers, &trap->timer, 0);
}

static void raise_trap(struct traps *traps, const struct port *port, struct notice *notice)
{
	const struct fabric *fabric = traps->service->fabric;
	struct trap_source *source = &traps->sources[port->end_port];
	bool repeats = node_has(port_node(fabric, port), TRAIT_HFI1 | TRAIT_SWITCH);
	bool is_integrity = repeats && notice->trap == TRAP_LINK_INTEGRITY;
	uint64_t *quiet_until_ns =
		is_integrity ? &source->integrity_quiet_until_ns : &source->quiet_until_ns;

	if (!can_send(fabric, port))
		return;
	if (!repeats || is_integrity || notice->type == NOTICE_SECURITY) {
		if (fabric->now_ns() < *quiet_until_ns)
			return;
		*quiet_until_ns = fabric->now_ns() + subnet_timeout_ns(port_end(fabric, port));
	}
	if (repeats)
		start_repeating(traps, port, notice, ++source->last_tid);
	else
		transmit(traps, port, notice, ++source->last_tid);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct traps *traps = container_of(observer, struct traps, observer);
	const struct fabric *fabric = traps->service->fabric;
	const struct end_port *end = port_end(fabric, port);

	if ((event == EVENT_LINK_UP || event == EVENT_LINK_DOWN) && port_is_external(fabric, port))
		raise_trap(traps, port_addressed(fabric, port),
		           &(struct notice){ .type = NOTICE_URGENT,
		                             .trap = TRAP_LINK_STATE,
		                             .lid = end->lid });
	else if (event == EVENT_CAPABILITY_CHANGE || event == EVENT_DESCRIPTION_CHANGE)
		raise_trap(traps, port,
		           &(struct notice){
				   .type = NOTICE_INFORMATION,
				   .trap = TRAP_LOCAL_CHANGE,
				   .lid = end->lid,
				   .capabilities = end->capabilities,
				   .capabilities2 = end->capabilities2,
				   .other_changes = event == EVENT_DESCRIPTION_CHANGE,
				   .change_flags = event == EVENT_DESCRIPTION_CHANGE
		                                           ? NOTICE_DESCRIPTION_CHANGED
		                                           : 0,
			   });
	else if (event >= EVENT_INTEGRITY_THRESHOLD && event <= EVENT_FLOW_CONTROL_TIMEOUT)
		raise_trap(traps, port_addressed(fabric, port),
		           &(struct notice){
				   .type = NOTICE_URGENT,
				   .trap = TRAP_LINK_INTEGRITY + event - EVENT_INTEGRITY_THRESHOLD,
				   .lid = end->lid,
				   .port = port->number,
			   });
	else if (event == EVENT_LANES_LOST && port_is_external(fabric, port))
		raise_trap(traps, port_addressed(fabric, port),
		           &(struct notice){ .type = NOTICE_URGENT,
		                             .trap = TRAP_LINK_WIDTH,
		                             .lid = end->lid });
	else if (event == EVENT_SYSTEM_GUID_CHANGE)
		raise_trap(traps, port,
		           &(struct notice){
				   .type = NOTICE_INFORMATION,
				   .trap = TRAP_SYSTEM_GUID,
				   .lid = end->lid,
				   .key = port_node(fabric, port)->system_guid,
			   });
}

static void describe_bad_m_key(const struct packet *packet, struct notice *notice)
{
	const uint8_t *mad = packet->payload;

	notice->trap = TRAP_BAD_M_KEY;
	notice->method = mad[MAD_METHOD];
	notice->attribute = mad_attribute(mad);
	notice->modifier = mad_modifier(mad);
	notice->key = mad_key(mad);
	if (mad_is_directed(mad)) {
		struct directed_route route = smp_route(packet->payload);

		notice->is_directed = true;
		notice->other_lid = route.from_lid;
		notice->hop_count = MIN(route.hop_count, sizeof(notice->return_path) - 1);
		notice->path_is_cut = notice->hop_count < route.hop_count;
		memcpy(notice->return_path, route.return_path, notice->hop_count + 1U);
	}
}

static void describe_bad_key(const struct packet *packet, enum trap_number trap,
                             struct notice *notice)
{
	notice->trap = trap;
	notice->other_lid = packet->dlid;
	notice->key = trap == TRAP_BAD_QKEY ? packet->qkey : packet->pkey;
	notice->sl = packet->sl;
	notice->source_qp = packet->source_qp;
	notice->destination_qp = packet->destination_qp;
	notice->valid_fields = NOTICE_259_VALID_FIELDS;
	if (packet->has_grh) {
		notice->source = packet->grh.source;
		notice->destination = packet->grh.destination;
		notice->valid_fields |= NOTICE_259_VALID_GIDS;
	}
}

void traps_report_drop(struct traps *traps, struct drop drop, const struct packet *packet)
{
	const struct fabric *fabric = traps->service->fabric;
	struct notice notice = {
		.type = NOTICE_SECURITY,
		.lid = packet->slid,
		.switch_lid = port_end(fabric, drop.port)->lid,
		.port = drop.port->number,
	};

	if (drop.reason == DROP_BAD_M_KEY)
		describe_bad_m_key(packet, &notice);
	else if (drop.reason == DROP_BAD_PKEY)
		describe_bad_key(packet, TRAP_BAD_PKEY, &notice);
	else if (drop.reason == DROP_BAD_QKEY)
		describe_bad_key(packet, TRAP_BAD_QKEY, &notice);
	else if (drop.reason == DROP_INBOUND_PKEY || drop.reason == DROP_OUTBOUND_PKEY)
		describe_bad_key(packet, TRAP_BAD_PKEY_AT_SWITCH, &notice);
	else
		return;
	raise_trap(traps, port_addressed(fabric, drop.port), &notice);
}

static void stop_repeating(struct trap_source *source, struct repeating_trap *trap)
{
	timer_stop(trap->traps->service->timers, &trap->timer);
	LL_DELETE(source->repeating, trap);
	free(trap);
}

void traps_repress(struct traps *traps, const struct port *port, uint64_t tid)
{
	struct trap_source *source = &traps->sources[port->end_port];
	struct repeating_trap *trap;

	LL_SEARCH_SCALAR(source->repeating, trap, tid, tid);
	if (trap)
		stop_repeating(source, trap);
}

struct traps *traps_new(struct mad_service *service)
{
	struct traps *traps = NEW(struct traps, 1);

	traps->service = service;
	traps->sources = NEW(struct trap_source, service->fabric->size.end_ports);
	traps->observer.notify = notify;
	fabric_observe(service->fabric, &traps->observer);
	return traps;
}

void traps_free(struct traps *traps)
{
	struct fabric *fabric = traps->service->fabric;

	for (uint32_t i = 0; i < fabric->size.end_ports; i++)
		while (traps->sources[i].repeating)
			stop_repeating(&traps->sources[i], traps->sources[i].repeating);
	fabric_unobserve(fabric, &traps->observer);
	free(traps->sources);
	free(traps);
}

/*
 * Devices send their traps in one of three ways. An InfiniBand adapter sends each once, and none
 * until the subnet timeout has passed. A switch repeats the latest of each number until it is
 * repressed. hfi1 queues them by type, and in each timeout sends the oldest of the gravest type.
 */
#include "host/mad/trap.h"

#include <utlist.h>

#include "host/mad/trap_notice.h"
#include "model/clock.h"
#include "model/extras.h"
#include "model/opa.h"
#include "wire/smp.h"

#define SUBNET_TIMEOUT_UNIT_NS UINT64_C(4096)
#define MIN_REPEAT_NS          (50 * NS_PER_MS) /* A tiny timeout must not flood the server. */

#define QUEUED_OF_A_TYPE_MAX 100

/* Such a trap awaits its TrapRepress. */
struct pending_trap {
	struct pending_trap *next;
	struct trap_source *source;
	struct timer timer; /* Only a switch times each by itself. */
	struct notice notice;
	uint64_t tid; /* It is 0 until the trap is first sent. */
};

struct trap_source {
	struct mad_service *service;
	const struct port *port;
	struct pending_trap *pending; /* The oldest comes first. */
	struct timer queue_timer;
	uint64_t quiet_until_ns;
	uint32_t last_tid;
};

struct traps {
	struct mad_service *service;
	struct observer observer;
	struct trap_source *sources; /* Each end port has one. */
	bool are_muted;
};

static uint64_t subnet_timeout_ns(const struct trap_source *source)
{
	return SUBNET_TIMEOUT_UNIT_NS
	       << port_end(source->service->fabric, source->port)->subnet_timeout;
}

static bool can_send(const struct fabric *fabric, const struct port *port)
{
	return port->state == PORT_ACTIVE && port_end(fabric, port)->sm_lid;
}

static void transmit(const struct trap_source *source, const struct notice *notice, uint64_t tid)
{
	const struct fabric *fabric = source->service->fabric;
	const struct port *port = source->port;
	const struct end_port *end = port_end(fabric, port);
	enum dialect dialect = port_layer(port)->dialect;
	uint8_t mad[MAD_IB_SIZE];
	struct packet packet = {
		.payload = mad,
		.length = sizeof(mad),
		.slid = end->lid,
		.dlid = end->sm_lid,
		.destination_qp = dialect == DIALECT_OPA ? opa_port(fabric, port)->trap_qp : QP_SMI,
		.sl = end->sm_sl,
		.pkey = port_layer(port)->agent_pkey,
		.layer = port->layer,
	};

	mad_init(mad, CLASS_SM, dialects[dialect].smp_version, METHOD_TRAP, ATTR_NOTICE, 0);
	mad_set_tid(mad, tid);
	notice_encode(notice, dialect, mad + smp_data_offset(mad));
	mad_service_send(source->service, port, &packet);
}

/* It sends the trap if the port can, and sets `timer` for the next time. */
static void send_pending(struct pending_trap *trap, struct timer *timer)
{
	struct trap_source *source = trap->source;
	const struct fabric *fabric = source->service->fabric;

	trap->tid = trap->tid ?: ++source->last_tid;
	if (can_send(fabric, source->port))
		transmit(source, &trap->notice, trap->tid);
	timer_start(source->service->trap_timers, timer,
	            fabric_now_ns(fabric) + MAX(subnet_timeout_ns(source), MIN_REPEAT_NS));
}

static void repeat(struct timer *timer)
{
	send_pending(container_of(timer, struct pending_trap, timer), timer);
}

static struct pending_trap *pending_new(struct trap_source *source, const struct notice *notice)
{
	struct pending_trap *trap = NEW(struct pending_trap, 1);

	*trap = (struct pending_trap){ .source = source,
		                       .timer.expired = repeat,
		                       .notice = *notice };
	LL_APPEND(source->pending, trap);
	return trap;
}

static void pending_free(struct trap_source *source, struct pending_trap *trap)
{
	timer_stop(source->service->trap_timers, &trap->timer);
	LL_DELETE(source->pending, trap);
	free(trap);
}

static void forget_pending(struct trap_source *source)
{
	while (source->pending)
		pending_free(source, source->pending);
}

static void start_repeating(struct trap_source *source, const struct notice *notice)
{
	struct pending_trap *trap;

	LL_SEARCH_SCALAR(source->pending, trap, notice.trap, notice->trap);
	trap = trap ?: pending_new(source, notice);
	trap->notice = *notice;
	trap->tid = 0;
	/* The timer defers it, so that many links which change together make one trap. */
	timer_start(source->service->trap_timers, &trap->timer, 0);
}

static void serve_queues(struct timer *timer)
{
	struct trap_source *source = container_of(timer, struct trap_source, queue_timer);
	struct pending_trap *gravest, *trap;

	if (!can_send(source->service->fabric, source->port))
		forget_pending(source);
	gravest = source->pending;
	LL_FOREACH(source->pending, trap)
		if (trap->notice.type < gravest->notice.type)
			gravest = trap;
	if (gravest)
		send_pending(gravest, timer);
}

static void enqueue(struct trap_source *source, const struct notice *notice)
{
	struct pending_trap *trap;
	unsigned alike = 0;

	LL_FOREACH(source->pending, trap)
		alike += trap->notice.type == notice->type;
	if (alike < QUEUED_OF_A_TYPE_MAX)
		pending_new(source, notice);
	source->queue_timer.expired = serve_queues;
	if (!timer_is_running(&source->queue_timer))
		serve_queues(&source->queue_timer);
}

/* It tells whether a trap may go now, and if so starts the time in which no other may. */
static bool takes_turn(const struct trap_source *source, uint64_t *quiet_until_ns, uint64_t now_ns)
{
	if (now_ns < *quiet_until_ns)
		return false;
	*quiet_until_ns = now_ns + subnet_timeout_ns(source);
	return true;
}

static bool may_raise(struct trap_source *source, const struct notice *notice)
{
	struct fabric *fabric = source->service->fabric;

	/* Errors come with the fabric's clock, so their traps take turns on that. */
	if (notice->trap == TRAP_LINK_INTEGRITY)
		return takes_turn(source,
		                  &port_extras_edit(fabric, source->port)->integrity_quiet_ns,
		                  fabric_time_ns(fabric));
	return (!source->port->number && notice->type != NOTICE_SECURITY) ||
	       takes_turn(source, &source->quiet_until_ns, fabric_now_ns(fabric));
}

static void raise_trap(struct traps *traps, const struct port *port, struct notice *notice)
{
	const struct fabric *fabric = traps->service->fabric;
	const struct node *node = port_node(fabric, port);
	struct trap_source *source = &traps->sources[port->end_port];

	if (!can_send(fabric, port_addressed(fabric, port))) {
		if (node_has(node, TRAIT_QUEUES_TRAPS))
			forget_pending(source);
		return;
	}
	source->service = traps->service;
	source->port = port_addressed(fabric, port);
	notice->is_generic = true;
	notice->producer = node->type;
	notice->issuer_lid = port_end(fabric, port)->lid;
	if (node_has(node, TRAIT_QUEUES_TRAPS))
		enqueue(source, notice);
	else if (!may_raise(source, notice))
		return;
	else if (node_is_switch(node))
		start_repeating(source, notice);
	else
		transmit(source, notice, ++source->last_tid);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct traps *traps = container_of(observer, struct traps, observer);
	struct notice notice;

	if (event == EVENT_POWER && port_node(traps->service->fabric, port)->faults.is_off)
		forget_pending(&traps->sources[port->end_port]);
	if (!traps->are_muted && notice_of_event(traps->service->fabric, port, event, &notice))
		raise_trap(traps, port, &notice);
}

void traps_report_drop(struct traps *traps, struct drop drop, const struct packet *packet)
{
	const struct fabric *fabric = traps->service->fabric;
	const struct node *node = port_node(fabric, drop.port);
	struct notice notice;

	if (notice_of_drop(fabric, drop, packet, &notice))
		raise_trap(traps, drop.port, &notice);
	/* The port in the modifier has refused the key too, and raises its own trap. */
	if (drop.reason == DROP_BAD_M_KEYS && node_has_port(node, mad_modifier(packet->payload))) {
		drop.port = node_port(fabric, node, mad_modifier(packet->payload));
		notice_of_drop(fabric, drop, packet, &notice);
		raise_trap(traps, drop.port, &notice);
	}
}

void traps_mute(struct traps *traps, bool on)
{
	traps->are_muted = on;
}

void traps_repress(struct traps *traps, const struct port *port, uint64_t tid)
{
	struct trap_source *source = &traps->sources[port->end_port];
	struct pending_trap *trap;

	LL_SEARCH_SCALAR(source->pending, trap, tid, tid);
	if (trap && tid)
		pending_free(source, trap);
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

	for (uint32_t i = 0; i < fabric->size.end_ports; i++) {
		forget_pending(&traps->sources[i]);
		timer_stop(traps->service->trap_timers, &traps->sources[i].queue_timer);
	}
	fabric_unobserve(fabric, &traps->observer);
	free(traps->sources);
	free(traps);
}

#include "model/congestion.h"

#include <string.h>

#include "model/extras.h"

#define PACKET_SIZE_UNIT 64

static const struct congestion none;

const struct congestion *congestion_of(const struct fabric *fabric, const struct port *port)
{
	return arena_find(fabric, port_extras(fabric, port_addressed(fabric, port))->congestion)
	               ?: &none;
}

struct congestion *congestion_edit(struct fabric *fabric, const struct port *port)
{
	struct congestion *congestion = arena_need(
		fabric, &port_extras_edit(fabric, port_addressed(fabric, port))->congestion,
		sizeof(struct congestion));

	fabric_image(fabric)->has_congestion_control = true;
	congestion->log.capacity = port_layer(port)->congestion_events;
	congestion->log.is_ring = port_has(fabric, port, TRAIT_HFI1);
	return congestion;
}

const struct adapter_congestion *congestion_heeded(const struct fabric *fabric,
                                                   const struct port *port)
{
	return port_has(fabric, port, TRAIT_IGNORES_MARKS)
	               ? &none.of_adapter
	               : &congestion_of(fabric, port)->of_adapter;
}

double congestion_marks(const struct fabric *fabric, const struct port *port, double packet_bytes,
                        bool is_victim)
{
	const struct switch_congestion *settings = &congestion_of(fabric, port)->of_switch;
	const struct port_marking *own = &settings->ports[port->number];
	struct marking marking;

	if (!port_is_external(fabric, port))
		return 0;
	marking = own->is_valid && !own->is_for_starvation ? own->marking : settings->marking;
	if (!marking.threshold || packet_bytes < marking.packet_size * PACKET_SIZE_UNIT ||
	    (is_victim && !wide_mask_has(&settings->victims, port->number)))
		return 0;
	return 1.0 / (marking.rate + 1);
}

/* An entry is a shift of 2 bits and a multiplier of 14, which give the gap after each packet. */
double congestion_throttle(const struct adapter_congestion *adapter, unsigned index)
{
	uint16_t entry = adapter->table[MIN(index, adapter->limit)];

	return 1 / (1 + (double)(entry & 0x3fff) / BIT(entry >> 14));
}

static bool is_replaced_by(const struct congestion_log *log, const struct congestion_event *old,
                           const struct congestion_event *event)
{
	return !old->slid || (!log->is_ring && old->slid == event->slid &&
	                      old->dlid == event->dlid && old->qp == event->qp);
}

void congestion_log_note(struct congestion_log *log, struct congestion_event event, unsigned bit)
{
	unsigned replaced = 0;

	while (replaced < log->capacity - 1 && !is_replaced_by(log, &log->events[replaced], &event))
		replaced++;
	memmove(log->events + 1, log->events, replaced * sizeof(event));
	log->events[0] = event;
	log->ended += !event.goes_on;
	log->since_read.bytes[31 - bit / 8] |= BIT(bit % 8);
}

void congestion_log_add(struct congestion_log *log, struct congestion_event event, unsigned bit)
{
	event.goes_on = true;
	congestion_log_note(log, event, bit);
	log->now.bytes[31 - bit / 8] |= BIT(bit % 8);
}

static uint64_t last_time_ns(const struct congestion_event *event, uint64_t now_ns)
{
	return event->goes_on ? now_ns : event->last_ns;
}

static uint64_t events_in(const struct congestion_event *run, uint64_t now_ns)
{
	if (!run->slid || run->per_s <= 0)
		return run->slid && !run->goes_on;
	return (uint64_t)((double)(last_time_ns(run, now_ns) - run->first_ns) * run->per_s /
	                  NS_PER_S);
}

/* A ring forgets a run that ends before its first event. */
void congestion_log_end(struct congestion_log *log, uint64_t now_ns)
{
	unsigned kept = 0;

	log->now = (struct wide_mask){};
	for (unsigned i = 0; i < log->capacity; i++) {
		struct congestion_event event = log->events[i];
		uint64_t count = events_in(&event, now_ns);

		log->events[i] = (struct congestion_event){};
		log->ended += event.goes_on ? count : 0;
		event.last_ns = last_time_ns(&event, now_ns);
		event.goes_on = false;
		if (count || !log->is_ring)
			log->events[kept++] = event;
	}
}

/* It returns when a run's event came, which counts from 1. */
static uint64_t time_in_run_ns(const struct congestion_event *run, uint64_t number)
{
	return run->per_s > 0 ? run->first_ns + (uint64_t)((double)number * NS_PER_S / run->per_s)
	                      : run->last_ns;
}

/* It goes back in time through all runs at once, and backwards round the ring. */
static void visit_ring(const struct congestion_log *log, uint64_t now_ns,
                       congestion_log_visitor *visit, void *context)
{
	const struct congestion_event *runs = log->events;
	uint64_t left[LOG_MAX_EVENTS], total = log->ended;

	for (unsigned i = 0; i < LOG_MAX_EVENTS; i++) {
		left[i] = events_in(&runs[i], now_ns);
		total += runs[i].goes_on ? left[i] : 0;
	}
	for (unsigned back = 1; back <= MIN(total, LOG_MAX_EVENTS); back++) {
		unsigned latest = 0;

		for (unsigned i = 1; i < LOG_MAX_EVENTS; i++)
			if (left[i] &&
			    (!left[latest] || time_in_run_ns(&runs[i], left[i]) >
			                              time_in_run_ns(&runs[latest], left[latest])))
				latest = i;
		if (!left[latest])
			return;
		visit(context, &runs[latest], time_in_run_ns(&runs[latest], left[latest]--),
		      (total - back) % LOG_MAX_EVENTS);
	}
}

void congestion_log_visit(const struct congestion_log *log, uint64_t now_ns,
                          congestion_log_visitor *visit, void *context)
{
	if (log->is_ring) {
		visit_ring(log, now_ns, visit, context);
		return;
	}
	for (unsigned slot = 0; slot < LOG_MAX_EVENTS && log->events[slot].slid; slot++)
		visit(context, &log->events[slot], last_time_ns(&log->events[slot], now_ns), slot);
}

#include "model/congestion.h"

#include <string.h>

#include "model/extras.h"

#define PACKET_SIZE_UNIT 64

const struct congestion *congestion_of(const struct fabric *fabric, const struct port *port)
{
	static const struct congestion none;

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
	return congestion;
}

double congestion_marks(const struct fabric *fabric, const struct port *port, double packet_bytes,
                        bool is_victim)
{
	const struct switch_congestion *settings = &congestion_of(fabric, port)->of_switch;
	const struct port_marking *own = &settings->ports[port->number];
	struct marking marking =
		own->is_valid && !own->is_for_starvation ? own->marking : settings->marking;

	if (!port_is_external(fabric, port) || !marking.threshold ||
	    packet_bytes < marking.packet_size * PACKET_SIZE_UNIT ||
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

void congestion_log_note(struct congestion_log *log, struct congestion_event event, unsigned bit)
{
	unsigned replaced = 0;

	while (replaced < log->capacity - 1 && log->events[replaced].slid &&
	       (log->events[replaced].slid != event.slid ||
	        log->events[replaced].dlid != event.dlid || log->events[replaced].qp != event.qp))
		replaced++;
	memmove(log->events + 1, log->events, replaced * sizeof(event));
	log->events[0] = event;
	log->since_read.bytes[31 - bit / 8] |= BIT(bit % 8);
}

void congestion_log_add(struct congestion_log *log, struct congestion_event event, unsigned bit)
{
	event.goes_on = true;
	congestion_log_note(log, event, bit);
	log->now.bytes[31 - bit / 8] |= BIT(bit % 8);
}

void congestion_log_end(struct congestion_log *log, uint64_t now_ns)
{
	log->now = (struct wide_mask){};
	for (struct congestion_event *event = log->events; event < log->events + log->capacity;
	     event++) {
		event->last_ns = event->goes_on ? now_ns : event->last_ns;
		event->goes_on = false;
	}
}

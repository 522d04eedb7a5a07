/* These records hold the settings and logs of congestion control. Ethernet's never change. */
#include "model/congestion.h"
#include "model/extras.h"
#include "saved/records.h"

#define EVENTS_MAX_PER_S 1e12

static bool can_be_set(const struct fabric *fabric, const struct port *port)
{
	return is_end_port(fabric, port) && port_layer(port)->has_manager;
}

static bool is_of_switch(const struct fabric *fabric, const struct port *port)
{
	return can_be_set(fabric, port) && !port->number;
}

static bool is_of_adapter(const struct fabric *fabric, const struct port *port)
{
	return can_be_set(fabric, port) && port->number;
}

static bool has_settings(const struct fabric *fabric, const struct port *port)
{
	return port_extras(fabric, port)->congestion;
}

static void exchange_common(struct codec *codec, struct port *port)
{
	struct congestion *congestion = congestion_edit(codec->fabric, port);

	exchange_guard(codec, &congestion->key);
	NAMED_TABLE("logged_since_read", congestion->log.since_read.bytes);
	NAMED_TABLE("logged_now", congestion->log.now.bytes);
	NUMBER(&congestion->log, ended);
}

static void exchange_marking(struct codec *codec, struct marking *marking)
{
	NUMBER(marking, rate);
	NUMBER(marking, threshold);
	NUMBER(marking, packet_size);
}

static void exchange_switch(struct codec *codec, struct port *port)
{
	struct switch_congestion *settings = &congestion_edit(codec->fabric, port)->of_switch;

	HEX(settings, control_map);
	NAMED_TABLE("victims", settings->victims.bytes);
	NAMED_TABLE("starved", settings->starved.bytes);
	exchange_marking(codec, &settings->marking);
	NUMBER(settings, return_delay);
	NUMBER(settings, starvation_threshold);
}

static bool is_on_switch(const struct fabric *fabric, const struct port *port)
{
	return is_of_switch(fabric, port_addressed(fabric, port));
}

static bool marks_by_itself(const struct fabric *fabric, const struct port *port)
{
	const struct port_marking *own =
		&congestion_of(fabric, port)->of_switch.ports[port->number];

	return own->is_valid || own->is_for_starvation || own->marking.rate ||
	       own->marking.threshold || own->marking.packet_size;
}

static void exchange_port(struct codec *codec, struct port *port)
{
	struct port_marking *own =
		&congestion_edit(codec->fabric, port)->of_switch.ports[port->number];

	FLAG(own, is_valid);
	FLAG(own, is_for_starvation);
	exchange_marking(codec, &own->marking);
}

static void exchange_reactions(struct codec *codec, struct reactions *reactions)
{
	HEX(&reactions->setting, control_map);
	HEX(&reactions->setting, port_control);
	COLUMN("timers", reactions->by_sl, timer);
	COLUMN("increases", reactions->by_sl, increase);
	COLUMN("triggers", reactions->by_sl, trigger);
	COLUMN("minimums", reactions->by_sl, min);
}

static void exchange_adapter(struct codec *codec, struct port *port)
{
	struct adapter_congestion *settings = &congestion_edit(codec->fabric, port)->of_adapter;

	exchange_reactions(codec, &settings->reactions);
	RANGE(settings, limit, 0, ARRAY_SIZE(settings->table) - 1);
	NUMBER(settings, received);
	TABLE(settings, table);
}

static bool stages_settings(const struct fabric *fabric, const struct port *port)
{
	return has_settings(fabric, port) && port_has(fabric, port, TRAIT_STAGES_CONGESTION);
}

static void exchange_staged(struct codec *codec, struct port *port)
{
	exchange_reactions(codec, &congestion_edit(codec->fabric, port)->of_adapter.staged);
}

static void exchange_event_at(struct codec *codec, struct port *port, unsigned slot)
{
	struct congestion_log *log = &congestion_edit(codec->fabric, port)->log;
	struct congestion_event *event =
		&log->events[codec_number(codec, "slot", slot, 0, LOG_MAX_EVENTS - 1)];

	NUMBER(event, first_ns);
	NUMBER(event, last_ns);
	REAL(event, per_s, EVENTS_MAX_PER_S);
	FLAG(event, goes_on);
	NUMBER(event, slid);
	NUMBER(event, dlid);
	NUMBER(event, qp);
	NUMBER(event, remote_qp);
	NUMBER(event, sl);
	NUMBER(event, transport);
}

static void read_event(struct codec *codec, struct port *port)
{
	exchange_event_at(codec, port, 0);
}

static void write_events(struct codec *codec, struct port *port)
{
	const struct congestion_event *events = congestion_of(codec->fabric, port)->log.events;

	for (unsigned slot = 0; slot < LOG_MAX_EVENTS; slot++) {
		if (!events[slot].slid && !events[slot].dlid)
			continue;
		port_record_begin(codec, "congestion-event", port);
		exchange_event_at(codec, port, slot);
		record_end(codec);
	}
}

const struct port_record congestion_records[] = {
	{ "congestion", can_be_set, has_settings, exchange_common },
	{ "switch-marking", is_of_switch, has_settings, exchange_switch },
	{ "port-marking", is_on_switch, marks_by_itself, exchange_port },
	{ "reactions", is_of_adapter, has_settings, exchange_adapter },
	{ "staged-reactions", is_of_adapter, stages_settings, exchange_staged },
	{ "congestion-event", can_be_set, has_settings, read_event, write_events },
	{},
};

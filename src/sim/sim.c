#include "sim/sim.h"

#include "host/mad/trap.h"
#include "model/extras.h"
#include "model/opa.h"

void port_timer_set(struct sim *sim, struct port_timer **table, const struct port *port,
                    void (*expired)(struct timer *timer), uint64_t deadline_ns)
{
	uint32_t index = port_index(sim->fabric, port);
	struct port_timer *timer;

	HASH_FIND(hh, *table, &index, sizeof(index), timer);
	if (!timer) {
		timer = NEW(struct port_timer, 1);
		/* The order must follow from the state alone, or a saved fabric would go another
		 * way. */
		*timer = (struct port_timer){ index,
			                      sim,
			                      { expired, .rank = 3 * index + 1 +
			                                         (table == &sim->samples) +
			                                         2 * (table == &sim->bounces) } };
		HASH_ADD(hh, *table, port, sizeof(index), timer);
	}
	if (deadline_ns != TIMER_NEVER) {
		timeline_start(&sim->timeline, &timer->timer, deadline_ns);
		return;
	}
	timeline_stop(&sim->timeline, &timer->timer);
	HASH_DEL(*table, timer);
	free(timer);
}

static void port_timers_free(struct sim *sim, struct port_timer **table)
{
	while (*table)
		port_timer_set(sim, table, &sim->fabric->ports[(*table)->port], nullptr,
		               TIMER_NEVER);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct sim *sim = container_of(observer, struct sim, observer);

	if (event == EVENT_LINK_POLLING)
		training_start(sim, port);
	else if (event == EVENT_SAMPLE_CHANGE)
		sampling_time_step(sim, port);
	else if (event == EVENT_FLAP_CHANGE)
		flap_await_change(sim, port);
	else if (event == EVENT_BOUNCE_DUE)
		bounce_await(sim, port);
}

static void note_failure(struct cm_service *cm, char *text)
{
	journal_note_failure(&container_of(cm, struct sim, cm)->journal, text);
}

void sim_init(struct sim *sim, struct fabric *fabric)
{
	*sim = (struct sim){ fabric, .observer.notify = notify };
	mad_service_init(&sim->service, fabric, &sim->timers, &sim->task_timers);
	cm_service_init(&sim->cm, &sim->service, note_failure);
	timeline_init(&sim->timeline, fabric, &sim->task_timers);
	fabric_observe(fabric, &sim->observer);
}

void sim_resume(struct sim *sim)
{
	const struct fabric *fabric = sim->fabric;

	for_each_port(port, fabric) {
		if (port->state == PORT_DOWN && port_has_cable(fabric, port))
			training_start(sim, port);
		if (port_faults(fabric, port)->flap.period_ns)
			flap_await_change(sim, port);
		if (port_extras(fabric, port)->sample.status != SAMPLE_DONE)
			sampling_await_step(sim, port);
		if (port_layer(port)->has_scs && opa_port(fabric, port)->bounce.reason)
			bounce_await(sim, port);
	}
}

static void forget_port_timers(struct sim *sim)
{
	port_timers_free(sim, &sim->flaps);
	port_timers_free(sim, &sim->samples);
	port_timers_free(sim, &sim->bounces);
}

void sim_rewind(struct sim *sim)
{
	forget_port_timers(sim);
	sim->training.count = 0;
	traps_free(sim->service.traps);
	sim->service.traps = traps_new(&sim->service);
	journal_close(&sim->journal);
	timeline_free(&sim->timeline);
	timeline_init(&sim->timeline, sim->fabric, &sim->task_timers);
}

void sim_free(struct sim *sim)
{
	journal_close(&sim->journal);
	cm_service_free(&sim->cm);
	mad_service_free(&sim->service);
	fabric_unobserve(sim->fabric, &sim->observer);
	forget_port_timers(sim);
	timeline_free(&sim->timeline);
	timer_queue_free(&sim->timers);
	timer_queue_free(&sim->task_timers);
	free(sim->training.items);
}

static uint64_t fire(struct sim *sim, struct timer_queue *timers)
{
	if (timers->heap.count) {
		timer_queue_run(timers, fabric_now_ns(sim->fabric));
		mad_service_flush(&sim->service);
	}
	return timer_queue_next_ns(timers);
}

uint64_t sim_serve(struct sim *sim)
{
	mad_service_flush(&sim->service);
	return fire(sim, &sim->timers);
}

uint64_t sim_run(struct sim *sim)
{
	sim_serve(sim);
	fire(sim, &sim->task_timers);
	return MIN(timer_queue_next_ns(&sim->timers), timer_queue_next_ns(&sim->task_timers));
}

void sim_settle(struct sim *sim)
{
	sim_run(sim);
	timeline_run(&sim->timeline);
	sim_run(sim);
}

/* The performance agents' samples take their time on the fabric's clock. */
#include "model/clock.h"
#include "model/extras.h"
#include "sim/sim.h"

static void step(struct timer *expired)
{
	const struct port_timer *timer = container_of(expired, struct port_timer, timer);
	struct fabric *fabric = timer->sim->fabric;

	fabric_write_begin(fabric);
	sample_step(fabric, &fabric->ports[timer->port]);
	fabric_write_end(fabric);
	sampling_time_step(timer->sim, &fabric->ports[timer->port]);
}

void sampling_time_step(struct sim *sim, const struct port *owner)
{
	port_extras_edit(sim->fabric, owner)->sample.step_ns =
		fabric_time_ns(sim->fabric) + sample_step_ns(sim->fabric, owner);
	sampling_await_step(sim, owner);
}

void sampling_await_step(struct sim *sim, const struct port *owner)
{
	const struct sample *sample = &port_extras(sim->fabric, owner)->sample;

	port_timer_set(sim, &sim->samples, owner, step,
	               sample->status == SAMPLE_DONE
	                       ? TIMER_NEVER
	                       : MAX(sample->step_ns, fabric_time_ns(sim->fabric)));
}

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
	sampling_await_step(timer->sim, &fabric->ports[timer->port]);
}

void sampling_await_step(struct sim *sim, const struct port *owner)
{
	bool is_done = port_extras(sim->fabric, owner)->sample.status == SAMPLE_DONE;

	port_timer_set(sim, &sim->samples, owner, step,
	               is_done ? TIMER_NEVER
	                       : fabric_time_ns(sim->fabric) + sample_step_ns(sim->fabric, owner));
}

/* Flapping links go down and come back by themselves, on the fabric's clock. */
#include "model/link.h"
#include "sim/sim.h"

static void change(struct timer *expired)
{
	const struct port_timer *timer = container_of(expired, struct port_timer, timer);
	struct sim *sim = timer->sim;
	struct port *port = port_at(sim->fabric, timer->port);
	struct port_faults *faults = port_faults_edit(sim->fabric, port);
	struct flap *flap = &faults->flap;
	bool comes_back = faults->is_unplugged;

	fabric_write_begin(sim->fabric);
	link_set_plugged(sim->fabric, port, comes_back);
	link_train_fully(sim->fabric, port);
	flap->next_ns += comes_back ? flap->period_ns - flap->down_ns : flap->down_ns;
	if (comes_back && flap->count && !--flap->count)
		*flap = (struct flap){};
	fabric_write_end(sim->fabric);
	flap_await_change(sim, port);
	/* However fast the clock is moved, the built-in manager sees each change. */
	sim_run(sim);
}

void flap_await_change(struct sim *sim, const struct port *port)
{
	const struct flap *flap = &port_faults(sim->fabric, port)->flap;

	port_timer_set(sim, &sim->flaps, port, change,
	               flap->period_ns ? flap->next_ns : TIMER_NEVER);
}

uint64_t flaps_within(const struct sim *sim, uint64_t ns)
{
	uint64_t count = 0;

	for (const struct port_timer *timer = sim->flaps; timer; timer = timer->hh.next) {
		const struct flap *flap =
			&port_faults(sim->fabric, &sim->fabric->ports[timer->port])->flap;

		count += MIN(ns / flap->period_ns, flap->count ?: UINT64_MAX);
	}
	return count;
}

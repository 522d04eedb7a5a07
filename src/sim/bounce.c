/* A port restarts its link after an error that its manager has chosen in PortErrorAction. */
#include "model/clock.h"
#include "model/opa.h"
#include "sim/sim.h"

static void bounce(struct timer *expired)
{
	const struct port_timer *timer = container_of(expired, struct port_timer, timer);
	struct sim *sim = timer->sim;
	struct port *port = port_at(sim->fabric, timer->port);

	port_timer_set(sim, &sim->bounces, port, nullptr, TIMER_NEVER);
	fabric_write_begin(sim->fabric);
	opa_bounce(sim->fabric, port);
	fabric_write_end(sim->fabric);
}

void bounce_await(struct sim *sim, const struct port *port)
{
	port_timer_set(
		sim, &sim->bounces, port, bounce,
		MAX(opa_port(sim->fabric, port)->bounce.due_ns, fabric_time_ns(sim->fabric)));
}

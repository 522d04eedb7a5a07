/* Every link that starts to poll takes a step of its training now and then. */
#include "model/link.h"
#include "sim/sim.h"

/* Hardware takes seconds. This is long enough to be seen, and short enough for tests. */
#define STEP_NS (10 * NS_PER_MS)

static void step(struct timer *timer)
{
	struct sim *sim = container_of(timer, struct sim, training_step);
	size_t kept = 0;

	fabric_write_begin(sim->fabric);
	array_for_each(port, &sim->training)
		if (link_train(sim->fabric, port_at(sim->fabric, *port)))
			sim->training.items[kept++] = *port;
	fabric_write_end(sim->fabric);
	sim->training.count = kept;
	if (kept)
		timer_start(&sim->task_timers, timer, fabric_now_ns(sim->fabric) + STEP_NS);
}

void training_start(struct sim *sim, const struct port *port)
{
	*array_push(&sim->training) = port_index(sim->fabric, port);
	sim->training_step.expired = step;
	if (!timer_is_running(&sim->training_step))
		timer_start(&sim->task_timers, &sim->training_step,
		            fabric_now_ns(sim->fabric) + STEP_NS);
}

#include "sim/training.h"

#include "model/link.h"

/* Hardware takes seconds. This is long enough to be seen, and short enough for tests. */
#define STEP_NS (10 * NS_PER_MS)

static void schedule(struct training *training)
{
	if (training->ports.count && !timer_is_running(&training->timer))
		timer_start(training->timers, &training->timer,
		            training->fabric->now_ns() + STEP_NS);
}

static void step(struct timer *timer)
{
	struct training *training = container_of(timer, struct training, timer);
	struct fabric *fabric = training->fabric;
	size_t kept = 0;

	fabric_write_begin(fabric);
	array_for_each(port, &training->ports)
		if (link_train(fabric, &fabric->ports[*port]))
			training->ports.items[kept++] = *port;
	fabric_write_end(fabric);
	training->ports.count = kept;
	schedule(training);
}

static void notify(struct observer *observer, struct port *port, enum port_event event)
{
	struct training *training = container_of(observer, struct training, observer);

	if (event != EVENT_LINK_POLLING)
		return;
	*array_push(&training->ports) = port_index(training->fabric, port);
	schedule(training);
}

void training_init(struct training *training, struct fabric *fabric, struct timer_queue *timers)
{
	*training = (struct training){
		.fabric = fabric,
		.timers = timers,
		.observer.notify = notify,
		.timer.expired = step,
	};
	fabric_observe(fabric, &training->observer);
}

void training_free(struct training *training)
{
	timer_stop(training->timers, &training->timer);
	fabric_unobserve(training->fabric, &training->observer);
	free(training->ports.items);
}

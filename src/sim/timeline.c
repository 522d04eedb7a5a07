#include "sim/timeline.h"

/* A manager's sweep makes thousands of changes, which should be dealt with together. */
#define ALARM_DELAY_NS NS_PER_MS
#define REST_FACTOR    3 /* The alarm rests this many times as long as the last run took. */
/* A running clock that is still behind after this long lets the next command in. */
#define CATCH_UP_NS (40 * NS_PER_MS)

static void set_next_event(struct timeline *timeline, uint64_t next_ns)
{
	fabric_write_begin(timeline->fabric);
	fabric_image(timeline->fabric)->clock.next_event_ns = next_ns;
	fabric_write_end(timeline->fabric);
}

static void set_alarm(struct timeline *timeline)
{
	const struct fabric *fabric = timeline->fabric;
	uint64_t next_ns = timer_queue_next_ns(&timeline->events),
		 free_ns = fabric_free_time_ns(fabric);
	uint64_t alarm_ns = fabric_now_ns(fabric) + MAX(next_ns - MIN(next_ns, free_ns),
	                                                fabric_real_span(fabric, ALARM_DELAY_NS));

	if (next_ns == TIMER_NEVER || (fabric->image->clock.is_paused && next_ns > free_ns))
		timer_stop(timeline->real_timers, &timeline->alarm);
	else
		timer_start(timeline->real_timers, &timeline->alarm,
		            MAX(alarm_ns, timeline->rest_until_ns));
}

void timeline_start(struct timeline *timeline, struct timer *timer, uint64_t deadline_ns)
{
	timer_start(&timeline->events, timer, deadline_ns);
	if (deadline_ns < timeline->fabric->image->clock.next_event_ns) {
		set_next_event(timeline, deadline_ns);
		set_alarm(timeline);
	}
}

/* The clock still halts at the timer's deadline, and goes on at the next run. */
void timeline_stop(struct timeline *timeline, struct timer *timer)
{
	timer_stop(&timeline->events, timer);
}

static void set_clock(struct timeline *timeline, bool paused, uint64_t time_ns)
{
	struct fabric *fabric = timeline->fabric;
	struct clock *clock = &fabric_image(fabric)->clock;

	fabric_write_begin(fabric);
	clock->base_ns = timeline->owed_ns = time_ns;
	clock->resumed_ns = fabric_now_ns(fabric);
	clock->is_paused = paused;
	fabric_write_end(fabric);
	set_alarm(timeline);
}

/* It fires all timers of one time, unless the task is given up. */
static void fire_at(struct timeline *timeline, uint64_t time_ns)
{
	struct task *task = &timeline->fabric->task;

	set_next_event(timeline, time_ns);
	while (!task->is_given_up && timer_queue_next_ns(&timeline->events) <= time_ns)
		timer_queue_fire_first(&timeline->events);
	if (!task->is_given_up)
		task_yield(task, true);
	if (task->is_given_up && time_ns < timeline->owed_ns)
		set_clock(timeline, timeline->fabric->image->clock.is_paused, time_ns);
}

void timeline_run(struct timeline *timeline)
{
	const struct fabric *fabric = timeline->fabric;
	uint64_t begun_ns = fabric_now_ns(fabric), until_ns = fabric_free_time_ns(fabric), next_ns;
	uint64_t spent_ns = 0;

	/* An event may run the real timers, and the alarm is one of them. */
	if (timeline->is_running)
		return;
	timeline->is_running = true;
	while ((next_ns = timer_queue_next_ns(&timeline->events)) <= until_ns &&
	       !fabric->task.is_given_up &&
	       (next_ns <= timeline->owed_ns ||
	        spent_ns <= fabric_real_span(fabric, CATCH_UP_NS))) {
		fire_at(timeline, next_ns);
		spent_ns = fabric_now_ns(fabric) - begun_ns;
	}
	timeline->is_running = false;
	if (next_ns != fabric->image->clock.next_event_ns)
		set_next_event(timeline, next_ns);
	timeline->rest_until_ns = next_ns > until_ns ? begun_ns + (1 + REST_FACTOR) * spent_ns : 0;
	set_alarm(timeline);
}

static void on_alarm(struct timer *timer)
{
	timeline_run(container_of(timer, struct timeline, alarm));
}

void timeline_set_paused(struct timeline *timeline, bool paused)
{
	set_clock(timeline, paused, fabric_free_time_ns(timeline->fabric));
}

void timeline_advance(struct timeline *timeline, uint64_t ns)
{
	set_clock(timeline, timeline->fabric->image->clock.is_paused,
	          fabric_free_time_ns(timeline->fabric) + ns);
}

void timeline_init(struct timeline *timeline, struct fabric *fabric,
                   struct timer_queue *real_timers)
{
	*timeline = (struct timeline){ .fabric = fabric,
		                       .real_timers = real_timers,
		                       .alarm.expired = on_alarm };
	fabric_image(fabric)->clock.resumed_ns = fabric_now_ns(fabric);
	fabric_image(fabric)->clock.next_event_ns = TIMER_NEVER;
}

void timeline_free(struct timeline *timeline)
{
	timer_stop(timeline->real_timers, &timeline->alarm);
	timer_queue_free(&timeline->events);
}

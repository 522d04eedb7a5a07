/* A sim makes time pass for one fabric. It runs in the writer, and does no I/O. */
#pragma once

#include <uthash.h>

#include "host/cm/cm.h"
#include "sim/journal.h"
#include "sim/timeline.h"

/* A port timer runs on the fabric's clock. A port has at most one in each table. */
struct port_timer {
	uint32_t port;
	struct sim *sim;
	struct timer timer;
	UT_hash_handle hh;
};

struct sim {
	struct fabric *fabric;
	struct timer_queue timers;      /* These run on real time. Others may add theirs. */
	struct timer_queue task_timers; /* These do too, but never fire while a task yields. */
	struct timeline timeline;
	struct mad_service service;
	struct cm_service cm;
	struct journal journal;

	struct observer observer;
	ARRAY(uint32_t) training; /* The links of these ports are on their way up. */
	struct timer training_step;
	struct port_timer *flaps, *samples, *bounces;
};

void sim_init(struct sim *sim, struct fabric *fabric);
/* It starts the timers of what the image shows to be under way, as a saved one may. */
void sim_resume(struct sim *sim);
/* It forgets all that was under way, and goes on from the image's clock. Its journal is closed. */
void sim_rewind(struct sim *sim);
void sim_free(struct sim *sim);
/* It carries the queued MADs, fires the real timers that are due, and returns the next deadline. */
uint64_t sim_serve(struct sim *sim);
/* It does the same, and runs the tasks that are due. */
uint64_t sim_run(struct sim *sim);
/* It does what sim_run() does, and also timeline_run(). */
void sim_settle(struct sim *sim);

/* It estimates how often flapping links will fall in the next `ns`. */
uint64_t flaps_within(const struct sim *sim, uint64_t ns);

/* Only this folder calls the rest. All but the last follow an event of the model. */
void training_start(struct sim *sim, const struct port *port);
void sampling_time_step(struct sim *sim, const struct port *owner);
void sampling_await_step(struct sim *sim, const struct port *owner);
void flap_await_change(struct sim *sim, const struct port *port);
void bounce_await(struct sim *sim, const struct port *port);
/* A deadline of TIMER_NEVER removes the timer. */
void port_timer_set(struct sim *sim, struct port_timer **table, const struct port *port,
                    void (*expired)(struct timer *timer), uint64_t deadline_ns);

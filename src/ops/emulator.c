#include "ops/emulator.h"

#include "host/mad/trap.h"
#include "manager/routing/ethernet.h"
#include "model/copy.h"
#include "ops/operation.h"

void emulator_start(struct emulator *emulator)
{
	const struct activity *activity = emulator->activity;
	struct sim *sim = &emulator->sim;

	/* Setting things going is no change to the fabric, and so must raise no trap. */
	traps_mute(sim->service.traps, true);
	sim->fabric->random = activity->damage;
	emulator->traffic.random = activity->pairing;
	emulator->ethernet = ethernet_start(sim->fabric, &sim->task_timers);
	sim_resume(sim);
	traffic_resume(&emulator->traffic, activity->flows.items, activity->flows.count,
	               activity->last_flow_id);
	emulator->management.first_lid = activity->first_lid;
	emulator->management.options.kind->start(&emulator->management);
	emulator->management.is_stopped = false;
	timeline_run(&sim->timeline);
	traps_mute(sim->service.traps, false);
}

void emulator_stop(struct emulator *emulator)
{
	if (emulator->ethernet)
		ethernet_stop(emulator->ethernet);
	if (emulator->management.options.kind->stop)
		emulator->management.options.kind->stop(&emulator->management);
	emulator->management.is_stopped = true;
}

struct activity emulator_activity(const struct emulator *emulator)
{
	const struct management *management = &emulator->management;
	const struct traffic *traffic = &emulator->traffic;

	return (struct activity){
		.seed = emulator->activity->seed,
		.damage = emulator->sim.fabric->random,
		.pairing = traffic->random,
		.first_lid = management->first_lid,
		.last_flow_id = traffic->last_id,
		.manager = management->options.kind->program ? SAVED_WITH_REAL
		           : management->state               ? SAVED_WITH_BUILTIN
		                                             : SAVED_WITHOUT_MANAGER,
		.flows = { traffic->flows.items, traffic->flows.count },
	};
}

struct error emulator_progress(const struct emulator *emulator)
{
	const struct fabric *fabric = emulator->sim.fabric;
	const struct task *task = &fabric->task;
	uint64_t now_ns = fabric_time_ns(fabric), owed_ns = emulator->sim.timeline.owed_ns;
	struct error text = { "" };

	if (now_ns < owed_ns)
		error_set(&text, "moving the clock from %.6g to %.6g s%s",
		          (double)now_ns / NS_PER_S, (double)owed_ns / NS_PER_S,
		          task->doing ? "; " : "");
	if (task->doing)
		error_append(&text, "%s", task->doing);
	if (task->doing && task->all)
		error_append(&text, ", %.0f%%", 100.0 * (double)task->done / (double)task->all);
	return text;
}

static json_t *run_reset(struct invocation *invocation, const struct values *)
{
	struct emulator *emulator = invocation->emulator;
	struct fabric initial;

	if (fabric_unpack(&initial, &emulator->initial, &invocation->fabric->task))
		return invocation_fail(invocation,
		                       "there is no room for a copy of how the fabric started");
	emulator_stop(emulator);
	emulator->evict_managers(emulator);
	sim_run(&emulator->sim);
	traffic_rewind(&emulator->traffic);
	fabric_restore(invocation->fabric, &initial);
	fabric_close(&initial);
	sim_rewind(&emulator->sim);
	emulator->lateness = (struct lateness){};
	emulator_start(emulator);
	return json_pack("{s:b}", "is_settled", !emulator->management.options.kind->program);
}

const struct operation reset_operation = {
	.name = "reset",
	.summary = "Put a fabric back as it started, and start its manager again",
	.example = "reset",
	.run = run_reset,
};

#include "check/each.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "check/loops.h"
#include "check/moves.h"
#include "check/trial.h"
#include "check/verdict.h"
#include "model/query/tiers.h"

#define THREADS_MAX 8 /* Each has its own copy of the tables. */

struct harm {
	uint32_t port; /* A switch is known by its port 0. */
	uint32_t credit_loops;
	uint64_t unreachable_pairs;
	uint64_t interrupted_pairs; /* Their routes break, whether or not there are others. */
	double strain;              /* The busiest trunk has it. */
};

struct job {
	struct each *each;
	ARRAY(struct harm) harms;
	_Atomic size_t next;
	_Atomic int failure;
	double usual_strain;
};

/* A worker goes back to the same sound fabric after each failure. */
struct worker {
	struct job *job;
	struct fabric fabric;
	struct trial trial;
	struct survey survey;
	struct harm usual;
	uint32_t *loads; /* Ports index these three, which are as without a failure. */
	uint8_t *states;
	uint32_t *party_of;
	struct moves moves;
	bool *is_usual;
};

static void judge(struct harm *harm, const struct survey *survey)
{
	uint32_t *loads = survey_port_loads(survey);
	struct loops loops;

	loops_find(&loops, survey);
	harm->credit_loops = loops.list.count;
	harm->unreachable_pairs = survey->unreachable_pairs;
	for (uint32_t i = 0; i < survey->fabric->size.ports; i++)
		if (loads[i])
			harm->strain = MAX(
				harm->strain,
				trunk_strain(survey->fabric, &survey->fabric->ports[i], loads[i]));
	loops_free(&loops);
	free(loads);
}

static void worker_begin(struct worker *worker)
{
	struct fabric *fabric = &worker->fabric;
	struct survey *survey = &worker->survey;
	const struct routes *routes = &worker->trial.subnet.routes;

	trial_begin(&worker->trial, fabric);
	worker->trial.subnet.routes.keeps_choices = true;
	trial_reroute(&worker->trial);
	survey_take(survey, fabric, worker->job->each->sl);
	judge(&worker->usual, survey);
	worker->loads = survey_port_loads(survey);
	worker->states = NEW(uint8_t, fabric->size.ports);
	for_each_port(port, fabric)
		worker->states[port_index(fabric, port)] = port->state;
	worker->party_of = NEW(uint32_t, fabric->size.ports);
	for (uint32_t i = 0; i < survey->parties.count; i++)
		worker->party_of[port_index(fabric, survey->parties.items[i].port)] = i + 1;
	moves_init(&worker->moves, survey);
	worker->is_usual = NEW(bool, routes->parts);
	if (routes->parts)
		memcpy(worker->is_usual, routes->is_usual, routes->parts);
}

static void worker_end(struct worker *worker)
{
	moves_free(&worker->moves);
	free(worker->loads);
	free(worker->states);
	free(worker->party_of);
	free(worker->is_usual);
	survey_free(&worker->survey);
	trial_end(&worker->trial);
	fabric_close(&worker->fabric);
}

static void go_back(struct worker *worker, const struct port *lost)
{
	struct fabric *fabric = &worker->fabric;
	struct routes *routes = &worker->trial.subnet.routes;

	port_node(fabric, lost)->faults.is_off = false;
	for_each_port_of(port, fabric, port_node(fabric, lost)) {
		port->state = worker->states[port_index(fabric, port)];
		if (port->peer != NONE)
			port_at(fabric, port->peer)->state = worker->states[port->peer];
	}
	port_edit(fabric, lost)->state = worker->states[port_index(fabric, lost)];
	moves_restore_tables(&worker->moves, fabric);
	if (routes->parts)
		memcpy(routes->is_usual, worker->is_usual, routes->parts);
}

static void try_in_full(struct worker *worker, struct harm *harm, const struct port *port)
{
	struct fabric *fabric = &worker->fabric;
	struct survey survey;

	outage_apply(fabric,
	             (struct outage){ port->number ? nullptr : port_node(fabric, port), port });
	survey_take(&survey, fabric, worker->job->each->sl);
	harm->interrupted_pairs = survey.unreachable_pairs -
	                          MIN(survey.unreachable_pairs, worker->usual.unreachable_pairs);
	survey_free(&survey);
	trial_reroute(&worker->trial);
	survey_take(&survey, fabric, worker->job->each->sl);
	judge(harm, &survey);
	survey_free(&survey);
	go_back(worker, port);
	trial_learn_distances(&worker->trial);
}

/* An adapter's link moves no route, and takes with it only that port's own pairs. */
static void try_adapter_link(const struct worker *worker, struct harm *harm,
                             const struct port *port)
{
	const struct survey *survey = &worker->survey;
	uint32_t index =
		worker->party_of[port_index(&worker->fabric, port)] ?: worker->party_of[port->peer];
	const struct party *party = index ? &survey->parties.items[index - 1] : nullptr;

	*harm = (struct harm){ harm->port, worker->usual.credit_loops,
		               worker->usual.unreachable_pairs, 0, worker->usual.strain };
	if (party && party->group != NONE)
		harm->interrupted_pairs = party->reached +
		                          survey->groups.items[party->group].reaches -
		                          party->reaches_itself;
	harm->unreachable_pairs += harm->interrupted_pairs;
}

static void try_trunk(struct worker *worker, struct harm *harm, const struct port *port)
{
	harm->interrupted_pairs = (uint64_t)worker->loads[harm->port] + worker->loads[port->peer];
	outage_apply(&worker->fabric, (struct outage){ .port = port });
	trial_reroute(&worker->trial);
	moves_apply(&worker->moves);
	judge(harm, &worker->survey);
	moves_undo(&worker->moves);
	go_back(worker, port);
}

static void try(struct worker *worker, struct harm *harm)
{
	const struct port *port = &worker->fabric.ports[harm->port];

	if (port->number &&
	    !(port_is_external(&worker->fabric, port) &&
	      port_is_external(&worker->fabric, port_at(&worker->fabric, port->peer))))
		try_adapter_link(worker, harm, port);
	else if (port->number && port_layer(port)->has_manager)
		try_trunk(worker, harm, port);
	else
		try_in_full(worker, harm, port);
}

static void work(struct job *job, bool is_main)
{
	struct worker worker = { job };
	int failure = job->each->open(job->each, &worker.fabric);

	if (failure) {
		job->failure = failure;
		return;
	}
	worker_begin(&worker);
	if (is_main)
		job->usual_strain = worker.usual.strain;
	for (size_t i; (i = job->next++) < job->harms.count;) {
		if (is_main)
			job->each->show_progress(i, job->harms.count);
		try(&worker, &job->harms.items[i]);
	}
	worker_end(&worker);
}

static void *work_aside(void *job)
{
	work(job, false);
	return nullptr;
}

static void work_on_all_processors(struct job *job)
{
	pthread_t threads[THREADS_MAX];
	unsigned count = 0, wanted = 1;
	cpu_set_t processors;

	if (!sched_getaffinity(0, sizeof(processors), &processors))
		wanted = MIN(CPU_COUNT(&processors), THREADS_MAX);
	while (count + 1 < wanted && !pthread_create(&threads[count], nullptr, work_aside, job))
		count++;
	work(job, true);
	while (count--)
		pthread_join(threads[count], nullptr);
}

static int compare_harms(const void *a, const void *b)
{
	const struct harm *first = a, *second = b;

	if (first->unreachable_pairs != second->unreachable_pairs)
		return first->unreachable_pairs > second->unreachable_pairs ? -1 : 1;
	if (first->credit_loops != second->credit_loops)
		return first->credit_loops > second->credit_loops ? -1 : 1;
	if (first->strain != second->strain)
		return first->strain > second->strain ? -1 : 1;
	if (first->interrupted_pairs != second->interrupted_pairs)
		return first->interrupted_pairs > second->interrupted_pairs ? -1 : 1;
	return first->port < second->port ? -1 : 1;
}

static json_t *harm_json(const struct fabric *fabric, const struct harm *harm, double usual_strain)
{
	const struct port *port = &fabric->ports[harm->port];

	return json_pack(
		"{s:o, s:o*, s:I, s:i, s:f, s:I}", "without", place_json(fabric, port), "peer",
		port->number ? place_json(fabric, port_peer(fabric, port)) : nullptr,
		"unreachable_pairs", (json_int_t)harm->unreachable_pairs, "credit_loops",
		harm->credit_loops, "peak_load", usual_strain > 0 ? harm->strain / usual_strain : 1,
		"interrupted_pairs", (json_int_t)harm->interrupted_pairs);
}

json_t *each_json(struct each *each, const struct fabric *fabric, struct error *error)
{
	struct job job = { each };
	json_t *list = nullptr;

	for_each_port(port, fabric)
		if (port->state != PORT_DOWN &&
		    (each->of_switches ? !port->number : port_starts_cable(fabric, port)))
			*array_push(&job.harms) = (struct harm){ port_index(fabric, port) };
	work_on_all_processors(&job);
	if (job.failure) {
		error_set(error, "cannot copy the fabric: %s", strerror(-job.failure));
	} else {
		if (job.harms.count)
			qsort(job.harms.items, job.harms.count, sizeof(struct harm), compare_harms);
		list = json_array();
		array_for_each(harm, &job.harms)
			json_array_append_new(list, harm_json(fabric, harm, job.usual_strain));
	}
	free(job.harms.items);
	return list;
}

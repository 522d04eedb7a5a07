#include "traffic/traffic.h"

#include <string.h>
#include <utlist.h>

#include "model/noise.h"
#include "traffic/account.h"
#include "traffic/ending.h"
#include "traffic/open_rates.h"
#include "traffic/scout.h"
#include "traffic/senders.h"
#include "traffic/solve.h"

#define DEAD_LEGS_PER_LIVE 8 /* They take room until the network is built anew. */

static void halt_clock(struct traffic *traffic)
{
	uint64_t now_ns = fabric_time_ns(traffic->fabric);

	if (!timer_is_running(&traffic->change) || traffic->change.deadline_ns > now_ns)
		timeline_start(traffic->timeline, &traffic->change, now_ns);
}

static void on_late_change(struct timer *timer)
{
	halt_clock(container_of(timer, struct traffic, late_change));
}

/* If each change during a solution asked for the next at once, the clock might never move. */
void traffic_note_change(struct traffic *traffic)
{
	if (traffic->timeline->is_running && traffic->fabric->task.is_yielding)
		timer_start(traffic->timeline->real_timers, &traffic->late_change, 0);
	else
		halt_clock(traffic);
}

/* Congestion control keeps logs, which cannot be taken back either. */
static bool is_counted_anew(const struct traffic *traffic)
{
	return traffic->must_recount || traffic->must_rebuild ||
	       traffic->fabric->image->has_congestion_control;
}

static void uncount(struct traffic *traffic, struct stream *stream, uint64_t now_ns)
{
	if (!is_counted_anew(traffic))
		account_stop_stream(&traffic->network, stream, now_ns);
	flow_stop_meters(stream->flow, now_ns);
}

/* It writes to the image, and a solution must follow at this time. */
static void stop_flow(struct traffic *traffic, struct flow *flow, uint64_t now_ns)
{
	if (flow->stream != NONE) {
		uncount(traffic, flow_stream(&traffic->network, flow), now_ns);
		network_remove(&traffic->network, flow_stream(&traffic->network, flow));
	}
	flow_stop_meters(flow, now_ns);
	flow->bytes_per_s = 0;
	flow->is_done = true;
}

static void end_flows(struct traffic *traffic, uint64_t now_ns)
{
	bool are_many = traffic->network.live_streams > MANY_STREAMS;

	array_for_each(flow, &traffic->flows) {
		bool has_sent_all = flow->stream != NONE &&
		                    (are_many ? flow->nearly_due_ns : flow->due_ns) <= now_ns;

		if (has_sent_all)
			account_last_bytes(&traffic->network, flow,
			                   (double)flow_bytes_left(flow, now_ns), now_ns);
		if (has_sent_all || (!flow->is_done && flow_end_of_duration(flow) <= now_ns))
			stop_flow(traffic, flow, now_ns);
	}
}

/* Taking a few streams off the counters spares a pass over the whole fabric. */
static void clear_network(struct traffic *traffic)
{
	struct network *network = &traffic->network;
	struct sending *sending;

	traffic->must_recount = is_counted_anew(traffic) || network->members.count ||
	                        network->live_streams > MANY_STREAMS;
	if (!traffic->must_recount) {
		fabric_write_begin(traffic->fabric);
		account_take_back(network, fabric_time_ns(traffic->fabric));
		fabric_write_end(traffic->fabric);
	}
	array_for_each(flow, &traffic->flows)
		flow->stream = NONE;
	DL_FOREACH(traffic->sendings, sending)
		sending->flow.stream = NONE;
	network_clear(network);
	free(traffic->has_node_changed);
	traffic->has_node_changed = nullptr;
	traffic->must_rebuild = false;
	traffic->has_new_flows = true;
}

static void review_streams(struct traffic *traffic, uint64_t now_ns)
{
	struct network *network = &traffic->network;
	bool *has_node_changed = traffic->has_node_changed;

	/* What changes from here on is for the next review. */
	traffic->has_node_changed = nullptr;
	network_review_queues(network, has_node_changed);
	free(has_node_changed);
	for (uint32_t i = 0; i < network->streams.count; i++) {
		struct stream *stream = &network->streams.items[i];

		task_step(&traffic->fabric->task, 4 * stream->leg_count);
		if (!stream->flow || stream_is_current(network, stream))
			continue;
		fabric_write_begin(traffic->fabric);
		uncount(traffic, stream, now_ns);
		fabric_write_end(traffic->fabric);
		network_renew(network, i);
	}
}

/*
 * A small network is soon built, and then its solution owes nothing to earlier ones, even in the
 * last bit. So a saved copy goes on exactly as its original does.
 */
static bool is_worth_keeping(const struct traffic *traffic)
{
	const struct network *network = &traffic->network;

	return network->live_streams > MANY_STREAMS && !traffic->must_rebuild &&
	       !network->has_idle_queue && !(traffic->has_node_changed && network->members.count) &&
	       network->dead_legs <=
	               (network->legs.count - network->dead_legs) * DEAD_LEGS_PER_LIVE;
}

static void walk_flows(struct traffic *traffic, uint64_t now_ns)
{
	struct task *task = &traffic->fabric->task;
	struct sending *sending;

	task_report(task, "walking the flows", 0, 0);
	if (traffic->has_node_changed && is_worth_keeping(traffic))
		review_streams(traffic, now_ns);
	if (!is_worth_keeping(traffic))
		clear_network(traffic);
	for (size_t i = 0; traffic->has_new_flows && i < traffic->flows.count && !task->is_given_up;
	     i++) {
		struct flow *flow = &traffic->flows.items[i];

		if (flow->is_done || flow->stream != NONE)
			continue;
		if (i % SCOUT_FLOWS == 0)
			scout_ahead(&traffic->network, flow, traffic->flows.count - i);
		task_report(task, "walking the flows", i, traffic->flows.count);
		network_add(&traffic->network, flow);
	}
	traffic->has_new_flows = false;
	DL_FOREACH(traffic->sendings, sending)
		if (sending->flow.stream == NONE)
			network_add(&traffic->network, &sending->flow);
}

static void count_rates(struct traffic *traffic, uint64_t now_ns)
{
	struct fabric *fabric = traffic->fabric;

	task_report(&fabric->task, "setting the counters", 0, 0);
	fabric_write_begin(fabric);
	if (!is_counted_anew(traffic))
		account_rates(&traffic->network, now_ns);
	/* That may have become so in the meantime. */
	if (is_counted_anew(traffic)) {
		traffic->must_recount = false;
		account_stop(&traffic->network, now_ns);
		traffic->has_noise = traffic->has_noise && account_noise(fabric, now_ns);
		account_rates(&traffic->network, now_ns);
	}
	if (fabric->image->has_verbs)
		open_rates_publish(&traffic->network);
	fabric_write_end(fabric);
}

static void await_next_end(struct traffic *traffic)
{
	uint64_t next_ns = TIMER_NEVER;

	traffic->blocked_count = 0;
	array_for_each(flow, &traffic->flows) {
		if (flow->is_done)
			continue;
		traffic->blocked_count += flow->bytes_per_s <= 0;
		next_ns = MIN(next_ns, MIN(flow->due_ns, flow_end_of_duration(flow)));
	}
	if (next_ns != TIMER_NEVER)
		timeline_start(traffic->timeline, &traffic->change, next_ns);
}

/* The work is in what the change touches. The clock stands still, so readers need not wait. */
static void solve_again(struct timer *timer)
{
	struct traffic *traffic = container_of(timer, struct traffic, change);
	struct task *task = &traffic->fabric->task;
	uint64_t now_ns = timer->deadline_ns;

	fabric_write_begin(traffic->fabric);
	end_flows(traffic, now_ns);
	fabric_write_end(traffic->fabric);
	senders_sweep(traffic);
	walk_flows(traffic, now_ns);
	if (!task->is_given_up)
		solve(&traffic->network);
	if (task->is_given_up) {
		clear_network(traffic);
		timeline_start(traffic->timeline, timer, now_ns);
	} else {
		senders_tell_shares(traffic);
		count_rates(traffic, now_ns);
		await_next_end(traffic);
	}
	task_report(task, nullptr, 0, 0);
}

static bool is_about_counters(enum port_event event)
{
	return event == EVENT_INTEGRITY_THRESHOLD || event == EVENT_OVERRUN_THRESHOLD ||
	       event == EVENT_FLOW_CONTROL_TIMEOUT || event == EVENT_BOUNCE_DUE ||
	       event == EVENT_SAMPLE_CHANGE;
}

static void note_nodes(struct traffic *traffic, const struct port *port, enum port_event event)
{
	uint32_t nodes = traffic->fabric->size.nodes;

	traffic->has_node_changed = traffic->has_node_changed ?: NEW(bool, nodes);
	traffic->has_node_changed[port->node] = true;
	if (port->peer != NONE)
		traffic->has_node_changed[port->peer_node] = true;
	if (event == EVENT_REROUTED)
		memset(traffic->has_node_changed, true, nodes);
}

static void notify(struct observer *observer, const struct port *port, enum port_event event)
{
	struct traffic *traffic = container_of(observer, struct traffic, observer);

	if (is_about_counters(event))
		return;
	traffic->has_noise |= event == EVENT_ERROR_RATE_CHANGE;
	note_nodes(traffic, port, event);
	traffic->must_rebuild |= event == EVENT_CABLE_CHANGE;
	/* What damage adds to the counters depends on the ports' settings. */
	traffic->must_recount |= traffic->has_noise || traffic->network.has_damage;
	if ((traffic->flows.count || traffic->sendings || traffic->has_noise) &&
	    (event == EVENT_ERROR_RATE_CHANGE || event == EVENT_CABLE_CHANGE ||
	     event == EVENT_SETTING_CHANGE || event == EVENT_LINK_DOWN || event == EVENT_LINK_UP ||
	     event == EVENT_PORT_ACTIVE || event == EVENT_LID_CHANGE || event == EVENT_REROUTED))
		traffic_note_change(traffic);
}

/* The array of flows has moved, or they have within it. */
static void relink_streams(struct traffic *traffic)
{
	array_for_each(flow, &traffic->flows)
		if (flow->stream != NONE)
			flow_stream(&traffic->network, flow)->flow = flow;
}

bool traffic_start(struct traffic *traffic, const struct flow *flows, size_t count,
                   struct error *error)
{
	bool ok = traffic->flows.count + count <= TRAFFIC_MAX_FLOWS ||
	          error_set(error, "a fabric has at most %d flows; stop some first",
	                    TRAFFIC_MAX_FLOWS);

	for (size_t i = 0; i < count; i++) {
		struct flow flow = flows[i];

		if (!ok) {
			free(flow.members);
			continue;
		}
		flow.id = ++traffic->last_id;
		flow.started_ns = fabric_time_ns(traffic->fabric);
		flow.stream = flow.drop_port = NONE;
		*array_push(&traffic->flows) = flow;
		halt_clock(traffic);
	}
	traffic->has_new_flows = true;
	relink_streams(traffic);
	return ok;
}

void traffic_resume(struct traffic *traffic, const struct flow *flows, size_t count,
                    uint32_t last_id)
{
	for (size_t i = 0; i < count; i++) {
		struct flow *flow = array_push(&traffic->flows);

		*flow = flows[i];
		flow->stream = NONE;
		if (flow->members)
			flow->members = memcpy(NEW(uint32_t, flow->senders), flow->members,
			                       sizeof(uint32_t) * flow->senders);
	}
	traffic->last_id = last_id;
	traffic->must_rebuild = true;
	traffic->has_noise = false;
	for_each_port(port, traffic->fabric)
		traffic->has_noise |= faults_make_noise(port_faults(traffic->fabric, port));
	if (count || traffic->has_noise || traffic->sendings)
		halt_clock(traffic);
}

void traffic_rewind(struct traffic *traffic)
{
	array_for_each(flow, &traffic->flows)
		free(flow->members);
	traffic->flows.count = traffic->blocked_count = 0;
	timeline_stop(traffic->timeline, &traffic->change);
	timer_stop(traffic->timeline->real_timers, &traffic->late_change);
	traffic->must_recount = true;
	clear_network(traffic);
}

size_t traffic_stop(struct traffic *traffic, uint64_t first_id, uint64_t last_id)
{
	struct flow *first = traffic->flows.items, *all_end = first + traffic->flows.count, *end;

	while (first < all_end && first->id < first_id)
		first++;
	for (end = first; end < all_end && end->id <= last_id;)
		end++;
	if (first == end)
		return 0;
	halt_clock(traffic);
	if (first == traffic->flows.items && end == all_end)
		clear_network(traffic);
	fabric_write_begin(traffic->fabric);
	for (struct flow *flow = first; flow < end; flow++) {
		stop_flow(traffic, flow, traffic->change.deadline_ns);
		free(flow->members);
	}
	fabric_write_end(traffic->fabric);
	memmove(first, end, (all_end - end) * sizeof(*end));
	traffic->flows.count -= end - first;
	relink_streams(traffic);
	return end - first;
}

void traffic_init(struct traffic *traffic, struct timeline *timeline)
{
	*traffic = (struct traffic){
		.fabric = timeline->fabric,
		.timeline = timeline,
		.observer.notify = notify,
		.change.expired = solve_again,
		.late_change.expired = on_late_change,
		.must_rebuild = true,
		.network.fabric = timeline->fabric,
	};
	fabric_observe(traffic->fabric, &traffic->observer);
}

void traffic_free(struct traffic *traffic)
{
	traffic_rewind(traffic);
	senders_sweep(traffic);
	fabric_unobserve(traffic->fabric, &traffic->observer);
	network_free(&traffic->network);
	free(traffic->flows.items);
}

#include "traffic/traffic.h"

#include <string.h>
#include <utlist.h>

#include "model/noise.h"
#include "net/walk.h"
#include "traffic/account.h"
#include "traffic/open_rates.h"
#include "traffic/solve.h"

/* Among many flows, those nearly done end together, so that each need not cost a solution. */
#define NEARLY_DONE       0.01
#define NEARLY_DONE_BYTES 0x1p40

/* It returns the time at which the clock now waits for a solution. */
static uint64_t note_change(struct traffic *traffic)
{
	uint64_t now_ns = fabric_time_ns(traffic->fabric);

	if (!timer_is_running(&traffic->change) || traffic->change.deadline_ns > now_ns)
		timeline_start(traffic->timeline, &traffic->change, now_ns);
	return traffic->change.deadline_ns;
}

/* A reliable flow is done when its bytes have arrived, any other when they have left. */
static const struct meter *progress(const struct flow *flow)
{
	return transport_is_reliable(flow->settings.transport) ? &flow->delivered : &flow->sent;
}

/* The result is for each sender. */
static long double bytes_left(const struct flow *flow, uint64_t now_ns)
{
	return MAX((long double)flow->settings.bytes - meter_read_exactly(progress(flow), now_ns),
	           0);
}

static uint64_t end_of_duration(const struct flow *flow)
{
	return flow->settings.duration_ns ? flow->started_ns + flow->settings.duration_ns
	                                  : TIMER_NEVER;
}

/* It rounds down, so that what is missing then can be added and no counter has to go back. */
static uint64_t end_of_bytes(const struct flow *flow, uint64_t now_ns)
{
	const struct meter *meter = progress(flow);
	unsigned __int128 all = (unsigned __int128)flow->settings.bytes * METER_UNIT;
	unsigned __int128 done = meter_total(meter, now_ns), wait_ns;

	if (!flow->settings.bytes || !meter->rate)
		return TIMER_NEVER;
	wait_ns = (all - MIN(all, done)) / meter->rate;
	return wait_ns < TIMELINE_END_NS ? now_ns + (uint64_t)wait_ns : TIMER_NEVER;
}

static bool has_sent_all(const struct traffic *traffic, const struct flow *flow, uint64_t now_ns)
{
	long double nearly = MIN(NEARLY_DONE * (double)flow->settings.bytes, NEARLY_DONE_BYTES);

	return flow->due_ns <= now_ns ||
	       (flow->due_ns != TIMER_NEVER && traffic->network.streams.count > MANY_STREAMS &&
	        bytes_left(flow, now_ns) <= nearly);
}

/* Congestion control ties all rates together, and keeps logs that cannot be taken back. */
static bool is_counted_anew(const struct traffic *traffic)
{
	return traffic->is_stale || traffic->fabric->image->has_congestion_control;
}

/* A solution must follow at this time. But for a sender, which counts nothing, it writes to the
 * image. */
static void drop_stream(struct traffic *traffic, struct flow *flow, uint64_t now_ns)
{
	if (flow->stream != NONE) {
		struct stream *stream = &traffic->network.streams.items[flow->stream];

		stream->flow = flow;
		if (!is_counted_anew(traffic))
			account_stop_stream(&traffic->network, stream, now_ns);
		stream->flow = nullptr;
	}
	flow_stop_meters(flow, now_ns);
	flow->stream = NONE;
	flow->bytes_per_s = 0;
}

static void end_flows(struct traffic *traffic, uint64_t now_ns)
{
	array_for_each(flow, &traffic->flows) {
		if (flow->is_done)
			continue;
		if (flow->stream != NONE)
			traffic->network.streams.items[flow->stream].flow = flow;
		if (has_sent_all(traffic, flow, now_ns)) {
			account_last_bytes(&traffic->network, flow,
			                   (double)bytes_left(flow, now_ns), now_ns);
			flow->is_done = true;
		}
		flow->is_done |= end_of_duration(flow) <= now_ns;
		if (flow->is_done)
			drop_stream(traffic, flow, now_ns);
	}
}

/* It walks the flows that have no stream, or all of them if the network is not kept. */
static void add_streams(struct traffic *traffic, bool is_kept)
{
	struct sender *sender;

	if (!is_kept)
		network_clear(&traffic->network);
	array_for_each(flow, &traffic->flows)
		if (!flow->is_done && (!is_kept || flow->stream == NONE))
			network_add(&traffic->network, flow);
	DL_FOREACH(traffic->senders, sender)
		if (!is_kept || sender->flow.stream == NONE)
			network_add(&traffic->network, &sender->flow);
}

/*
 * While only flows come and go, a large network is kept with its rates and counters, and the work
 * is in what the change touches. The clock stands still meanwhile, so readers need not wait.
 */
static void solve_again(struct timer *timer)
{
	struct traffic *traffic = container_of(timer, struct traffic, change);
	struct fabric *fabric = traffic->fabric;
	uint64_t now_ns = timer->deadline_ns, next_ns = TIMER_NEVER;
	bool is_kept, is_anew = is_counted_anew(traffic);
	struct sender *sender;

	fabric_write_begin(fabric);
	end_flows(traffic, now_ns);
	fabric_write_end(fabric);

	is_kept = !traffic->is_stale && network_sweep(&traffic->network);
	is_anew |= !is_kept;
	traffic->is_stale = false;
	add_streams(traffic, is_kept);
	solve(&traffic->network, !is_anew);
	DL_FOREACH(traffic->senders, sender)
		sender->take_share(
			sender,
			stream_ceiling(&traffic->network,
		                       &traffic->network.streams.items[sender->flow.stream]));

	fabric_write_begin(fabric);
	if (is_anew) {
		account_stop(&traffic->network, now_ns);
		traffic->has_noise = traffic->has_noise && account_noise(fabric, now_ns);
	}
	account_rates(&traffic->network, now_ns);
	if (fabric->image->has_verbs)
		open_rates_publish(&traffic->network);
	fabric_write_end(fabric);
	array_for_each(flow, &traffic->flows) {
		if (flow->is_done)
			continue;
		flow->due_ns = end_of_bytes(flow, now_ns);
		next_ns = MIN(next_ns, MIN(flow->due_ns, end_of_duration(flow)));
	}
	if (next_ns != TIMER_NEVER)
		timeline_start(traffic->timeline, timer, next_ns);
}

static bool is_about_counters(enum port_event event)
{
	return event == EVENT_INTEGRITY_THRESHOLD || event == EVENT_OVERRUN_THRESHOLD ||
	       event == EVENT_FLOW_CONTROL_TIMEOUT || event == EVENT_BOUNCE_DUE ||
	       event == EVENT_SAMPLE_CHANGE;
}

static void notify(struct observer *observer, const struct port *, enum port_event event)
{
	struct traffic *traffic = container_of(observer, struct traffic, observer);

	traffic->has_noise |= event == EVENT_ERROR_RATE_CHANGE;
	traffic->is_stale |= !is_about_counters(event);
	if ((traffic->network.streams.count || traffic->has_noise) &&
	    (event == EVENT_ERROR_RATE_CHANGE || event == EVENT_CABLE_CHANGE ||
	     event == EVENT_SETTING_CHANGE || event == EVENT_LINK_DOWN || event == EVENT_LINK_UP ||
	     event == EVENT_PORT_ACTIVE || event == EVENT_LID_CHANGE))
		note_change(traffic);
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
		flow.due_ns = TIMER_NEVER;
		flow.stream = flow.drop_port = NONE;
		*array_push(&traffic->flows) = flow;
		note_change(traffic);
	}
	return ok;
}

void traffic_resume(struct traffic *traffic, const struct flow *flows, size_t count,
                    uint32_t last_id)
{
	for (size_t i = 0; i < count; i++) {
		struct flow *flow = array_push(&traffic->flows);

		*flow = flows[i];
		flow->due_ns = TIMER_NEVER;
		flow->stream = NONE;
		if (flow->members)
			flow->members = memcpy(NEW(uint32_t, flow->senders), flow->members,
			                       sizeof(uint32_t) * flow->senders);
	}
	traffic->last_id = last_id;
	traffic->is_stale = true;
	traffic->has_noise = false;
	for_each_port(port, traffic->fabric)
		traffic->has_noise |= faults_make_noise(port_faults(traffic->fabric, port));
	if (count || traffic->has_noise || traffic->senders)
		note_change(traffic);
}

void traffic_rewind(struct traffic *traffic)
{
	struct sender *sender;

	array_for_each(flow, &traffic->flows)
		free(flow->members);
	traffic->flows.count = 0;
	DL_FOREACH(traffic->senders, sender)
		sender->flow.stream = NONE;
	traffic->is_stale = true;
	timeline_stop(traffic->timeline, &traffic->change);
	network_clear(&traffic->network);
}

size_t traffic_stop(struct traffic *traffic, uint64_t first_id, uint64_t last_id)
{
	size_t kept = 0, before = traffic->flows.count;

	fabric_write_begin(traffic->fabric);
	array_for_each(flow, &traffic->flows) {
		if (flow->id < first_id || flow->id > last_id) {
			traffic->flows.items[kept++] = *flow;
			continue;
		}
		drop_stream(traffic, flow, note_change(traffic));
		free(flow->members);
	}
	fabric_write_end(traffic->fabric);
	traffic->flows.count = kept;
	return before - kept;
}

/* A packet that is dropped loads the links up to there, and its receiver does not matter. */
static const struct port *receiver_of(const struct fabric *fabric, const struct port *from,
                                      const struct packet *packet)
{
	struct walk walk;

	walk_start(&walk, fabric, from);
	return walk_routed(&walk, packet) ? walk.port : from;
}

void traffic_set_sender(struct traffic *traffic, struct sender *sender, const struct port *from,
                        const struct frame *frame, double bytes_per_s)
{
	const struct flow *before = &sender->flow;
	struct flow flow = {
		.from = port_index(traffic->fabric, from),
		.to = port_index(traffic->fabric,
		                 receiver_of(traffic->fabric, from, &frame->packet)),
		.senders = 1,
		.settings = { bytes_per_s, .pkey = frame->packet.pkey, .sl = frame->packet.sl,
		              .transport = frame->transport },
		.packet = &sender->packet,
		.stream = NONE,
	};

	if (!sender->prev)
		DL_APPEND(traffic->senders, sender);
	else if (before->from == flow.from && before->to == flow.to &&
	         before->settings.sl == flow.settings.sl &&
	         before->settings.bytes_per_s == bytes_per_s)
		return;
	else
		drop_stream(traffic, &sender->flow, note_change(traffic));
	sender->flow = flow;
	sender->packet = frame->packet;
	note_change(traffic);
}

void traffic_remove_sender(struct traffic *traffic, struct sender *sender)
{
	DL_DELETE(traffic->senders, sender);
	drop_stream(traffic, &sender->flow, note_change(traffic));
}

void traffic_init(struct traffic *traffic, struct timeline *timeline)
{
	*traffic = (struct traffic){
		.fabric = timeline->fabric,
		.timeline = timeline,
		.observer.notify = notify,
		.change.expired = solve_again,
		.network.fabric = timeline->fabric,
	};
	fabric_observe(traffic->fabric, &traffic->observer);
}

void traffic_free(struct traffic *traffic)
{
	traffic_rewind(traffic);
	fabric_unobserve(traffic->fabric, &traffic->observer);
	network_free(&traffic->network);
	free(traffic->flows.items);
}

#include "traffic/traffic.h"

#include <string.h>
#include <utlist.h>

#include "model/noise.h"
#include "net/walk.h"
#include "traffic/account.h"
#include "traffic/open_rates.h"
#include "traffic/solve.h"

/* Among many flows, those nearly done end together, so that each need not cost a solution. */
#define EXACT_ENDINGS_MAX 256
#define NEARLY_DONE       0.01
#define NEARLY_DONE_BYTES 0x1p40

static void note_change(struct traffic *traffic)
{
	uint64_t now_ns = fabric_time_ns(traffic->fabric);

	if (!timer_is_running(&traffic->change) || traffic->change.deadline_ns > now_ns)
		timeline_start(traffic->timeline, &traffic->change, now_ns);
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
	       (flow->due_ns != TIMER_NEVER && traffic->network.streams.count > EXACT_ENDINGS_MAX &&
	        bytes_left(flow, now_ns) <= nearly);
}

static void end_flows(struct traffic *traffic, uint64_t now_ns)
{
	array_for_each(flow, &traffic->flows) {
		meter_stop(&flow->sent, now_ns);
		meter_stop(&flow->delivered, now_ns);
		if (!flow->is_done && has_sent_all(traffic, flow, now_ns)) {
			account_last_bytes(&traffic->network, flow,
			                   (double)bytes_left(flow, now_ns), now_ns);
			flow->is_done = true;
		}
		flow->is_done |= end_of_duration(flow) <= now_ns;
		flow->stream = NONE;
		flow->bytes_per_s = 0;
	}
}

/* The clock stands still meanwhile, so readers need not wait for the solution. */
static void solve_again(struct timer *timer)
{
	struct traffic *traffic = container_of(timer, struct traffic, change);
	struct fabric *fabric = traffic->fabric;
	uint64_t now_ns = timer->deadline_ns, next_ns = TIMER_NEVER;
	struct sender *sender;

	fabric_write_begin(fabric);
	end_flows(traffic, now_ns);
	fabric_write_end(fabric);

	network_clear(&traffic->network);
	array_for_each(flow, &traffic->flows)
		if (!flow->is_done)
			network_add(&traffic->network, flow);
	DL_FOREACH(traffic->senders, sender)
		network_add(&traffic->network, &sender->flow);
	solve(&traffic->network);
	DL_FOREACH(traffic->senders, sender)
		sender->take_share(
			sender,
			stream_ceiling(&traffic->network,
		                       &traffic->network.streams.items[sender->flow.stream]));

	fabric_write_begin(fabric);
	account_rates(&traffic->network, now_ns);
	if (fabric->image->has_verbs)
		open_rates_publish(&traffic->network);
	traffic->has_noise = traffic->has_noise && account_noise(fabric, now_ns);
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

static void notify(struct observer *observer, const struct port *, enum port_event event)
{
	struct traffic *traffic = container_of(observer, struct traffic, observer);

	traffic->has_noise |= event == EVENT_ERROR_RATE_CHANGE;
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
	traffic->has_noise = false;
	for_each_port(port, traffic->fabric)
		traffic->has_noise |= faults_make_noise(port_faults(traffic->fabric, port));
	if (count || traffic->has_noise || traffic->senders)
		note_change(traffic);
}

void traffic_rewind(struct traffic *traffic)
{
	traffic_stop(traffic, 0, UINT64_MAX);
	timeline_stop(traffic->timeline, &traffic->change);
	network_clear(&traffic->network);
}

size_t traffic_stop(struct traffic *traffic, uint64_t first_id, uint64_t last_id)
{
	size_t kept = 0, before = traffic->flows.count;

	array_for_each(flow, &traffic->flows) {
		if (flow->id >= first_id && flow->id <= last_id)
			free(flow->members);
		else
			traffic->flows.items[kept++] = *flow;
	}
	traffic->flows.count = kept;
	if (kept != before)
		note_change(traffic);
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
	};

	if (!sender->prev)
		DL_APPEND(traffic->senders, sender);
	else if (before->from == flow.from && before->to == flow.to &&
	         before->settings.sl == flow.settings.sl &&
	         before->settings.bytes_per_s == bytes_per_s)
		return;
	sender->flow = flow;
	sender->packet = frame->packet;
	note_change(traffic);
}

void traffic_remove_sender(struct traffic *traffic, struct sender *sender)
{
	DL_DELETE(traffic->senders, sender);
	note_change(traffic);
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

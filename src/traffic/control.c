#include "traffic/control.h"

#include <math.h>

#include "model/congestion.h"
#include "traffic/solve.h"

#define FAIR_ROUNDS_MAX 200
#define SAME            (1 - 1e-9)

static const struct adapter_congestion *adapter_of(const struct network *network,
                                                   const struct stream *stream)
{
	return congestion_heeded(network->fabric, flow_sender(network->fabric, stream->flow));
}

static const struct cc_sl_setting *reaction_of(const struct network *network,
                                               const struct stream *stream)
{
	return &adapter_of(network, stream)->reactions.by_sl[stream->flow->settings.sl];
}

static bool reacts(const struct network *network, const struct stream *stream)
{
	return adapter_of(network, stream)->limit && reaction_of(network, stream)->increase &&
	       flow_is_notified(network->fabric, stream->flow);
}

static double rate_at(const struct network *network, const struct stream *stream, unsigned index)
{
	return rate_bytes_per_s(flow_sender(network->fabric, stream->flow)->rate) *
	       congestion_throttle(adapter_of(network, stream), index);
}

static double share_marked(const struct network *network, const struct stream *stream,
                           const struct egress_queue *queue, bool is_victim)
{
	return congestion_marks(network->fabric, queue->port, stream_packet_bytes(stream),
	                        is_victim);
}

bool control_limit(struct network *network)
{
	bool any = false;

	for_each_stream(stream, network) {
		stream->demand = MIN(stream->wanted,
		                     rate_at(network, stream, reaction_of(network, stream)->min));
		stream->throttled_at = NONE;
		any |= reacts(network, stream);
	}
	return any;
}

/* Each queue has a pool for the streams whose share is still open. */
struct pool {
	double left, weight;
	double least; /* Each of those streams can get at least this much. */
};

struct share {
	double rate;
	bool is_final;
};

static struct pool *pool_of(const struct network *network, struct pool *pools,
                            const struct leg *leg)
{
	return &pools[network->turns.items[leg->turn].to];
}

static void offer(const struct network *network, struct pool *pools, const struct stream *stream,
                  struct share *share)
{
	share->rate = stream->demand;
	for_each_leg(leg, network, stream, stream->limiting_legs) {
		const struct pool *pool = pool_of(network, pools, leg);

		if (leg->weight > 0)
			share->rate = MIN(share->rate, MAX(pool->left, 0) / pool->weight);
	}
	for_each_leg(leg, network, stream, stream->limiting_legs)
		pool_of(network, pools, leg)->least =
			MIN(pool_of(network, pools, leg)->least, share->rate);
}

/* It returns the first queue that its streams fill at equal rates, a true bottleneck, or NONE. */
static uint32_t bottleneck(const struct network *network, struct pool *pools,
                           const struct stream *stream)
{
	for_each_leg(leg, network, stream, stream->limiting_legs) {
		const struct pool *pool = pool_of(network, pools, leg);

		if (leg->weight > 0 && pool->least * pool->weight >= SAME * pool->left)
			return pool - pools;
	}
	return NONE;
}

static void fill_pools(const struct network *network, struct pool *pools,
                       const struct share *shares)
{
	for_each_queue(queue, network)
		pools[queue - network->queues.items] =
			(struct pool){ queue->can_limit ? queue->capacity : INFINITY, 0, INFINITY };
	for_each_stream(stream, network) {
		const struct share *share = &shares[stream - network->streams.items];

		for_each_leg(leg, network, stream, stream->limiting_legs) {
			if (share->is_final)
				pool_of(network, pools, leg)->left -= share->rate * leg->weight;
			else
				pool_of(network, pools, leg)->weight += leg->weight;
		}
	}
}

/* Shares are max-min fair. A round settles all true bottlenecks, and notes them in the streams. */
static void find_shares(struct network *network, struct share *shares)
{
	struct pool *pools = NEW(struct pool, network->queues.count);
	struct stream *streams = network->streams.items;
	size_t open = network->streams.count;

	for (unsigned round = 0; open && round < FAIR_ROUNDS_MAX; round++) {
		fill_pools(network, pools, shares);
		for (size_t i = 0; i < network->streams.count; i++)
			if (!shares[i].is_final)
				offer(network, pools, &streams[i], &shares[i]);
		for (size_t i = 0; i < network->streams.count; i++) {
			bool is_content = shares[i].rate >= SAME * streams[i].demand;

			if (shares[i].is_final)
				continue;
			streams[i].throttled_at =
				is_content ? NONE : bottleneck(network, pools, &streams[i]);
			shares[i].is_final = is_content || streams[i].throttled_at != NONE;
			open -= shares[i].is_final;
		}
	}
	free(pools);
}

bool control_throttle(struct network *network)
{
	struct share *shares = NEW(struct share, network->streams.count);
	bool any = false;

	find_shares(network, shares);
	for_each_stream(stream, network) {
		const struct egress_queue *at = egress_at(network, stream->throttled_at);
		double slowest = rate_at(network, stream, UINT16_MAX);

		if (!at || !reacts(network, stream) ||
		    share_marked(network, stream, at, false) == 0) {
			stream->throttled_at = NONE;
			continue;
		}
		stream->demand = MIN(stream->demand,
		                     MAX(shares[stream - network->streams.items].rate, slowest));
		any = true;
	}
	free(shares);
	return any;
}

static unsigned index_for_demand(const struct network *network, const struct stream *stream)
{
	unsigned index = reaction_of(network, stream)->min;

	while (index < adapter_of(network, stream)->limit &&
	       SAME * rate_at(network, stream, index) > stream->demand)
		index++;
	return index;
}

struct marks control_marks(const struct network *network, const struct stream *stream)
{
	const struct cc_sl_setting *reaction = reaction_of(network, stream);
	const struct egress_queue *throttled_at = egress_at(network, stream->throttled_at);
	double packets = stream->rate / stream_packet_bytes(stream);
	struct marks marks = { .is_logged =
		                       throttled_at && reaction->trigger &&
		                       index_for_demand(network, stream) >= reaction->trigger };

	for_each_leg(leg, network, stream, stream->limiting_legs) {
		const struct egress_queue *queue = leg_queue(network, leg);
		double share = queue->is_backlogged ? share_marked(network, stream, queue,
		                                                   egress_is_victim(queue))
		                                    : 0;

		if (share > 0)
			return (struct marks){ queue, packets * share, 1, marks.is_logged };
	}
	if (throttled_at && packets > 0) {
		/* In balance, marks raise the index by as many steps as the timer takes back. */
		double needed = (double)NS_PER_S / CONGESTION_TIME_UNIT_NS /
		                MAX(reaction->timer, 1) / reaction->increase;
		double most = packets * share_marked(network, stream, throttled_at, false);

		marks.at = throttled_at;
		marks.per_s = MIN(needed, most);
		marks.congested = marks.per_s / most;
	}
	return marks;
}
